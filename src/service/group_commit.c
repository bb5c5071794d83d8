#include "src/service/group_commit.h"

#include "src/core/event_timer.h"
#include "src/service/dispatch.h"
#include "src/service/metrics.h"

enum {
    LARGEST_GROUP = 512
};

/* How long a request stays behind a write that has stalled, before it tries another connection. */
static const GTimeSpan LONGEST_HOLD = 20 * G_TIME_SPAN_MILLISECOND;

/* How long requests run alone after their table proved unfit for group writes. */
static const GTimeSpan UNFIT_FOR = 5 * G_TIME_SPAN_SECOND;

typedef struct CommitGroup CommitGroup;

/*
 * Each member that asks the pool does so for itself, so that max_wait, max_waiters and the order
 * of arrival mean what they always do. The first to get a connection takes the others along.
 */
typedef struct {
    Service *service;
    Request *model;      /* its key: a reference to its first request, for the tenant and options */
    GQueue in_pool;      /* members that have asked the pool */
    GQueue held;         /* members that wait for the latest group, or for those in the pool */
    CommitGroup *latest; /* NULL once that is done */
    guint group_count;
    bool unfit;          /* the table cannot take group writes */
    struct event *timer; /* ends the holding, or clears `unfit` */
} CommitQueue;

/* A request, for as long as it is in a queue or a group. */
typedef struct {
    Request *request;
    CommitQueue *queue;
    GList link;
    Checkout *checkout; /* once it has asked the pool */
    CommitGroup *group; /* once it has a connection */
    bool has_result;    /* from the group's write */
} CommitMember;

/* Its members share the checkout of the first. */
struct CommitGroup {
    CommitQueue *queue;
    GroupWriteResult result;
    bool is_interrupted; /* for one member's sake, so the others are to run again */
    guint merged;        /* how many members have their result from it */
    guint count;
    CommitMember *members[];
};

static const WriteOptions *options_of(const void *request)
{
    return &request_write((Request *)request)->options;
}

static guint hash_request(const void *request)
{
    return g_direct_hash(request_admission(request)->tenant) ^
           g_str_hash(options_of(request)->table);
}

/* By the tenant's settings, since only the first member's are checked against the connection's. */
static gboolean requests_can_share_commit(const void *one, const void *other)
{
    return one == other || (request_admission(one)->pool == request_admission(other)->pool &&
                            options_equal(write_options, options_of(one), options_of(other)));
}

static void queue_free(void *data)
{
    CommitQueue *queue = data;
    event_free(queue->timer);
    request_unref(queue->model);
    g_free(queue);
}

GHashTable *group_commit_queues_new(void)
{
    return g_hash_table_new_full(hash_request, requests_can_share_commit, NULL, queue_free);
}

/* Frees the member, and returns its request. */
static Request *member_leave(CommitMember *member)
{
    Request *request = member->request;
    g_free(member);
    return request;
}

static CommitMember *pop_held(CommitQueue *queue)
{
    return g_queue_pop_head_link(&queue->held)->data;
}

static void ask_pool(CommitMember *member);

/* Follows every change: if members are held, one must be on the way to a connection. */
static void queue_advance(CommitQueue *queue)
{
    if (queue->latest || queue->in_pool.length > 0)
        return;
    if (queue->held.length > 0)
        ask_pool(pop_held(queue));
    else if (queue->group_count == 0 && !queue->unfit)
        g_hash_table_remove(queue->service->commit_queues, queue->model);
}

static void on_timer(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    CommitQueue *queue = data;
    queue->unfit = false;
    while (queue->held.length > 0)
        ask_pool(pop_held(queue));
    queue_advance(queue);
}

static CommitMember *queue_take(CommitQueue *queue)
{
    if (queue->in_pool.length == 0)
        return pop_held(queue);
    CommitMember *member = g_queue_pop_head_link(&queue->in_pool)->data;
    checkout_cancel(member->checkout);
    return member;
}

static void start_group(void *data)
{
    CommitMember *first = data;
    CommitQueue *queue = first->queue;
    g_queue_unlink(&queue->in_pool, &first->link);

    guint count =
        queue->unfit ? 1 : MIN(1 + queue->in_pool.length + queue->held.length, LARGEST_GROUP);
    CommitGroup *group = g_malloc(sizeof *group + count * sizeof *group->members);
    *group = (CommitGroup){ queue, GROUP_WRITE_DONE, .count = count };
    for (guint i = 0; i < count; i++) {
        CommitMember *member = group->members[i] = i == 0 ? first : queue_take(queue);
        member->group = group;
        request_start(member->request);
    }
    queue->latest = group;
    queue->group_count++;
    if (queue->held.length == 0 && !queue->unfit)
        event_del(queue->timer);
}

static CheckoutNext write_group(Connection *connection, SchemaCache *cache, void *data)
{
    const CommitMember *first = data;
    CommitGroup *group = first->group;
    if (group->count == 1)
        return dispatch_work(connection, cache, first->request);

    WriteRequest *requests[LARGEST_GROUP];
    for (guint i = 0; i < group->count; i++)
        requests[i] = request_write(group->members[i]->request);
    size_t count = group->count;
    group->result = group_write_run(connection, cache, requests, &count);
    for (guint i = 0; group->result == GROUP_WRITE_DONE && group->merged < count; i++) {
        CommitMember *member = group->members[i];
        member->has_result = request_write(member->request) == requests[group->merged];
        group->merged += member->has_result;
    }
    return CHECKOUT_RELEASE;
}

static void finish_or_run_alone(CommitMember *member, const Fault *fault)
{
    const WriteRequest *write = request_write(member->request);
    bool goes_alone = (!fault || member->group->is_interrupted) && member->group->count > 1 &&
                      (!member->has_result || write->may_rerun);
    Request *request = member_leave(member);
    if (!goes_alone)
        dispatch_done(request, fault);
    else if (write->cancelled)
        request_finish(request, request_cancellation(request));
    else
        dispatch_request(request);
}

static void queue_mark_unfit(CommitQueue *queue)
{
    while (queue->held.length > 0)
        dispatch_request(member_leave(pop_held(queue)));
    queue->unfit = true;
    event_timer_start(queue->timer, UNFIT_FOR);
}

static void end_group(CommitGroup *group, const Fault *fault)
{
    CommitQueue *queue = group->queue;
    if (group->count > 1 && !fault)
        metrics_count_group_write(queue->service->metrics, group->result, group->merged);
    if (queue->latest == group)
        queue->latest = NULL;
    queue->group_count--;
    if (group->result == GROUP_WRITE_UNFIT)
        queue_mark_unfit(queue);
    queue_advance(queue);

    for (guint i = 0; i < group->count; i++)
        finish_or_run_alone(group->members[i], fault);
    g_free(group);
}

static Request *leave_queue(CommitMember *member)
{
    CommitQueue *queue = member->queue;
    g_queue_unlink(member->checkout ? &queue->in_pool : &queue->held, &member->link);
    queue_advance(queue);
    return member_leave(member);
}

static void on_done(void *data, const Fault *fault)
{
    CommitMember *member = data;
    if (member->group)
        end_group(member->group, fault);
    else
        dispatch_done(leave_queue(member), fault);
}

static void ask_pool(CommitMember *member)
{
    static const CheckoutTask task = { start_group, write_group, on_done };

    g_queue_push_tail_link(&member->queue->in_pool, &member->link);
    member->checkout = dispatch_checkout(member->request, &task, member);
}

/*
 * Only where there is one writer does a group wait long for a lock. Elsewhere it soon breaks up by
 * itself, and an interruption could leave the outcome of the others' commit unknown.
 */
static void interrupt_lock_wait(CommitGroup *group)
{
    Checkout *checkout = group->members[0]->checkout;
    const Connection *connection = checkout_connection(checkout);

    if (connection && connection->dialect->has_one_writer) {
        group->is_interrupted = true;
        checkout_interrupt(checkout);
    }
}

static bool withdraw(Request *request)
{
    CommitMember *member = request_runner(request);
    CommitGroup *group = member->group;

    if (!group) {
        if (member->checkout)
            checkout_cancel(member->checkout);
        leave_queue(member);
        return true;
    }
    if (request_admission(request)->is_cancelled_by_operator)
        interrupt_lock_wait(group);
    /* The write goes on for as long as any member wants it. */
    for (guint i = 0; i < group->count; i++) {
        if (!request_write(group->members[i]->request)->cancelled)
            return false;
    }
    if (dispatch_abort(group->members[0]->checkout)) {
        g_autoptr(Fault) fault = request_cancellation(request);
        end_group(group, fault);
    }
    return false;
}

static CommitQueue *queue_for(Service *service, Request *request)
{
    CommitQueue *queue = g_hash_table_lookup(service->commit_queues, request);
    if (!queue) {
        queue = g_new(CommitQueue, 1);
        *queue = (CommitQueue){ service, request_ref(request),
                                .timer = evtimer_new(service->loop, on_timer, queue) };
        g_hash_table_insert(service->commit_queues, request, queue);
    }
    return queue;
}

void group_commit_run(Request *request)
{
    const Admission *admission = request_admission(request);
    CommitQueue *queue = queue_for(admission->service, request);
    if (queue->unfit) {
        dispatch_request(request);
        return;
    }
    CommitMember *member = g_new(CommitMember, 1);
    *member = (CommitMember){ request, queue, .link.data = member };
    request_wait(request, withdraw, member);

    bool moving = queue->latest || (queue->in_pool.length > 0 &&
                                    pool_stats(tenant_pool(admission->tenant)).waiting == 0);
    if (!moving || admission->options.max_wait == 0) {
        ask_pool(member);
        return;
    }
    g_queue_push_tail_link(&queue->held, &member->link);
    if (!evtimer_pending(queue->timer, NULL))
        event_timer_start(queue->timer, LONGEST_HOLD);
}
