#include "src/service/group_commit.h"

#include "src/core/event_timer.h"
#include "src/service/dispatch.h"
#include "src/service/metrics.h"

enum {
    LARGEST_GROUP = 512
};

/* How long a request stays behind a write that has stalled, before it tries another connection. */
static const GTimeSpan LONGEST_HOLD = 20 * G_TIME_SPAN_MILLISECOND;

/* How long it is remembered that a table cannot take merged writes. */
static const GTimeSpan UNFIT_FOR = 5 * G_TIME_SPAN_SECOND;

struct Merger {
    struct event_base *loop;
    GHashTable *lanes; /* by their models */
};

typedef struct Group Group;

/*
 * Whoever queues in the pool does so in its own name, so that max_wait, max_waiters and the order
 * of arrival mean what they always do. The first to get a connection takes the others along.
 */
typedef struct {
    Merger *merger;
    Ticket *model;    /* a reference to its first ticket, for the tenant and options */
    GQueue borrowing; /* tickets that have asked the pool */
    GQueue held;      /* tickets that wait for the latest group, or for those borrowing */
    Group *latest;    /* NULL once that is done */
    guint group_count;
    bool unfit;
    struct event *timer; /* ends the holding, or the memory of being unfit */
} Lane;

/* Its tickets share the checkout of the first. */
struct Group {
    Lane *lane;
    MergeResult result;
    guint count;
    Ticket *tickets[];
};

static guint hash_ticket(const void *key)
{
    const Ticket *ticket = key;
    return g_direct_hash(ticket->tenant) ^ g_str_hash(ticket->write.options.table);
}

static gboolean tickets_agree(const void *a, const void *b)
{
    const Ticket *one = a;
    const Ticket *other = b;
    return one == other ||
           (one->tenant == other->tenant &&
            options_equal(write_options, &one->write.options, &other->write.options));
}

static void lane_free(void *data)
{
    Lane *lane = data;
    event_free(lane->timer);
    ticket_unref(lane->model);
    g_free(lane);
}

Merger *merger_new(struct event_base *loop)
{
    Merger *merger = g_new(Merger, 1);
    *merger = (Merger){ loop, g_hash_table_new_full(hash_ticket, tickets_agree, NULL, lane_free) };
    return merger;
}

void merger_free(Merger *merger)
{
    g_hash_table_unref(merger->lanes);
    g_free(merger);
}

static void lane_borrow(Lane *lane, Ticket *ticket);
static void end_group(Group *group, const Fault *fault);

/* Follows every change: someone must be on the way to a connection for those who are held. */
static void lane_settle(Lane *lane)
{
    if (lane->latest || lane->borrowing.length > 0)
        return;
    if (lane->held.length > 0)
        lane_borrow(lane, g_queue_pop_head_link(&lane->held)->data);
    else if (lane->group_count == 0 && !lane->unfit)
        g_hash_table_remove(lane->merger->lanes, lane->model);
}

static void on_timer(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Lane *lane = data;
    lane->unfit = false;
    while (lane->held.length > 0)
        lane_borrow(lane, g_queue_pop_head_link(&lane->held)->data);
    lane_settle(lane);
}

static Ticket *lane_take(Lane *lane)
{
    if (lane->borrowing.length == 0)
        return g_queue_pop_head_link(&lane->held)->data;
    Ticket *ticket = g_queue_pop_head_link(&lane->borrowing)->data;
    checkout_cancel(ticket->checkout);
    return ticket;
}

/* The write goes on for as long as any member wants it. */
static bool withdraw_from_group(Ticket *ticket)
{
    Group *group = ticket->runner;
    for (guint i = 0; i < group->count; i++) {
        if (!group->tickets[i]->write.cancelled)
            return false;
    }
    if (borrow_withdraw(group->tickets[0])) {
        g_autoptr(Fault) fault = ticket_cancellation(ticket);
        end_group(group, fault);
    }
    return false;
}

static void start_group(void *data)
{
    Ticket *first = data;
    Lane *lane = first->runner;
    g_queue_unlink(&lane->borrowing, &first->place);

    guint count =
        lane->unfit ? 1 : MIN(1 + lane->borrowing.length + lane->held.length, LARGEST_GROUP);
    Group *group = g_malloc(sizeof *group + count * sizeof *group->tickets);
    *group = (Group){ lane, MERGE_ANSWERED, count };
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < count; i++) {
        Ticket *ticket = group->tickets[i] = i == 0 ? first : lane_take(lane);
        ticket->runner = group;
        ticket->withdraw = withdraw_from_group;
        ticket->started = now;
    }
    lane->latest = group;
    lane->group_count++;
    if (lane->held.length == 0 && !lane->unfit)
        event_del(lane->timer);
}

static CheckoutNext write_group(Connection *connection, SchemaCache *cache, void *data)
{
    Ticket *first = data;
    Group *group = first->runner;
    if (group->count == 1)
        return borrow_work(connection, cache, first);

    WriteRequest *requests[LARGEST_GROUP];
    for (guint i = 0; i < group->count; i++)
        requests[i] = &group->tickets[i]->write;
    group->result = write_merged(connection, cache, requests, group->count);
    return CHECKOUT_RELEASE;
}

static void conclude(const Group *group, Ticket *ticket, const Fault *fault)
{
    bool goes_alone =
        !fault && group->count > 1 && (group->result != MERGE_ANSWERED || ticket->write.may_rerun);
    if (!goes_alone)
        borrow_done(ticket, fault);
    else if (ticket->write.cancelled)
        ticket_fail(ticket, ticket_cancellation(ticket));
    else
        borrow_and_run(ticket, ticket->work);
}

static void lane_mark_unfit(Lane *lane)
{
    while (lane->held.length > 0) {
        Ticket *ticket = g_queue_pop_head_link(&lane->held)->data;
        borrow_and_run(ticket, ticket->work);
    }
    lane->unfit = true;
    event_timer_start(lane->timer, UNFIT_FOR);
}

static void end_group(Group *group, const Fault *fault)
{
    Lane *lane = group->lane;
    if (group->count > 1 && !fault)
        metrics_count_merge(lane->model->service->metrics, group->result, group->count);
    if (lane->latest == group)
        lane->latest = NULL;
    lane->group_count--;
    if (group->result == MERGE_UNFIT)
        lane_mark_unfit(lane);
    lane_settle(lane);

    for (guint i = 0; i < group->count; i++)
        conclude(group, group->tickets[i], fault);
    g_free(group);
}

static void on_done(void *data, const Fault *fault)
{
    Ticket *ticket = data;
    if (ticket->started) {
        end_group(ticket->runner, fault);
        return;
    }
    Lane *lane = ticket->runner;
    g_queue_unlink(&lane->borrowing, &ticket->place);
    lane_settle(lane);
    borrow_done(ticket, fault);
}

static bool withdraw_from_lane(Ticket *ticket)
{
    Lane *lane = ticket->runner;
    if (ticket->checkout)
        checkout_cancel(ticket->checkout);
    g_queue_unlink(ticket->checkout ? &lane->borrowing : &lane->held, &ticket->place);
    lane_settle(lane);
    return true;
}

static void lane_borrow(Lane *lane, Ticket *ticket)
{
    static const CheckoutTask task = { start_group, write_group, on_done };

    g_queue_push_tail_link(&lane->borrowing, &ticket->place);
    borrow_for(ticket, &task);
    ticket->withdraw = withdraw_from_lane;
}

static Lane *lane_for(Merger *merger, Ticket *ticket)
{
    Lane *lane = g_hash_table_lookup(merger->lanes, ticket);
    if (!lane) {
        lane = g_new(Lane, 1);
        *lane = (Lane){ merger, ticket_ref(ticket),
                        .timer = evtimer_new(merger->loop, on_timer, lane) };
        g_hash_table_insert(merger->lanes, ticket, lane);
    }
    return lane;
}

void merger_run(Merger *merger, Ticket *ticket, TicketWork *alone)
{
    Lane *lane = lane_for(merger, ticket);
    if (lane->unfit) {
        borrow_and_run(ticket, alone);
        return;
    }
    ticket->work = alone;
    ticket->runner = lane;
    ticket->place.data = ticket;

    bool moving =
        lane->latest || (lane->borrowing.length > 0 && tenant_stats(ticket->tenant).waiting == 0);
    if (!moving || ticket->options.max_wait == 0) {
        lane_borrow(lane, ticket);
        return;
    }
    ticket->withdraw = withdraw_from_lane;
    g_queue_push_tail_link(&lane->held, &ticket->place);
    if (!evtimer_pending(lane->timer, NULL))
        event_timer_start(lane->timer, LONGEST_HOLD);
}
