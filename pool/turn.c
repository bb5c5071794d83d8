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
static bool is_urgent(const Demand *demand, gint64 now)
{
    const Waiter *first = waiters_first(demand->pool);

    return first && now - first->since >= (first->deadline - first->since) / WAIT_DIVISOR;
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
    return rival && (slots_held(holder_slots(slot->pool)) - rival->rank > 1 ||
                     (rival->rank == 0 && has_had_turn(slot, rival, now)));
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
