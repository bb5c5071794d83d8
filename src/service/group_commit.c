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

struct GroupCommit {
    struct event_base *loop;
    GHashTable *queues; /* by their models */
};

typedef struct CommitGroup CommitGroup;

/*
 * Whoever queues in the pool does so in its own name, so that max_wait, max_waiters and the order
 * of arrival mean what they always do. The first to get a connection takes the others along.
 */
typedef struct {
    GroupCommit *group_commit;
    Request *model;      /* a reference to its first request, for the tenant and options */
    GQueue borrowing;    /* requests that have asked the pool */
    GQueue held;         /* requests that wait for the latest group, or for those borrowing */
    CommitGroup *latest; /* NULL once that is done */
    guint group_count;
    bool unfit;
    struct event *timer; /* ends the holding, or the memory of being unfit */
} CommitQueue;

/* Its requests share the checkout of the first. */
struct CommitGroup {
    CommitQueue *queue;
    MergeResult result;
    guint count;
    Request *requests[];
};

static guint hash_request(const void *key)
{
    const Request *request = key;
    return g_direct_hash(request->tenant) ^ g_str_hash(request->write.options.table);
}

static gboolean requests_can_share_commit(const void *a, const void *b)
{
    const Request *one = a;
    const Request *other = b;
    return one == other ||
           (one->tenant == other->tenant &&
            options_equal(write_options, &one->write.options, &other->write.options));
}

static void queue_free(void *data)
{
    CommitQueue *queue = data;
    event_free(queue->timer);
    request_unref(queue->model);
    g_free(queue);
}

GroupCommit *group_commit_new(struct event_base *loop)
{
    GroupCommit *group_commit = g_new(GroupCommit, 1);
    *group_commit =
        (GroupCommit){ loop, g_hash_table_new_full(hash_request, requests_can_share_commit, NULL,
                                                   queue_free) };
    return group_commit;
}

void group_commit_free(GroupCommit *group_commit)
{
    g_hash_table_unref(group_commit->queues);
    g_free(group_commit);
}

static void queue_borrow(CommitQueue *queue, Request *request);
static void end_group(CommitGroup *group, const Fault *fault);

/* Follows every change: someone must be on the way to a connection for those who are held. */
static void queue_advance(CommitQueue *queue)
{
    if (queue->latest || queue->borrowing.length > 0)
        return;
    if (queue->held.length > 0)
        queue_borrow(queue, g_queue_pop_head_link(&queue->held)->data);
    else if (queue->group_count == 0 && !queue->unfit)
        g_hash_table_remove(queue->group_commit->queues, queue->model);
}

static void on_timer(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    CommitQueue *queue = data;
    queue->unfit = false;
    while (queue->held.length > 0)
        queue_borrow(queue, g_queue_pop_head_link(&queue->held)->data);
    queue_advance(queue);
}

static Request *queue_take(CommitQueue *queue)
{
    if (queue->borrowing.length == 0)
        return g_queue_pop_head_link(&queue->held)->data;
    Request *request = g_queue_pop_head_link(&queue->borrowing)->data;
    checkout_cancel(request->checkout);
    return request;
}

/* The write goes on for as long as any member wants it. */
static bool withdraw_from_group(Request *request)
{
    CommitGroup *group = request->runner;
    for (guint i = 0; i < group->count; i++) {
        if (!group->requests[i]->write.cancelled)
            return false;
    }
    if (borrow_withdraw(group->requests[0])) {
        g_autoptr(Fault) fault = request_cancellation(request);
        end_group(group, fault);
    }
    return false;
}

static void start_group(void *data)
{
    Request *first = data;
    CommitQueue *queue = first->runner;
    g_queue_unlink(&queue->borrowing, &first->place);

    guint count =
        queue->unfit ? 1 : MIN(1 + queue->borrowing.length + queue->held.length, LARGEST_GROUP);
    CommitGroup *group = g_malloc(sizeof *group + count * sizeof *group->requests);
    *group = (CommitGroup){ queue, MERGE_ANSWERED, count };
    gint64 now = g_get_monotonic_time();
    for (guint i = 0; i < count; i++) {
        Request *request = group->requests[i] = i == 0 ? first : queue_take(queue);
        request->runner = group;
        request->withdraw = withdraw_from_group;
        request->started = now;
    }
    queue->latest = group;
    queue->group_count++;
    if (queue->held.length == 0 && !queue->unfit)
        event_del(queue->timer);
}

static CheckoutNext write_group(Connection *connection, SchemaCache *cache, void *data)
{
    Request *first = data;
    CommitGroup *group = first->runner;
    if (group->count == 1)
        return borrow_work(connection, cache, first);

    WriteRequest *requests[LARGEST_GROUP];
    for (guint i = 0; i < group->count; i++)
        requests[i] = &group->requests[i]->write;
    group->result = write_merged(connection, cache, requests, group->count);
    return CHECKOUT_RELEASE;
}

static void finish_or_run_alone(const CommitGroup *group, Request *request, const Fault *fault)
{
    bool goes_alone =
        !fault && group->count > 1 && (group->result != MERGE_ANSWERED || request->write.may_rerun);
    if (!goes_alone)
        borrow_done(request, fault);
    else if (request->write.cancelled)
        request_fail(request, request_cancellation(request));
    else
        borrow_and_run(request, request->work);
}

static void queue_mark_unfit(CommitQueue *queue)
{
    while (queue->held.length > 0) {
        Request *request = g_queue_pop_head_link(&queue->held)->data;
        borrow_and_run(request, request->work);
    }
    queue->unfit = true;
    event_timer_start(queue->timer, UNFIT_FOR);
}

static void end_group(CommitGroup *group, const Fault *fault)
{
    CommitQueue *queue = group->queue;
    if (group->count > 1 && !fault)
        metrics_count_merge(queue->model->service->metrics, group->result, group->count);
    if (queue->latest == group)
        queue->latest = NULL;
    queue->group_count--;
    if (group->result == MERGE_UNFIT)
        queue_mark_unfit(queue);
    queue_advance(queue);

    for (guint i = 0; i < group->count; i++)
        finish_or_run_alone(group, group->requests[i], fault);
    g_free(group);
}

static void on_done(void *data, const Fault *fault)
{
    Request *request = data;
    if (request->started) {
        end_group(request->runner, fault);
        return;
    }
    CommitQueue *queue = request->runner;
    g_queue_unlink(&queue->borrowing, &request->place);
    queue_advance(queue);
    borrow_done(request, fault);
}

static bool withdraw_from_queue(Request *request)
{
    CommitQueue *queue = request->runner;
    if (request->checkout)
        checkout_cancel(request->checkout);
    g_queue_unlink(request->checkout ? &queue->borrowing : &queue->held, &request->place);
    queue_advance(queue);
    return true;
}

static void queue_borrow(CommitQueue *queue, Request *request)
{
    static const CheckoutTask task = { start_group, write_group, on_done };

    g_queue_push_tail_link(&queue->borrowing, &request->place);
    borrow_for(request, &task);
    request->withdraw = withdraw_from_queue;
}

static CommitQueue *queue_for(GroupCommit *group_commit, Request *request)
{
    CommitQueue *queue = g_hash_table_lookup(group_commit->queues, request);
    if (!queue) {
        queue = g_new(CommitQueue, 1);
        *queue = (CommitQueue){ group_commit, request_ref(request),
                                .timer = evtimer_new(group_commit->loop, on_timer, queue) };
        g_hash_table_insert(group_commit->queues, request, queue);
    }
    return queue;
}

void group_commit_run(GroupCommit *group_commit, Request *request, RequestWork *alone)
{
    CommitQueue *queue = queue_for(group_commit, request);
    if (queue->unfit) {
        borrow_and_run(request, alone);
        return;
    }
    request->work = alone;
    request->runner = queue;
    request->place.data = request;

    bool moving = queue->latest ||
                  (queue->borrowing.length > 0 && tenant_stats(request->tenant).waiting == 0);
    if (!moving || request->options.max_wait == 0) {
        queue_borrow(queue, request);
        return;
    }
    request->withdraw = withdraw_from_queue;
    g_queue_push_tail_link(&queue->held, &request->place);
    if (!evtimer_pending(queue->timer, NULL))
        event_timer_start(queue->timer, LONGEST_HOLD);
}
