/*
 * When a connection gives way to another pool. Giving way costs a login, so a pool's only
 * connection first has a turn that is worth the login that it cost.
 */
#include "pool/state.h"

static const GTimeSpan MIN_TURN = 50 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan MAX_TURN = G_TIME_SPAN_SECOND;

/* How long an idle connection is kept for its pool's next request. Timers cannot do less. */
static const GTimeSpan MIN_LINGER = 2 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan MAX_LINGER = 20 * G_TIME_SPAN_MILLISECOND;

enum {
    LOGINS_PER_TURN = 8,
    WAIT_DIVISOR = 4,
};

/* Long turns must not be the reason that a waiter runs out of time. */
static gint64 urgent_from(const Demand *demand)
{
    const Waiter *first = waiters_first(demand->pool);

    return first ? first->since + (first->deadline - first->since) / WAIT_DIVISOR : NEVER;
}

static bool is_urgent(const Demand *demand, gint64 now)
{
    return now >= urgent_from(demand);
}

/* With a lead of only one, giving way would merely swap the two pools' places. */
static bool is_ahead_of(const Slot *slot, const Demand *rival)
{
    return slots_held(holder_slots(slot->pool)) - rival->rank > 1;
}

/* Whether some of those who were waiting when it was opened are waiting still. */
static bool has_backlog(const Slot *slot)
{
    const Demand *in_group = slot->group ? shared_best_borrower(&slot->group->shared) : NULL;
    const Waiter *first = waiters_first(in_group ? in_group->pool : slot->pool);

    return first && first->since <= slot->opened_at;
}

static bool has_had_turn(const Slot *slot, const Demand *rival, gint64 now)
{
    GTimeSpan age = now - slot->opened_at;

    if (age < MIN_TURN)
        return false;
    return age >= MAX_TURN || is_urgent(rival, now) ||
           (age >= LOGINS_PER_TURN * slot->login_time && !has_backlog(slot));
}

/* The first of the other pools' demands, unless the slot's own group comes before them. */
static const Demand *find_rival(const SharedLimit *shared, const Slot *slot)
{
    const Demand *best = shared_best_borrower(shared);

    return best && slot->group && best->pool->group == slot->group ? NULL : best;
}

static bool is_needed_elsewhere(const SharedLimit *shared, const Slot *slot, gint64 now)
{
    const Demand *rival = find_rival(shared, slot);

    if (slots_held(&shared->slots) > shared->limit)
        return true;
    return rival &&
           (is_ahead_of(slot, rival) || (rival->rank == 0 && has_had_turn(slot, rival, now)));
}

bool turn_is_over(const Slot *slot, gint64 now)
{
    return is_needed_elsewhere(&slot->host->shared, slot, now) ||
           is_needed_elsewhere(&slot->pool->budget->shared, slot, now);
}

/*
 * A client that awaits each reply has no request in the queue just as its connection comes back.
 * Waiting for the next one is worthwhile for as long as a login would take.
 */
GTimeSpan turn_linger(const Slot *slot, gint64 now)
{
    const Demand *rival = find_rival(&slot->host->shared, slot);

    if (!rival)
        rival = find_rival(&slot->pool->budget->shared, slot);
    if (!rival || slot->login_time < MIN_LINGER || is_urgent(rival, now) ||
        has_had_turn(slot, rival, now))
        return 0;
    return MIN(slot->login_time, MAX_LINGER);
}

/*
 * Busy pools are idle for moments. If they took each other's connections then, the logins would
 * slow the server down, and so make every pool want more connections still.
 */
bool turn_yields_idle(Slot *slot, const Demand *rival)
{
    if (rival->rank == 0 || is_ahead_of(slot, rival))
        return true;

    GTimeSpan kept_for = MIN(LOGINS_PER_TURN * slot->login_time, MAX_TURN);
    gint64 yields_at = MIN(slot->idle_since + kept_for, urgent_from(rival));
    if (pool_now(slot->pool) >= yields_at)
        return true;
    timer_schedule(slot->pool->budget->timers, &slot->timer, yields_at);
    return false;
}
