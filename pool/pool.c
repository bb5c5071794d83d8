/* One pool: decides after each change what to lend, what to close and what to ask for. */
#include "pool/state.h"

Pool *pool_new(Budget *budget, const char *name, void *owner)
{
    Pool *pool = g_new(Pool, 1);

    *pool = (Pool){
        .budget = budget,
        .name = name,
        .owner = owner,
        .demand.pool = pool,
        .back_off = &pool->own_back_off,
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
    if (pool->group)
        group_unlist_pool(pool);
    budget_clear_demand(pool);
    budget_drop_reservations(pool);
    host_release(pool->budget, pool->host);
}

void pool_free(Pool *pool)
{
    g_assert(pool_is_empty(pool));
    timer_stop(&pool->timer);
    leave_host(pool);
    group_release(pool->group);
    fault_free(pool->own_back_off.failure);
    g_free(pool);
}

/* In a group, a pool asks even for its own idle slots, and the group minds the back-off. */
static bool may_ask(Pool *pool)
{
    if (pool->paused)
        return false;
    if (pool->group)
        return pool_has_room(pool) || (pool->queued.length > 0 && pool->idle.length > 0);
    return pool_has_room(pool) && back_off_allows_open(pool, &pool->timer);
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
    int64_t in_use = slots_held(&pool->slots) - pool->idle.length;

    waiters_match_slots(pool);
    if (pool->group)
        group_list_pool(pool);
    if ((pool->queued.length > 0 || lacks_spares(pool)) && may_ask(pool))
        budget_set_demand(pool, pool->queued.length > 0 ? in_use : RANK_SPARE);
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

    return slot->generation != pool->generation ||
           slots_held(&pool->slots) > limit_of(pool->settings->max_total);
}

static bool is_surplus(const Slot *slot)
{
    const Pool *pool = slot->pool;

    return pool->paused || pool->draining || pool->idle.length > limit_of(pool->settings->max_idle);
}

Pool *pool_lend_from(Pool *pool, GQueue *idle)
{
    Slot *slot = (pool->settings->lifo ? idle->tail : idle->head)->data;
    Pool *donor = slot->pool;
    gint64 now = pool_now(pool);

    if (slot_is_stale(slot, now) || now >= slot_expiry(slot, pool->settings))
        slot_move(slot, SLOT_CLOSING);
    else
        waiters_lend(pool, slot);
    return donor;
}

static void lend_idle(Pool *pool)
{
    while (!pool->paused && pool->idle.length > 0 && pool_waiting(pool) > 0)
        pool_lend_from(pool, &pool->idle);
}

/* One pool's pause or end must not cost the others in its group a login. */
static void share_idle(Pool *pool)
{
    pool_update_demand(pool);
    groups_lend_idle(pool->budget);
    if (pool->paused || pool->draining)
        group_hand_over_idle(pool);
}

void pool_rebalance(Pool *pool)
{
    close_idle_while(pool, may_not_be_lent);
    if (pool->group)
        share_idle(pool);
    else
        lend_idle(pool);
    close_idle_while(pool, is_surplus);
    if (pool->paused && pool->draining)
        waiters_refuse_all(pool);
    if (pool->paused || (pool->draining && pool_waiting(pool) == 0))
        budget_drop_reservations(pool);
    pool_update_demand(pool);
    budget_grant_demands(pool->budget);
}

/* What it holds of another group's connections is of no more use to it. */
static void join_group(Pool *pool, const char *share_key)
{
    ShareGroup *before = pool->group;

    pool->group = share_key ? group_acquire(pool, share_key) : NULL;
    pool->back_off = pool->group ? &pool->group->back_off : &pool->own_back_off;
    pool->generation += pool->group != before;
    group_release(before);
}

void pool_configure(Pool *pool, const PoolSettings *settings, const char *server,
                    const char *share_key, bool reconnect)
{
    Host *host = host_acquire(pool->budget, server);

    if (pool->settings)
        leave_host(pool);
    else
        pool->initial_opens = MIN(settings->initial_size,
                                  MIN(limit_of(settings->max_total), limit_of(settings->max_idle)));
    pool->host = host;
    pool->settings = settings;
    join_group(pool, share_key);
    pool->generation += reconnect;
    pool->next_eviction = NEVER;
    fault_clear(&pool->own_back_off.failure);
    evictor_run(pool);
}

void pool_supersede(Pool *pool)
{
    pool->generation++;
    if (pool->group)
        group_replace_connections(pool->group);
}

void pool_reconnect(Pool *pool)
{
    pool_supersede(pool);
    fault_clear(&pool->back_off->failure);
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
    return pool->back_off->failure;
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
