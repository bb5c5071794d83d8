/*
 * Pools of connections under one budget, as a state machine. It has no I/O, thread or clock of its
 * own: it asks its owner for opens, tests and closes, and is told how they went. One thread only.
 */
#pragma once

#include "pool/settings.h"
#include "pool/timers.h"

typedef struct Budget Budget;
typedef struct Pool Pool;

/* A pool's place for one connection, from before the open until after the close. */
typedef struct Slot Slot;

/* One borrower's place in the queue. It lives in the borrower; the fields are the pool's. */
typedef struct {
    Pool *pool;
    GQueue *queue;
    GList link;
    GList budget_link;
    gint64 since;
    gint64 deadline;
    Timer timer;
} Waiter;

/* None of these may call back into a pool, except through the slot_ functions that take a const. */
typedef struct {
    void (*open)(void *owner, Slot *slot);  /* answered by slot_opened or slot_not_opened */
    void (*test)(void *owner, Slot *slot);  /* answered by slot_tested */
    void (*close)(void *owner, Slot *slot); /* answered by slot_closed */
    void (*lend)(Waiter *waiter, Slot *slot);
    void (*refuse)(Waiter *waiter, Fault *taken);
} PoolHooks;

/* Starts without limits. `hooks` and `timers` must outlive it, and it must outlive its pools. */
Budget *budget_new(const PoolHooks *hooks, Timers *timers);
void budget_free(Budget *budget);

/* Over all pools, and over those of one server. Lowering them interrupts no work. */
void budget_set_limits(Budget *budget, int64_t max_total, int64_t max_per_server);
PoolStats budget_stats(const Budget *budget);

/* It does nothing until it is configured. `name` is borrowed, and `owner` goes to the hooks. */
Pool *pool_new(Budget *budget, const char *name, void *owner);

/*
 * `settings` is borrowed until the next call. Pools with an equal `server`, `share_key` and
 * max_shared are a share group, and use each other's connections; a pool whose key is NULL shares
 * none. `reconnect` replaces the connections that this pool holds.
 */
void pool_configure(Pool *pool, const PoolSettings *settings, const char *server,
                    const char *share_key, bool reconnect);

/* Replaces every connection, its share group's too: the idle ones now, others as they come back. */
void pool_reconnect(Pool *pool);

/* A paused pool lends nothing. Its connections close as they come free, or pass to its group. */
void pool_set_paused(Pool *pool, bool paused);
bool pool_is_paused(const Pool *pool);

/* A draining pool keeps no idle connection, and refuses its waiters if it is also paused. */
void pool_drain(Pool *pool);

/* Only a pool without connections and waiters may be freed. */
bool pool_is_empty(const Pool *pool);
void pool_free(Pool *pool);

PoolStats pool_stats(const Pool *pool);

/* Why the last open failed, its own or its share group's; NULL if it succeeded. */
const Fault *pool_failure(const Pool *pool);

/*
 * Ends in `lend` or `refuse`, perhaps before returning. `max_wait` bounds the time in the queue,
 * but not the opening of a connection for this waiter.
 */
void pool_borrow(Pool *pool, Waiter *waiter, GTimeSpan max_wait);
void pool_cancel(Waiter *waiter);

typedef enum {
    RETURN_HEALTHY,
    RETURN_UNUSED,      /* so nothing new is known of its health */
    RETURN_DISCARD,     /* it must be closed, through no fault of the server's */
    RETURN_FAILED_TEST, /* likewise */
    RETURN_SERVER_LOST, /* dead or read-only, as the others that are open probably are too */
} ReturnReason;

/* Gives back a lent slot. `again`, if not NULL, is its borrower, who is then first in the queue. */
void slot_return(Slot *slot, ReturnReason how, Waiter *again);

void slot_opened(Slot *slot, void *connection);
void slot_not_opened(Slot *slot, Fault *taken);
void slot_tested(Slot *slot, bool passed);
void slot_closed(Slot *slot);

void *slot_connection(const Slot *slot);

/* Whether the borrower should test it before use. */
bool slot_needs_test(const Slot *slot);

/* Whether it is unused and was opened after this waiter came, so that a retry would not help. */
bool slot_is_new_to(const Slot *slot, const Waiter *waiter);
