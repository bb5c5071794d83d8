/* The queue of borrowers: strictly in order of arrival, each with its own deadline. */
#include <inttypes.h>

#include "pool/state.h"

Waiter *waiters_first(const Pool *pool)
{
    const GList *first = pool->matched.head ? pool->matched.head : pool->queued.head;

    return first ? first->data : NULL;
}

static void dequeue(Waiter *waiter)
{
    timer_stop(&waiter->timer);
    g_queue_unlink(g_steal_pointer(&waiter->queue), &waiter->link);
    g_queue_unlink(&waiter->pool->budget->waiters, &waiter->budget_link);
}

/* Only the queued have their timers running. `position` is 0 for first and -1 for last. */
static void place(Waiter *waiter, GQueue *queue, int position)
{
    Pool *pool = waiter->pool;

    if (waiter->queue)
        g_queue_unlink(waiter->queue, &waiter->link);
    waiter->queue = queue;
    g_queue_push_nth_link(queue, position, &waiter->link);
    if (queue == &pool->queued)
        timer_schedule(pool->budget->timers, &waiter->timer, waiter->deadline);
    else
        timer_stop(&waiter->timer);
}

static void refuse(Waiter *waiter, Fault *taken)
{
    dequeue(waiter);
    waiter->pool->budget->hooks->refuse(waiter, taken);
}

static Fault *explain_failure(const Pool *pool)
{
    Fault *fault = fault_copy(pool_failure(pool));

    fault_prefix(&fault, "pool \"%s\" cannot connect: ", pool->name);
    return fault;
}

static bool is_asking_for_open(const Pool *pool)
{
    return pool->demand.place && (!pool->group || pool->group->demand.place);
}

static const char *limit_in_the_way(const Pool *pool)
{
    if (!is_asking_for_open(pool))
        return pool->demand.place ? "max_shared" : "max_total";
    return pool->host->demand.place ? "max_connections" : "max_connections_per_host";
}

static Fault *explain_shortage(const Waiter *waiter, bool queue_is_full)
{
    const Pool *pool = waiter->pool;
    g_autofree char *lack =
        queue_is_full
            ? g_strdup("has no free connection, and no room in its queue")
            : g_strdup_printf("had no free connection in %" PRId64 " ms",
                              (waiter->deadline - waiter->since) / G_TIME_SPAN_MILLISECOND);
    Fault *fault = fault_new(FAULT_POOL_EXHAUSTED, "pool \"%s\" %s (%" PRId64 " lent, %u waiting)",
                             pool->name, lack, pool->slots.in[SLOT_LENT], pool_waiting(pool));

    fault_hint(&fault, "send it again later, or raise %s or %s", limit_in_the_way(pool),
               queue_is_full ? "max_waiters" : "max_wait");
    return fault;
}

static void refuse_unserved(Waiter *waiter, bool queue_is_full)
{
    Pool *pool = waiter->pool;

    if (pool->paused) {
        refuse(waiter, fault_new(FAULT_UNAVAILABLE, "pool \"%s\" is paused", pool->name));
    } else if (pool_failure(pool) && !is_asking_for_open(pool)) {
        refuse(waiter, explain_failure(pool));
    } else {
        COUNT_EVENT(pool, timeouts);
        refuse(waiter, explain_shortage(waiter, queue_is_full));
    }
}

static void time_out(void *data)
{
    Waiter *waiter = data;
    Pool *pool = waiter->pool;

    refuse_unserved(waiter, false);
    pool_rebalance(pool);
}

void waiters_refuse_all(Pool *pool)
{
    while (pool_waiting(pool) > 0)
        refuse_unserved(waiters_first(pool), false);
}

void pool_borrow(Pool *pool, Waiter *waiter, GTimeSpan max_wait)
{
    gint64 now = pool_now(pool);

    *waiter = (Waiter){
        .pool = pool,
        .link.data = waiter,
        .budget_link.data = waiter,
        .since = now,
        .deadline = time_after(now, max_wait),
        .timer = { time_out, waiter },
    };
    g_queue_push_tail_link(&pool->budget->waiters, &waiter->budget_link);
    /* It starts as matched, so that one who is served at once never needs a timer. */
    place(waiter, pool->queued.length > 0 ? &pool->queued : &pool->matched, -1);
    pool_rebalance(pool);
    if (waiter->queue == &pool->queued &&
        pool->queued.length > limit_of(pool->settings->max_waiters)) {
        refuse_unserved(waiter, true);
        pool_rebalance(pool);
    }
}

void pool_cancel(Waiter *waiter)
{
    dequeue(waiter);
    pool_rebalance(waiter->pool);
}

void waiters_push_first(Pool *pool, Waiter *waiter)
{
    GQueue *all = &pool->budget->waiters;
    const Waiter *oldest = g_queue_peek_head(all);

    /* Near enough in order for a statistic, without a search. */
    g_queue_push_nth_link(all, oldest && oldest->since < waiter->since, &waiter->budget_link);
    place(waiter, &pool->matched, 0);
}

void waiters_lend(Pool *pool, Slot *slot)
{
    Waiter *waiter = waiters_first(pool);

    COUNT_EVENT(pool, borrowed);
    dequeue(waiter);
    slot_move_to(slot, pool, SLOT_LENT);
    pool->budget->hooks->lend(waiter, slot);
}

void waiters_match_slots(Pool *pool)
{
    int64_t coming = pool->paused ? 0 : slots_coming(&pool->slots);

    while (pool->matched.length > coming)
        place(g_queue_peek_tail(&pool->matched), &pool->queued, 0);
    while (pool->matched.length < coming && pool->queued.length > 0)
        place(g_queue_peek_head(&pool->queued), &pool->matched, -1);
}

/* A paused pool's waiters are waiting for its resumption, and not for a login. */
static void refuse_group(const ShareGroup *group)
{
    for (GList *link = group->budget->waiters.head, *next; link; link = next) {
        Waiter *waiter = link->data;
        Pool *pool = waiter->pool;
        next = link->next;
        if (pool->group == group && !pool->paused) {
            refuse(waiter, explain_failure(pool));
            pool_update_demand(pool);
        }
    }
}

/*
 * While the pool or its group has other connections, the server may only be full, and waiting is
 * worthwhile. With none, every waiter is refused at once, with the cause.
 */
void waiters_report_failure(Pool *pool)
{
    Waiter *first = waiters_first(pool);

    if (slots_held(holder_slots(pool)) > 0) {
        if (first && first->deadline <= pool->back_off->failed_at)
            refuse(first, explain_failure(pool));
    } else if (pool->group) {
        refuse_group(pool->group);
    } else {
        while (pool_waiting(pool) > 0)
            refuse(waiters_first(pool), explain_failure(pool));
    }
}
