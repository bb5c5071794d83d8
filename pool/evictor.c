/* Closes idle connections that are too old or have idled too long, and tests the others. */
#include "pool/state.h"

/* A pool without idle connections has no timer running, however many such pools there are. */
void evictor_schedule(Slot *idle)
{
    Pool *pool = idle->pool;
    GTimeSpan interval = pool->settings->eviction_interval;

    if (pool->next_eviction == NEVER && interval > 0)
        pool->next_eviction = pool_now(pool) + interval;
    timer_schedule(pool->budget->timers, &pool->timer,
                   MIN(pool->next_eviction, slot_expiry(idle, pool->settings)));
}

static bool has_idled(const Slot *slot, GTimeSpan limit, gint64 now)
{
    return limit > 0 && now - slot->idle_since >= limit;
}

static bool is_evictable(const Slot *slot, gint64 now)
{
    const PoolSettings *settings = slot->pool->settings;

    return has_idled(slot, settings->min_evictable_idle, now) ||
           (has_idled(slot, settings->soft_min_evictable_idle, now) &&
            slot->pool->idle.length > settings->min_idle);
}

void evictor_run(void *data)
{
    Pool *pool = data;
    gint64 now = pool_now(pool);
    bool evicting = now >= pool->next_eviction;

    if (evicting)
        pool->next_eviction = NEVER;
    for (GList *link = pool->idle.head, *next; link; link = next) {
        next = link->next;
        if (slot_is_stale(link->data, now) || (evicting && is_evictable(link->data, now)))
            slot_move(link->data, SLOT_CLOSING);
        else
            evictor_schedule(link->data);
    }
    while (evicting && pool->settings->test_while_idle && pool->idle.length > 0)
        slot_move(g_queue_peek_head(&pool->idle), SLOT_TESTING);
    pool_rebalance(pool);
}
