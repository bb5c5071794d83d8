/* What the files of the queue share. Loop thread only. */
#pragma once

#include "src/queue/limiter.h"
#include "src/queue/store/store.h"
#include "src/service/queue_hooks.h"

struct Queue {
    Service *service;
    Store *store;

    GHashTable *backlogs; /* by tenant */
    GHashTable *servers;  /* the deliveries to each database server: see backlog.c */
    int64_t bytes;        /* stored, or on the way */
    int64_t accepted;     /* these four count from the daemon's start */
    int64_t delivered;
    int64_t failures;
    int64_t data_losses;

    GHashTable *direct_attempts; /* by tenant */
    GQueue arrivals;             /* those that wait for the next fsync */
    bool is_appending;
    Limiter slow_arrivals;
    Limiter operations;

    struct event *tidy_timer;
    struct event *hourly_timer;
    gint64 last_delivered; /* by the monotonic clock */
    bool is_tidying;
    bool is_quiet; /* these two belong to the worker while it tidies */
    bool needs_tidying;
};

/* Has the store tidied soon, after entries have left it. */
static inline void queue_tidy_later(Queue *queue)
{
    static const struct timeval DELAY = { 1 };

    if (!evtimer_pending(queue->tidy_timer, NULL))
        event_add(queue->tidy_timer, &DELAY);
}

/* The tenant that a name in the store leads to now, perhaps as an alias. */
static inline Tenant *queue_find_tenant(const Queue *queue, const char *name, Fault **fault)
{
    DatabaseName resolved;

    if (!config_resolve(queue->service->config, name, &resolved, fault))
        return NULL;
    return tenant_manager_get(queue->service->tenant_manager, &resolved, fault);
}

/* Where a name's entries belong after its settings have changed. Other rows are another tenant's.
 */
static inline const char *queue_next_place(const PoolConfig *before, const PoolConfig *now)
{
    bool is_replaced = before->identity && now->identity && g_str_equal(before->name, now->name) &&
                       !g_str_equal(before->identity, now->identity);
    return is_replaced ? NO_PLACE : now->place;
}

/* For a request that a worker has: it can only be waited for. */
static inline bool stay_with_worker(Request *request G_GNUC_UNUSED)
{
    return false;
}
