/* A pool's settings and statistics. */
#pragma once

#include "src/core/option.h"

/* Counts and durations may be NO_LIMIT. */
typedef struct {
    int64_t max_total;
    int64_t max_shared;
    int64_t max_idle;
    int64_t min_idle;
    int64_t initial_size;
    GTimeSpan max_wait;
    int64_t max_waiters;
    bool lifo;
    const char *validation_query;
    GTimeSpan validation_timeout;
    GTimeSpan validation_bypass;
    bool test_on_borrow;
    bool test_on_create;
    bool test_on_return;
    bool test_while_idle;
    GTimeSpan eviction_interval;
    GTimeSpan min_evictable_idle;
    GTimeSpan soft_min_evictable_idle;
    GTimeSpan max_lifetime;
} PoolSettings;

extern const Option pool_options[];

/* Of one pool, or of all together. */
typedef struct {
    /* Now. */
    int64_t active;
    int64_t idle;
    int64_t opening;
    int64_t testing;
    int64_t closing;
    int64_t waiting;
    GTimeSpan oldest_wait;

    /* Since the start. */
    int64_t borrowed;
    int64_t opened;
    int64_t closed;
    int64_t timeouts; /* borrowers that were refused because no connection was free */
    int64_t failed_opens;
    int64_t failed_tests;
} PoolStats;
