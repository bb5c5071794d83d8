/* A connection's life, and the one function that moves it between states. */
#include "pool/state.h"

/* Lives differ a little, so that connections opened together are not all replaced together. */
static const double MIN_LIFESPAN = 0.9;

/* In order of idle_since. A test does not reset that, so a tested slot regains its place. */
static void insert_idle(GQueue *idle, GList *link)
{
    const Slot *slot = link->data;
    GList *before = idle->tail;

    while (before && ((const Slot *)before->data)->idle_since > slot->idle_since)
        before = before->prev;
    g_queue_insert_after_link(idle, before, link);
}

static void count(Slot *slot, int change)
{
    slot->pool->slots.in[slot->state] += change;
    if (slot->group)
        slot->group->shared.slots.in[slot->state] += change;
    slot->host->shared.slots.in[slot->state] += change;
    slot->pool->budget->shared.slots.in[slot->state] += change;
}

/* From here on, any pool with a waiter may have it closed. */
static void offer_to_budget(Slot *slot)
{
    slot->lingers = false;
    insert_idle(&slot->host->shared.idle, &slot->host_link);
    insert_idle(&slot->pool->budget->shared.idle, &slot->budget_link);
}

/* Its timer: an idle slot that was kept for its pool may now give way. */
static void stop_keeping(void *data)
{
    Slot *slot = data;
    Budget *budget = slot->pool->budget;

    if (slot->lingers)
        offer_to_budget(slot);
    host_update_demand(budget, slot->host);
    if (turn_is_over(slot, timers_now(budget->timers)))
        slot_close_idle(slot);
    budget_grant_demands(budget);
}

static void enter_idle(Slot *slot)
{
    Pool *pool = slot->pool;
    gint64 now = pool_now(pool);
    GTimeSpan linger = turn_linger(slot, now);

    insert_idle(&pool->idle, &slot->pool_link);
    if (slot->group)
        insert_idle(&slot->group->shared.idle, &slot->group_link);
    slot->lingers = linger > 0;
    if (slot->lingers)
        timer_schedule(pool->budget->timers, &slot->timer, now + linger);
    else
        offer_to_budget(slot);
    evictor_schedule(slot);
}

static void leave_idle(Slot *slot)
{
    g_queue_unlink(&slot->pool->idle, &slot->pool_link);
    if (slot->group)
        g_queue_unlink(&slot->group->shared.idle, &slot->group_link);
    timer_stop(&slot->timer);
    if (!slot->lingers) {
        g_queue_unlink(&slot->host->shared.idle, &slot->host_link);
        g_queue_unlink(&slot->pool->budget->shared.idle, &slot->budget_link);
    }
}

static void leave_state(Slot *slot)
{
    count(slot, -1);
    if (slot->state == SLOT_RESERVED)
        g_queue_unlink(&slot->pool->budget->reserved, &slot->budget_link);
    else if (slot->state == SLOT_IDLE)
        leave_idle(slot);
}

static void enter_state(Slot *slot)
{
    Pool *pool = slot->pool;
    Budget *budget = pool->budget;

    count(slot, +1);
    if (slot->group && (slot->state == SLOT_RESERVED || slot->state == SLOT_LENT))
        slot->group->progress_at = pool_now(pool);
    switch (slot->state) {
    case SLOT_RESERVED:
        g_queue_push_tail_link(&budget->reserved, &slot->budget_link);
        break;
    case SLOT_OPENING:
        slot->generation = pool->generation;
        slot->group_generation = slot->group ? slot->group->generation : 0;
        slot->opened_at = pool_now(pool);
        budget->hooks->open(pool->owner, slot);
        break;
    case SLOT_IDLE:
        enter_idle(slot);
        break;
    case SLOT_TESTING:
        budget->hooks->test(pool->owner, slot);
        break;
    case SLOT_CLOSING:
        budget->hooks->close(pool->owner, slot);
        break;
    case SLOT_LENT:
    case SLOT_NONE:
        break;
    }
}

/* Moving to SLOT_NONE frees it. Only an idle slot may change its pool, within its group. */
void slot_move_to(Slot *slot, Pool *pool, SlotState state)
{
    Budget *budget = pool->budget;

    if (slot->state != SLOT_NONE)
        leave_state(slot);
    if (pool != slot->pool) {
        slot->pool = pool;
        slot->generation = pool->generation;
        pool->initial_opens = MAX(pool->initial_opens - 1, 0);
    }
    slot->state = state;
    if (state != SLOT_NONE)
        enter_state(slot);
    if (slot->group)
        group_update_demand(slot->group);
    else
        host_update_demand(budget, slot->host);
    if (state == SLOT_NONE) {
        group_release(slot->group);
        host_release(budget, slot->host);
        g_free(slot);
    }
}

void slot_move(Slot *slot, SlotState state)
{
    slot_move_to(slot, slot->pool, state);
}

void slot_close_idle(Slot *slot)
{
    slot_move(slot, SLOT_CLOSING);
    pool_update_demand(slot->pool);
}

void slot_reserve(Pool *pool)
{
    Slot *slot = g_new(Slot, 1);

    *slot = (Slot){
        .pool = pool,
        .host = host_acquire(pool->budget, pool->host->name),
        .group = group_ref(pool->group),
        .state = SLOT_NONE,
        .timer = { stop_keeping, slot },
        .lifespan = g_random_double_range(MIN_LIFESPAN, 1),
        .pool_link.data = slot,
        .group_link.data = slot,
        .host_link.data = slot,
        .budget_link.data = slot,
    };
    slot_move(slot, SLOT_RESERVED);
}

gint64 slot_expiry(const Slot *slot, const PoolSettings *settings)
{
    GTimeSpan lifetime = settings->max_lifetime;
    return lifetime > 0 ? slot->opened_at + (GTimeSpan)((double)lifetime * slot->lifespan) : NEVER;
}

static bool is_superseded(const Slot *slot)
{
    return slot->generation != slot->pool->generation ||
           (slot->group && slot->group_generation != slot->group->generation);
}

bool slot_is_stale(const Slot *slot, gint64 now)
{
    return is_superseded(slot) || now >= slot_expiry(slot, slot->pool->settings);
}

static bool is_worth_keeping(const Slot *slot, gint64 now)
{
    const Pool *pool = slot->pool;

    return !slot_is_stale(slot, now) && pool->idle.length < limit_of(pool->settings->max_idle) &&
           !turn_is_over(slot, now);
}

void slot_opened(Slot *slot, void *connection)
{
    Pool *pool = slot->pool;

    COUNT_EVENT(pool, opened);
    slot->connection = connection;
    slot->login_time = pool_now(pool) - slot->opened_at;
    slot->opened_at = slot->idle_since = slot->worked_at = pool_now(pool);
    if (is_superseded(slot)) {
        slot_move(slot, SLOT_CLOSING);
    } else {
        fault_clear(&pool->back_off->failure);
        pool->initial_opens = MAX(pool->initial_opens - 1, 0);
        /* Straight to a waiter, who is thus served however short max_lifetime is. */
        if (pool_waiting(pool) > 0 && !pool->paused)
            waiters_lend(pool, slot);
        else
            slot_move(slot, turn_is_over(slot, slot->opened_at) ? SLOT_CLOSING : SLOT_IDLE);
    }
    pool_rebalance(pool);
}

static void back_off(Pool *pool, Fault *taken)
{
    back_off_record(pool->back_off, taken, pool_now(pool));
    if (pool->group)
        budget_drop_group_reservations(pool->group);
    else
        budget_drop_reservations(pool);
}

void slot_not_opened(Slot *slot, Fault *taken)
{
    Pool *pool = slot->pool;
    bool superseded = is_superseded(slot);

    COUNT_EVENT(pool, failed_opens);
    slot_move(slot, SLOT_NONE);
    if (superseded) {
        fault_free(taken);
    } else {
        back_off(pool, taken);
        waiters_report_failure(pool);
    }
    pool_rebalance(pool);
}

void slot_return(Slot *slot, ReturnReason how, Waiter *again)
{
    Pool *pool = slot->pool;
    gint64 now = pool_now(pool);

    slot->has_served |= how == RETURN_HEALTHY;
    if (how == RETURN_HEALTHY)
        slot->idle_since = slot->worked_at = now;
    else if (how == RETURN_FAILED_TEST)
        COUNT_EVENT(pool, failed_tests);
    else if (how == RETURN_SERVER_LOST && !is_superseded(slot))
        pool_supersede(pool);

    bool sound = how == RETURN_HEALTHY || how == RETURN_UNUSED;
    slot_move(slot, sound && is_worth_keeping(slot, now) ? SLOT_IDLE : SLOT_CLOSING);
    if (again)
        waiters_push_first(pool, again);
    pool_rebalance(pool);
}

void slot_tested(Slot *slot, bool passed)
{
    Pool *pool = slot->pool;
    gint64 now = pool_now(pool);

    if (passed)
        slot->worked_at = now;
    else
        COUNT_EVENT(pool, failed_tests);
    slot_move(slot, passed && is_worth_keeping(slot, now) ? SLOT_IDLE : SLOT_CLOSING);
    pool_rebalance(pool);
}

void slot_closed(Slot *slot)
{
    Pool *pool = slot->pool;

    COUNT_EVENT(pool, closed);
    slot_move(slot, SLOT_NONE);
    pool_rebalance(pool);
}

void *slot_connection(const Slot *slot)
{
    return slot->connection;
}

bool slot_needs_test(const Slot *slot)
{
    const PoolSettings *settings = slot->pool->settings;

    return settings->test_on_borrow &&
           pool_now(slot->pool) >= time_after(slot->worked_at, settings->validation_bypass);
}

bool slot_is_new_to(const Slot *slot, const Waiter *waiter)
{
    return !slot->has_served && slot->opened_at >= waiter->since;
}
