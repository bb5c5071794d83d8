/*
 * Few children run at once, which keeps memory flat. One that makes no progress stops counting, so
 * that tenants that are down, paused or locked do not hold up the rest.
 */
#include "src/service/router/child_set.h"

#include "src/core/event_timer.h"
#include "src/service/router/child_request.h"
#include "src/service/router/routed_reply.h"

static const GTimeSpan STALL_TIME = 250 * G_TIME_SPAN_MILLISECOND;

enum {
    USUAL_CHILDREN = 8,
    MOST_CHILDREN = 1024,
    STEPS_IN_A_TURN = 16, /* of the loop */
    NOT_SEEN = -1,
};

typedef struct {
    ChildRequest *child;
    const DatabaseRoute *route;
    int64_t progress; /* when it was last looked at */
    bool is_stalled;
} RunningChild;

struct ChildSet {
    Request *parent;
    const Split *split;
    Callback *done;
    void *data;

    struct event *turn;
    struct event *watch;
    RoutedReply *reply;
    guint next;           /* among the routes */
    GArray *running;      /* of RunningChild */
    ChildRequest *copied; /* it has ended, and its reply is being copied; or NULL */
};

static RunningChild *running_at(const ChildSet *set, guint index)
{
    return &g_array_index(set->running, RunningChild, index);
}

/* Each that has no connection yet makes room for two, so that a whole server is soon passed. */
static bool has_room(const ChildSet *set)
{
    guint room = USUAL_CHILDREN;

    for (guint i = 0; i < set->running->len; i++) {
        const RunningChild *running = running_at(set, i);
        if (running->is_stalled)
            room += running->progress == 0 ? 2 : 1;
    }
    return set->running->len < MIN(room, MOST_CHILDREN);
}

static bool start_next(ChildSet *set)
{
    const GPtrArray *routes = route_table_routes(set->split->table);
    bool is_cancelled = set->split->request->cancelled;

    if (set->next == routes->len || (!is_cancelled && !has_room(set)))
        return false;
    const DatabaseRoute *route = routes->pdata[set->next++];
    if (route->records == 0)
        return true;
    if (is_cancelled) {
        routed_reply_add_untried(set->reply, route->name.text, request_cancellation(set->parent));
        return true;
    }
    RunningChild running = { child_request_start(set->split, route, set->turn), route, NOT_SEEN };
    g_array_append_val(set->running, running);
    return true;
}

static void show_progress(const ChildSet *set)
{
    WriteRequest *request = set->split->request;
    int64_t half = source_size(request->source).bytes / 2;
    guint ended = set->next - set->running->len;

    request->progress = half + half * ended / route_table_routes(set->split->table)->len;
}

static bool collect_one(ChildSet *set)
{
    for (guint i = 0; !set->copied && i < set->running->len; i++) {
        RunningChild running = *running_at(set, i);
        Request *ended = child_request_advance(running.child);
        if (!ended)
            continue;
        g_array_remove_index(set->running, i);
        routed_reply_add(set->reply, running.route->name.text, ended);
        set->copied = running.child;
        show_progress(set);
    }
    if (!set->copied)
        return false;
    if (routed_reply_copy(set->reply))
        g_clear_pointer(&set->copied, child_request_free);
    return true;
}

static void on_turn(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    ChildSet *set = data;
    guint steps = 0;

    while (steps < STEPS_IN_A_TURN && (collect_one(set) || start_next(set)))
        steps++;
    if (steps == STEPS_IN_A_TURN) {
        event_timer_start(set->turn, 0);
    } else if (set->running->len == 0) {
        routed_reply_finish(set->reply, set->split->stop);
        set->done(set->data);
    }
}

static void on_watch(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    ChildSet *set = data;

    for (guint i = 0; i < set->running->len; i++) {
        RunningChild *running = running_at(set, i);
        int64_t progress = child_request_progress(running->child);
        running->is_stalled = progress == running->progress;
        running->progress = progress;
    }
    event_timer_start(set->watch, STALL_TIME);
    event_timer_start(set->turn, 0);
}

ChildSet *child_set_start(Request *parent, const Split *split, Callback *done, void *data)
{
    struct event_base *loop = split->admission->service->loop;
    ChildSet *set = g_new(ChildSet, 1);

    *set = (ChildSet){ parent,
                       split,
                       done,
                       data,
                       evtimer_new(loop, on_turn, set),
                       evtimer_new(loop, on_watch, set),
                       routed_reply_new(parent),
                       .running = g_array_new(false, false, sizeof(RunningChild)) };
    event_timer_start(set->watch, STALL_TIME);
    event_timer_start(set->turn, 0);
    return set;
}

void child_set_cancel(ChildSet *set)
{
    for (guint i = 0; i < set->running->len; i++)
        child_request_cancel(running_at(set, i)->child);
    event_timer_start(set->turn, 0);
}

void child_set_free(ChildSet *set)
{
    g_array_unref(set->running);
    routed_reply_free(set->reply);
    event_free(set->watch);
    event_free(set->turn);
    g_free(set);
}
