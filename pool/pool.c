/* One pool: decides after each change what to lend, what to close and what to ask for. */
#include "pool/state.h"

/* However long the back-off has grown, a borrower waits no longer than this for a new attempt. */
static const GTimeSpan MAX_BORROWER_BACK_OFF = G_TIME_SPAN_SECOND;

Pool *pool_new(Budget *budget, const char *name, void *owner)
{
    Pool *pool = g_new(Pool, 1);

    *pool = (Pool){
        .budget = budget,
        .name = name,
        .owner = owner,
        .demand.pool = pool,
        .timer = { evictor_run, pool },
    };
    return pool;
}

bool pool_is_empty(const Pool *pool)
{
    return slots_held(&pool->slots) + pool->slots.in[SLOT_CLOSING] + pool_waiting(pool) == 0;
}

static void leave_host(Pool *pool)
{
    budget_clear_demand(pool);
    budget_drop_reservations(pool);
    host_release(pool->budget, pool->host);
}

void pool_free(Pool *pool)
{
    g_assert(pool_is_empty(pool));
    timer_stop(&pool->timer);
    leave_host(pool);
    fault_free(pool->failure);
    g_free(pool);
}

/* After a failure, one attempt at a time, each once the back-off has passed. */
static bool may_open(Pool *pool)
{
    if (pool->paused || slots_held(&pool->slots) >= limit_of(pool->settings->max_total))
        return false;
    if (!pool->failure)
        return true;
    if (pool->slots.in[SLOT_RESERVED] + pool->slots.in[SLOT_OPENING] > 0)
        return false;

    GTimeSpan delay =
        pool->queued.length ? MIN(pool->back_off, MAX_BORROWER_BACK_OFF) : pool->back_off;
    if (pool_now(pool) >= pool->failed_at + delay)
        return true;
    timer_schedule(pool->budget->timers, &pool->timer, pool->failed_at + delay);
    return false;
}

static bool lacks_spares(const Pool *pool)
{
    int64_t coming = slots_coming(&pool->slots);
    int64_t spares = pool->idle.length + coming - pool->matched.length;

    return !pool->draining && spares < limit_of(pool->settings->max_idle) &&
           (spares < pool->settings->min_idle || coming < pool->initial_opens);
}

void pool_update_demand(Pool *pool)
{
    waiters_match_slots(pool);
    if ((pool->queued.length > 0 || lacks_spares(pool)) && may_open(pool))
        budget_set_demand(pool, pool->queued.length > 0 ? slots_held(&pool->slots) : RANK_SPARE);
    else
        budget_clear_demand(pool);
}

static void close_idle_while(Pool *pool, bool (*unwanted)(const Slot *slot))
{
    while (pool->idle.length > 0 && unwanted(g_queue_peek_head(&pool->idle)))
        slot_move(g_queue_peek_head(&pool->idle), SLOT_CLOSING);
}

static bool may_not_be_lent(const Slot *slot)
{
    const Pool *pool = slot->pool;

    return pool->paused || slot->generation != pool->generation ||
           slots_held(&pool->slots) > limit_of(pool->settings->max_total);
}

static bool is_surplus(const Slot *slot)
{
    const Pool *pool = slot->pool;

    return pool->draining || pool->idle.length > limit_of(pool->settings->max_idle);
}

static void lend_idle(Pool *pool)
{
    while (pool->idle.length > 0 && pool_waiting(pool) > 0) {
        Slot *slot = (pool->settings->lifo ? pool->idle.tail : pool->idle.head)->data;
        if (slot_is_stale(slot, pool_now(pool)))
            slot_move(slot, SLOT_CLOSING);
        else
            waiters_lend(pool, slot);
    }
}

void pool_rebalance(Pool *pool)
{
    close_idle_while(pool, may_not_be_lent);
    lend_idle(pool);
    close_idle_while(pool, is_surplus);
    if (pool->paused && pool->draining)
        waiters_refuse_all(pool);
    if (pool->paused || (pool->draining && pool_waiting(pool) == 0))
        budget_drop_reservations(pool);
    pool_update_demand(pool);
    budget_grant_demands(pool->budget);
}

void pool_configure(Pool *pool, const PoolSettings *settings, const char *server, bool reconnect)
{
    Host *host = host_acquire(pool->budget, server);

    if (pool->settings)
        leave_host(pool);
    else
        pool->initial_opens = MIN(settings->initial_size,
                                  MIN(limit_of(settings->max_total), limit_of(settings->max_idle)));
    pool->host = host;
    pool->settings = settings;
    pool->generation += reconnect;
    pool->next_eviction = NEVER;
    fault_clear(&pool->failure);
    evictor_run(pool);
}

void pool_reconnect(Pool *pool)
{
    pool->generation++;
    fault_clear(&pool->failure);
    pool_rebalance(pool);
}

void pool_set_paused(Pool *pool, bool paused)
{
    pool->paused = paused;
    pool_rebalance(pool);
}

bool pool_is_paused(const Pool *pool)
{
    return pool->paused;
}

void pool_drain(Pool *pool)
{
    pool->draining = true;
    pool_rebalance(pool);
}

const Fault *pool_failure(const Pool *pool)
{
    return pool->failure;
}

static PoolStats complete_stats(PoolStats stats, const SlotCounts *slots, const GList *oldest,
                                gint64 now)
{
    stats.active = slots->in[SLOT_LENT];
    stats.idle = slots->in[SLOT_IDLE];
    stats.opening = slots->in[SLOT_OPENING];
    stats.testing = slots->in[SLOT_TESTING];
    stats.closing = slots->in[SLOT_CLOSING];
    stats.oldest_wait = oldest ? now - ((const Waiter *)oldest->data)->since : 0;
    return stats;
}

PoolStats pool_stats(const Pool *pool)
{
    const GList *oldest = pool->matched.head ? pool->matched.head : pool->queued.head;
    PoolStats stats = complete_stats(pool->totals, &pool->slots, oldest, pool_now(pool));

    stats.waiting = pool_waiting(pool);
    return stats;
}

PoolStats budget_stats(const Budget *budget)
{
    PoolStats stats = complete_stats(budget->totals, &budget->shared.slots, budget->waiters.head,
                                     timers_now(budget->timers));

    stats.waiting = budget->waiters.length;
    return stats;
}
