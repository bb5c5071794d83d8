#include "src/queue/backlog.h"

#include <inttypes.h>

#include "src/core/event_timer.h"
#include "src/queue/delivery.h"
#include "src/record/body_source.h"
#include "src/service/dispatch.h"

static const GTimeSpan FIRST_REST = 20 * G_TIME_SPAN_MILLISECOND;

/* An empty backlog stays this long, since its next delivery then need not ask the ledger. */
static const GTimeSpan LINGER = 10 * G_TIME_SPAN_SECOND;

typedef enum {
    BACKLOG_IDLE,
    BACKLOG_RESTING, /* until its timer, after a delivery that failed */
    BACKLOG_DELIVERING,
} BacklogState;

/* The deliveries to one database server, which may take half of the connections to it. */
typedef struct {
    char *name;
    int64_t running;
    GQueue waiting; /* of Backlog */
} ServerTurns;

struct Backlog {
    SpanSource no_body; /* first, so that a delivery's request leads to its backlog */
    Queue *queue;
    BacklogStatus status;
    int64_t arriving;
    int64_t arriving_bytes;
    const PoolConfig *pool; /* what its name last led to; NULL if to nothing, or not yet known */
    gint64 moved_at;        /* by the monotonic clock; or 0 */
    bool is_removed;        /* the store has been told, and its entries have not changed since */

    BacklogState state;
    struct event *timer;
    GTimeSpan rest;
    Delivery *delivery;

    /* Of the delivery that is running. */
    Request *request;
    ServerTurns *turns;
    GList turn_link;
    DeliveryReport report;
    GTimeSpan duration;
};

static void backlog_free(void *data)
{
    Backlog *backlog = data;

    event_free(backlog->timer);
    pool_config_unref(backlog->pool);
    g_clear_pointer(&backlog->delivery, delivery_free);
    fault_free((Fault *)backlog->status.fault);
    g_free((char *)backlog->status.tenant);
    g_free(backlog);
}

GHashTable *backlogs_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, backlog_free);
}

const BacklogStatus *backlog_status(const Backlog *backlog)
{
    return &backlog->status;
}

static void note_move(const Backlog *backlog, const char *from, const char *to)
{
    store_note_move(backlog->queue->store, backlog->status.tenant, from, to);
    /* Any use of the store saves it, and there may be no other for long. */
    event_timer_start(backlog->queue->tidy_timer, 0);
}

static void note_removal(Backlog *backlog)
{
    if (!backlog->is_removed)
        note_move(backlog, NULL, NO_PLACE);
    backlog->is_removed = true;
}

static void follow_tenant(Backlog *backlog)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Tenant) tenant = queue_find_tenant(backlog->queue, backlog->status.tenant, &fault);
    if (!tenant && fault->code != FAULT_UNKNOWN_DATABASE)
        return;

    const PoolConfig *before = backlog->pool;
    const PoolConfig *now = backlog->pool = tenant ? pool_config_ref(tenant_config(tenant)) : NULL;
    if (!now) {
        note_removal(backlog);
    } else if (before && !g_str_equal(before->place, now->place)) {
        note_move(backlog, before->place, queue_next_place(before, now));
        backlog->moved_at = g_get_monotonic_time();
    }
    pool_config_unref(before);
}

void backlogs_follow_tenants(void *queue)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, ((Queue *)queue)->backlogs);
    for (void *backlog; g_hash_table_iter_next(&each, NULL, &backlog);)
        follow_tenant(backlog);
}

/* Without a directory, a pattern's tenant is removed by dropping its database or its schema. */
static bool shows_removal(const PoolConfig *pool, const Fault *fault)
{
    return fault->code == FAULT_UNKNOWN_DATABASE && pool &&
           pool_config_learns_tenant_by_login(pool);
}

static Backlog *backlog_of(const Request *request)
{
    return (Backlog *)request_admission(request)->spec.source;
}

static CheckoutNext work_delivery(Connection *connection, SchemaCache *cache, Request *request,
                                  Fault **fault G_GNUC_UNUSED)
{
    Backlog *backlog = backlog_of(request);
    WriteRequest *base = request_write(request);
    gint64 start = g_get_monotonic_time();

    backlog->report =
        delivery_step(backlog->delivery, connection, cache, request_admission(request), base);
    backlog->duration = g_get_monotonic_time() - start;
    base->result.counts = backlog->report.records;
    return CHECKOUT_RELEASE;
}

static int64_t most_deliveries_to_a_server(const Service *service)
{
    enum {
        MOST = 32
    };
    uint64_t budget = MIN((uint64_t)config_server(service->config)->max_connections_per_host,
                          (uint64_t)tenant_manager_limits(service->tenant_manager).max_connections);
    return (int64_t)CLAMP(budget / 2, 1, MOST);
}

static bool withdraw_from_turns(Request *request)
{
    Backlog *backlog = backlog_of(request);

    g_queue_unlink(&backlog->turns->waiting, &backlog->turn_link);
    backlog->turns = NULL;
    return true;
}

static ServerTurns *turns_at(Queue *queue, const char *server)
{
    ServerTurns *turns = g_hash_table_lookup(queue->servers, server);

    if (!turns) {
        turns = g_new(ServerTurns, 1);
        *turns = (ServerTurns){ g_strdup(server) };
        g_hash_table_insert(queue->servers, turns->name, turns);
    }
    return turns;
}

static void run_delivery(Request *request)
{
    Backlog *backlog = backlog_of(request);
    Queue *queue = backlog->queue;
    const Admission *admission = request_admission(request);

    if (pool_is_paused(tenant_pool(admission->tenant))) {
        request_finish(request, fault_new(FAULT_UNAVAILABLE, "the pool is paused"));
        return;
    }
    ServerTurns *turns = turns_at(queue, admission->pool->server ? admission->pool->server : "");
    backlog->turns = turns;
    request_write(request)->queued_since = backlog->status.figures.oldest;
    if (turns->running < most_deliveries_to_a_server(queue->service)) {
        turns->running++;
        dispatch_request(request);
    } else {
        g_queue_push_tail_link(&turns->waiting, &backlog->turn_link);
        request_wait(request, withdraw_from_turns, NULL);
    }
}

static void end_turn(Backlog *backlog)
{
    ServerTurns *turns = g_steal_pointer(&backlog->turns);
    Queue *queue = backlog->queue;

    if (!turns)
        return;
    while (queue->service->phase != PHASE_SERVING && turns->waiting.length > 0)
        request_cancel(((Backlog *)g_queue_peek_head(&turns->waiting))->request);
    if (turns->waiting.length > 0)
        dispatch_request(((Backlog *)g_queue_pop_head_link(&turns->waiting)->data)->request);
    else if (--turns->running == 0)
        g_hash_table_remove(queue->servers, turns->name);
}

static void set_fault(Backlog *backlog, Fault *taken, bool is_held)
{
    BacklogStatus *status = &backlog->status;
    bool is_news = taken && (!status->fault || status->is_held != is_held);

    if (is_news && backlog->queue->service->phase == PHASE_SERVING) {
        LogEntry entry = log_entry(LOG_LEVEL_WARNING, is_held ? "queued requests are held"
                                                              : "queued requests have to wait");
        log_add_text(&entry, "database", status->tenant);
        log_add_fault(&entry, taken);
        log_write(&entry);
    }
    fault_free((Fault *)status->fault);
    status->fault = taken;
    status->is_held = is_held;
}

/* With many tenants each tries less often, so that an outage does not keep the loop busy. */
static void rest(Backlog *backlog)
{
    GTimeSpan longest =
        G_TIME_SPAN_SECOND + g_hash_table_size(backlog->queue->backlogs) * G_TIME_SPAN_MILLISECOND;

    backlog->rest = CLAMP(backlog->rest * 2, FIRST_REST, longest);
    backlog->state = BACKLOG_RESTING;
    /* A large request that is refused each time must not keep the database busy either. */
    event_timer_start(backlog->timer,
                      backlog->rest + (backlog->status.is_held ? backlog->duration * 4 : 0));
}

static void wake(Backlog *backlog)
{
    if (backlog->state == BACKLOG_IDLE)
        event_timer_start(backlog->timer, backlog->status.figures.pending > 0 ? 0 : LINGER);
}

/* A step or an append that began before a move has the old place. That passes, so is not shown. */
static bool may_be_due_to_move(const Backlog *backlog, const Fault *fault)
{
    return fault->code == FAULT_TENANT_CHANGED && backlog->moved_at &&
           g_get_monotonic_time() - backlog->moved_at < G_TIME_SPAN_SECOND;
}

static void on_delivered(void *data, const RequestReply *reply)
{
    Backlog *backlog = data;
    Queue *queue = backlog->queue;
    DeliveryReport report = backlog->report;

    if (reply->text)
        g_string_free(reply->text, true);
    if (reply->fault && !report.fault) {
        report.fault = fault_copy(reply->fault);
        report.verdict = reply->outcome == OUTCOME_FAILURE ? DELIVERY_HELD : DELIVERY_WAITS;
    }
    if (report.fault && shows_removal(backlog->pool, report.fault))
        note_removal(backlog);
    end_turn(backlog);
    g_clear_pointer(&backlog->request, request_free);
    queue->delivered += report.delivered;
    queue->failures += report.failed;
    queue->data_losses += report.data_losses;
    backlogs_update(queue);
    if (report.delivered > 0) {
        queue->last_delivered = g_get_monotonic_time();
        queue_tidy_later(queue);
    }

    if (report.fault) {
        if (may_be_due_to_move(backlog, report.fault))
            fault_free(report.fault);
        else
            set_fault(backlog, report.fault, report.verdict == DELIVERY_HELD);
        rest(backlog);
        return;
    }
    /* A step that only narrowed a run down has not shown that the trouble is over. */
    if (report.delivered + report.failed > 0) {
        set_fault(backlog, NULL, false);
        backlog->rest = 0;
    }
    backlog->state = BACKLOG_IDLE;
    wake(backlog);
}

static void start_delivery(Backlog *backlog)
{
    static const char *const options[] = { "database.name", "max_wait", NULL };
    static const Operation operation = {
        .name = "delivery",
        .traits =
            OPERATION_USES_DATABASE | OPERATION_HAS_BODY | OPERATION_WRITES | OPERATION_IS_INTERNAL,
        .run = run_delivery,
        .work = work_delivery,
        .options = options,
    };
    static const RequestCallbacks callbacks = { on_delivered };
    RequestSpec spec = { &operation, { .trusted = true }, .source = &backlog->no_body.source };
    Request *request = request_new(backlog->queue->service, &spec, &callbacks, backlog);

    if (!backlog->delivery)
        backlog->delivery = delivery_new(backlog->queue->store, backlog->status.tenant);
    backlog->state = BACKLOG_DELIVERING;
    backlog->request = request;
    backlog->report = (DeliveryReport){ 0 };
    backlog->duration = 0;
    request_set_option(request, span_of("database.name"), span_of(backlog->status.tenant));
    /* Short, since a stop waits for it. */
    request_set_option(request, span_of("max_wait"), span_of("3s"));
    if (request_admit(request))
        request_submit(request);
}

static int64_t oldest_of(const Backlog *backlog)
{
    if (backlog && backlog->status.figures.pending > 0)
        return MAX(backlog->status.figures.oldest, 1);
    return backlog && backlog->arriving > 0 ? g_get_real_time() : 0;
}

/* A tenant that was renamed may have entries under its former name, which is now an alias. */
static int64_t oldest_under_aliases(const Queue *queue, const char *tenant)
{
    g_auto(GStrv) aliases = config_aliases(queue->service->config, tenant);
    int64_t oldest = 0;

    for (char **alias = aliases; *alias && !oldest; alias++)
        oldest = oldest_of(g_hash_table_lookup(queue->backlogs, *alias));
    return oldest;
}

int64_t backlogs_oldest(const Queue *queue, const char *tenant)
{
    if (g_hash_table_size(queue->backlogs) == 0)
        return 0;
    int64_t oldest = oldest_under_aliases(queue, tenant);
    return oldest ? oldest : oldest_of(g_hash_table_lookup(queue->backlogs, tenant));
}

static void on_timer(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Backlog *backlog = data;
    Queue *queue = backlog->queue;
    const QueueFigures *figures = &backlog->status.figures;

    backlog->state = BACKLOG_IDLE;
    if (figures->pending == 0) {
        set_fault(backlog, NULL, false);
        if (figures->failed + figures->with_rejects + backlog->arriving == 0)
            g_hash_table_remove(queue->backlogs, backlog->status.tenant);
    } else if (oldest_under_aliases(queue, backlog->status.tenant)) {
        rest(backlog);
    } else if (queue->service->phase == PHASE_SERVING) {
        start_delivery(backlog);
    }
}

static Backlog *backlog_for(Queue *queue, const char *tenant)
{
    Backlog *backlog = g_hash_table_lookup(queue->backlogs, tenant);
    if (backlog)
        return backlog;

    backlog = g_new(Backlog, 1);
    *backlog = (Backlog){
        .no_body = span_source_of(span_of("")),
        .queue = queue,
        .status.tenant = g_strdup(tenant),
        .timer = evtimer_new(queue->service->loop, on_timer, backlog),
        .turn_link.data = backlog,
    };
    g_hash_table_insert(queue->backlogs, (char *)backlog->status.tenant, backlog);
    follow_tenant(backlog);
    return backlog;
}

void backlogs_update(Queue *queue)
{
    QueueFigures figures;

    for (char *tenant; store_next_figures(queue->store, &tenant, &figures); g_free(tenant)) {
        Backlog *backlog = backlog_for(queue, tenant);
        queue->bytes += figures.bytes - backlog->status.figures.bytes;
        backlog->status.figures = figures;
        backlog->is_removed = false;
        wake(backlog);
    }
}

void backlog_hurry(Queue *queue, const char *tenant)
{
    Backlog *backlog = g_hash_table_lookup(queue->backlogs, tenant);

    if (backlog)
        backlog->is_removed = false;
    if (backlog && backlog->state == BACKLOG_RESTING)
        event_timer_start(backlog->timer, 0);
}

static bool check_room(const Queue *queue, const Backlog *backlog, int64_t bytes, Fault **fault)
{
    int64_t limit = config_server(queue->service->config)->max_queue;
    int64_t share = limit / 4 * 3;
    int64_t own = backlog ? backlog->status.figures.bytes + backlog->arriving_bytes : 0;

    if (limit == NO_LIMIT || (own + bytes <= share && queue->bytes + bytes <= limit))
        return true;
    if (bytes > share) {
        fault_set(fault, FAULT_TOO_LARGE,
                  "the body is larger than a database's share of max_queue, %" PRId64 " bytes",
                  share);
        return fault_hint(fault, "send it in parts, or raise the limit");
    }
    if (own + bytes > share)
        fault_set(fault, FAULT_QUEUE_FULL,
                  "the database has used its share of the queue, %" PRId64 " bytes", share);
    else
        fault_set(fault, FAULT_QUEUE_FULL, "the queue is full, at %" PRId64 " bytes", limit);
    return fault_hint(fault, "penstock queue shows what waits; or raise max_queue");
}

Backlog *backlog_begin_arrival(Queue *queue, const char *tenant, int64_t bytes, Fault **fault)
{
    if (!check_room(queue, g_hash_table_lookup(queue->backlogs, tenant), bytes, fault))
        return NULL;
    Backlog *backlog = backlog_for(queue, tenant);
    backlog->arriving++;
    backlog->arriving_bytes += bytes;
    queue->bytes += bytes;
    return backlog;
}

void backlog_end_arrival(Backlog *backlog, int64_t bytes)
{
    backlog->arriving_bytes -= bytes;
    backlog->queue->bytes -= bytes;
    if (--backlog->arriving == 0)
        wake(backlog);
}
