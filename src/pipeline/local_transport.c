/*
 * The service may be used only on its own thread. So an attempt is a series of steps, each of which
 * runs there while the sender waits for it.
 */
#include "src/pipeline/local_transport.h"

#include <semaphore.h>

#include "src/pipeline/deferred_signals.h"
#include "src/pipeline/transport.h"
#include "src/service/reply_body.h"
#include "src/service/request.h"

typedef struct {
    Service *service; /* NULL once a signal has stopped it */
    Future *thread;
    bool is_hive;
    bool defers_signals; /* until it stops */
} LocalService;

typedef struct LocalCall LocalCall;
typedef void LocalStep(LocalCall *call);

struct LocalCall {
    Service *service;
    Attempt *attempt;
    LocalStep *step;
    sem_t step_done;
    sem_t may_read; /* posted whenever there may be more of the reply */

    /* The sender reads these between steps. */
    char *buffer;
    ssize_t count;
    bool wants_body;

    /* These are for the service's thread alone. */
    Request *request;
    bool has_reply;
    ReplyBody *whole_reply; /* NULL if it comes from request_read */
};

static void on_step(void *data)
{
    LocalCall *call = data;
    call->step(call);
    sem_post(&call->step_done);
}

static void run_step(LocalCall *call, LocalStep *step)
{
    call->step = step;
    completion_queue_post(call->service->completions, on_step, call);
    TEMP_FAILURE_RETRY(sem_wait(&call->step_done));
}

static void on_wake(void *data)
{
    LocalCall *call = data;
    sem_post(&call->may_read);
}

static void on_reply(void *data, const RequestReply *reply)
{
    LocalCall *call = data;
    call->has_reply = true;
    call->whole_reply = reply->text ? reply_body_new(reply->text) : NULL;
    call->attempt->succeeded = reply->outcome == OUTCOME_SUCCESS;
    on_wake(call);
}

/*
 * The writer reads a source of records directly, so its request cannot be given up. Plain bytes are
 * spooled as the daemon would, which also keeps a file from changing under a write.
 */
static bool service_borrows_body(const SessionRequest *request)
{
    return request->body && request->body->ops->open != reader_open;
}

static void open_request(LocalCall *call)
{
    static const RequestCallbacks callbacks = { on_reply, on_wake };
    const SessionRequest *asked = call->attempt->request;
    SourceSize size = session_request_size(asked);
    RequestSpec spec = {
        .operation = &operations[asked->operation],
        .caller.trusted = true,
        .subject = asked->subject,
        .id = asked->id,
        .idempotency_key = asked->idempotency_key,
        .statement_is_json = asked->statement_is_json,
        .compression = size.compression,
        .declared_size = (uint64_t)size.bytes,
        .source = service_borrows_body(asked) ? asked->body : NULL,
    };
    if (spec.source)
        call->attempt->sent = size.bytes;
    call->request = request_new(call->service, &spec, &callbacks, call);
    GTreeNode *option = g_tree_node_first(asked->options);
    for (; option; option = g_tree_node_next(option))
        request_set_option(call->request, span_of(g_tree_node_key(option)),
                           span_of(g_tree_node_value(option)));
    call->wants_body = request_admit(call->request);
}

/* Submits the request with its last block. */
static void append_block(LocalCall *call)
{
    bool is_last = call->attempt->sent == session_request_size(call->attempt->request).bytes;
    if (!call->has_reply && call->count > 0)
        request_append_body(call->request, (Span){ call->buffer, (size_t)call->count });
    if (!call->has_reply && is_last)
        request_submit(call->request);
    call->wants_body = !call->has_reply && !is_last;
}

static void read_block(LocalCall *call)
{
    if (!call->has_reply)
        call->count = STREAM_PAUSE;
    else if (call->whole_reply)
        call->count = reply_body_read(call->whole_reply, call->buffer, TRANSPORT_BUFFER_SIZE);
    else
        call->count = request_read(call->request, call->buffer, TRANSPORT_BUFFER_SIZE);
}

static void close_request(LocalCall *call)
{
    request_free(call->request);
    g_clear_pointer(&call->whole_reply, reply_body_free);
}

static void await_reply(LocalCall *call)
{
    gint64 end = g_get_monotonic_time() + TICK_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
    struct timespec deadline = { end / G_USEC_PER_SEC, end % G_USEC_PER_SEC * 1000 };
    sem_clockwait(&call->may_read, CLOCK_MONOTONIC, &deadline);
}

static AttemptEnd send_and_receive(LocalCall *call)
{
    Attempt *attempt = call->attempt;
    while (call->wants_body) {
        call->count = attempt_read_body(attempt, call->buffer, TRANSPORT_BUFFER_SIZE);
        if (call->count < 0 || deferred_signals_are_pending())
            return ATTEMPT_GIVEN_UP;
        run_step(call, append_block);
        if (call->wants_body && !session_request_tick(attempt->request, attempt->sent))
            return ATTEMPT_GIVEN_UP;
    }
    for (;;) {
        run_step(call, read_block);
        if (call->count < 0)
            return call->count == STREAM_END ? ATTEMPT_REPLIED : ATTEMPT_BROKEN;
        if (call->count > 0 &&
            !attempt_receive(attempt, (Span){ call->buffer, (size_t)call->count }))
            return ATTEMPT_GIVEN_UP;
        /* A result that has begun to arrive is never given up. Only rows can take long. */
        bool may_take_long = call->count == STREAM_PAUSE || attempt->request->receiver.receive;
        if (may_take_long && !session_request_tick(attempt->request, attempt->sent) &&
            !service_borrows_body(attempt->request))
            return ATTEMPT_GIVEN_UP;
        if (deferred_signals_are_pending())
            return ATTEMPT_GIVEN_UP;
        if (call->count == STREAM_PAUSE)
            await_reply(call);
    }
}

static void stop_at_once(void *service)
{
    service_stop(service, 0);
}

static void stop_service(LocalService *local)
{
    if (!local->service)
        return;
    completion_queue_post(local->service->completions, stop_at_once, local->service);
    future_join(local->thread);
    g_clear_pointer(&local->service, service_free);
}

static void close_service(void *state)
{
    g_autofree LocalService *local = state;
    stop_service(local);
    if (local->defers_signals)
        deferred_signals_deliver();
}

/* Where DDL commits by itself, only a write that is cancelled, and not killed, can take it back. */
static bool may_have_ddl_to_undo(const SessionRequest *request)
{
    return option_values_get(request->options, "create_table") ||
           option_values_get(request->options, "add_columns");
}

/* A job on Hive, and a staging table on Spark, would outlive a process that is killed. */
static bool must_be_cancelled(const LocalService *local, const SessionRequest *request)
{
    return !service_borrows_body(request) && (local->is_hive || may_have_ddl_to_undo(request));
}

static AttemptEnd run_locally(void *state, Attempt *attempt)
{
    LocalService *local = state;
    if (!local->service || deferred_signals_are_pending())
        return ATTEMPT_GIVEN_UP;

    g_autofree char *buffer = g_malloc(TRANSPORT_BUFFER_SIZE);
    LocalCall call = { local->service, attempt, .buffer = buffer };
    sem_init(&call.step_done, false, 0);
    sem_init(&call.may_read, false, 0);

    bool defers_signals = must_be_cancelled(local, attempt->request);
    if (defers_signals)
        deferred_signals_start();
    run_step(&call, open_request);
    AttemptEnd end = send_and_receive(&call);
    run_step(&call, close_request);
    sem_destroy(&call.step_done);
    sem_destroy(&call.may_read);
    /* A transaction keeps its staging table between requests. */
    if (local->is_hive && attempt->request->operation == OPERATION_BEGIN && attempt->succeeded &&
        !local->defers_signals) {
        local->defers_signals = true;
        deferred_signals_start();
    }
    if (defers_signals && deferred_signals_are_pending())
        stop_service(local);
    if (defers_signals)
        deferred_signals_deliver();
    return end;
}

/* Messages name the pool, so it is called after its database. */
static char *name_pool(const Url *url)
{
    g_autofree char *base = g_path_get_basename(url->database ? url->database : "");
    g_strcanon(base, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
    bool is_valid = g_ascii_isalnum(base[0]) && strlen(base) <= LONGEST_DATABASE_NAME;
    return g_strdup(is_valid ? base : "database");
}

Session *session_open_local(const char *url, OperatorFiles files, const Observer *observer,
                            Fault **fault)
{
    static const SessionTransport transport = { run_locally, close_service };
    g_autoptr(Url) parsed = url_parse(url, fault);
    if (!parsed)
        return NULL;
    g_autofree char *database = name_pool(parsed);
    g_autoptr(Config) config = config_for_command(database, url, files, fault);
    LocalService local = { config ? service_new_local(config, fault) : NULL };
    if (!local.service)
        return NULL;

    local.is_hive = g_str_equal(parsed->driver->name, "hive");
    local.thread = thread_pool_start((Callback *)service_run, local.service, fault);
    if (local.thread)
        return session_new(&transport, g_memdup2(&local, sizeof local), database, observer);
    service_stop(local.service, 0);
    service_run(local.service);
    service_free(local.service);
    return NULL;
}
