/* A connection's life, and the one function that moves it between states. */
#include "pool/state.h"

static const GTimeSpan FIRST_BACK_OFF = 50 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan MAX_BACK_OFF = 10 * G_TIME_SPAN_SECOND;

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
    slot->host->shared.slots.in[slot->state] += change;
    slot->pool->budget->shared.slots.in[slot->state] += change;
}

static void leave_state(Slot *slot)
{
    Budget *budget = slot->pool->budget;

    count(slot, -1);
    if (slot->state == SLOT_RESERVED) {
        g_queue_unlink(&budget->reserved, &slot->budget_link);
    } else if (slot->state == SLOT_IDLE) {
        g_queue_unlink(&slot->pool->idle, &slot->pool_link);
        g_queue_unlink(&slot->host->shared.idle, &slot->host_link);
        g_queue_unlink(&budget->shared.idle, &slot->budget_link);
    }
}

static void enter_state(Slot *slot)
{
    Pool *pool = slot->pool;
    Budget *budget = pool->budget;

    count(slot, +1);
    switch (slot->state) {
    case SLOT_RESERVED:
        g_queue_push_tail_link(&budget->reserved, &slot->budget_link);
        break;
    case SLOT_OPENING:
        slot->generation = pool->generation;
        budget->hooks->open(pool->owner, slot);
        break;
    case SLOT_IDLE:
        insert_idle(&pool->idle, &slot->pool_link);
        insert_idle(&slot->host->shared.idle, &slot->host_link);
        insert_idle(&budget->shared.idle, &slot->budget_link);
        evictor_schedule(slot);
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

/* Moving to SLOT_NONE frees it. */
void slot_move(Slot *slot, SlotState state)
{
    Budget *budget = slot->pool->budget;

    if (slot->state != SLOT_NONE)
        leave_state(slot);
    slot->state = state;
    if (state != SLOT_NONE)
        enter_state(slot);
    host_update_demand(budget, slot->host);
    if (state == SLOT_NONE) {
        host_release(budget, slot->host);
        g_free(slot);
    }
}

void slot_reserve(Pool *pool)
{
    Slot *slot = g_new(Slot, 1);

    *slot = (Slot){
        .pool = pool,
        .host = host_acquire(pool->budget, pool->host->name),
        .state = SLOT_NONE,
        .lifespan = g_random_double_range(MIN_LIFESPAN, 1),
        .pool_link.data = slot,
        .host_link.data = slot,
        .budget_link.data = slot,
    };
    slot_move(slot, SLOT_RESERVED);
}

gint64 slot_expiry(const Slot *slot)
{
    GTimeSpan lifetime = slot->pool->settings->max_lifetime;
    return lifetime > 0 ? slot->opened_at + (GTimeSpan)((double)lifetime * slot->lifespan) : NEVER;
}

static bool is_superseded(const Slot *slot)
{
    return slot->generation != slot->pool->generation;
}

bool slot_is_stale(const Slot *slot, gint64 now)
{
    return is_superseded(slot) || now >= slot_expiry(slot);
}

static bool is_worth_keeping(const Slot *slot, gint64 now)
{
    const Pool *pool = slot->pool;

    return !slot_is_stale(slot, now) && pool->idle.length < limit_of(pool->settings->max_idle) &&
           !budget_should_reclaim(slot, now);
}

void slot_opened(Slot *slot, void *connection)
{
    Pool *pool = slot->pool;

    COUNT_EVENT(pool, opened);
    slot->connection = connection;
    slot->opened_at = slot->idle_since = slot->worked_at = pool_now(pool);
    if (is_superseded(slot)) {
        slot_move(slot, SLOT_CLOSING);
    } else {
        fault_clear(&pool->failure);
        pool->initial_opens = MAX(pool->initial_opens - 1, 0);
        /* Straight to a waiter, who is thus served however short max_lifetime is. */
        if (pool_waiting(pool) > 0 && !pool->paused)
            waiters_lend(pool, slot);
        else
            slot_move(slot,
                      budget_should_reclaim(slot, slot->opened_at) ? SLOT_CLOSING : SLOT_IDLE);
    }
    pool_rebalance(pool);
}

static void back_off(Pool *pool, Fault *taken)
{
    gint64 now = pool_now(pool);

    /* Opens that were under way together, and fail together, count once. */
    if (!pool->failure)
        pool->back_off = FIRST_BACK_OFF;
    else if (now - pool->failed_at >= FIRST_BACK_OFF)
        pool->back_off = MIN(2 * pool->back_off, MAX_BACK_OFF);
    pool->failed_at = now;
    fault_free(pool->failure);
    pool->failure = taken;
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
        pool->generation++;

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
