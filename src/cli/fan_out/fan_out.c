#include "src/cli/fan_out/fan_out.h"

#include "src/cli/fan_out/database_list.h"
#include "src/cli/fan_out/tally.h"
#include "src/cli/output/progress.h"
#include "src/core/thread_pool.h"

enum {
    MOST_JOBS = 256,
    /* Results that may wait for an earlier name's. Each can hold a temporary file. */
    MOST_HELD = 128,
};

static const GTimeSpan PROGRESS_INTERVAL = 100 * G_TIME_SPAN_MILLISECOND;

typedef struct {
    int64_t jobs;
} FanOutFlags;

const Option fan_out_flags[] = {
    { "jobs", OPTION_INTEGER, offsetof(FanOutFlags, jobs), "8",
      "databases to work on at once, where DB is a list or pattern", .minimum = 1 },
    { NULL },
};

/* One database's request. It belongs to its thread until that has put it in `finished`. */
typedef struct {
    const char *database;
    SessionRequest *request;
    Spool *rows; /* or NULL */
    Reply *reply;
    Future *future;
    GAsyncQueue *finished;
    bool is_back; /* it has been taken from there */
} DatabaseRun;

typedef struct {
    const FanOutTask *task;
    const char *const *names; /* of those that are yet to begin */
    guint jobs;
    guint running;
    GQueue untaken; /* of DatabaseRun, in order of name */
    GAsyncQueue *finished;
    Tally *tally;
} FanOut;

bool fan_out_applies(const char *operand)
{
    return !strchr(operand, ':') && strpbrk(operand, ",*");
}

SessionRequest *fan_out_request_for(const SessionRequest *request, const char *database)
{
    SessionRequest *copy =
        session_request_new(request->session, request->operation, request->subject);

    option_values_add_all(copy->options, request->options);
    option_values_set(copy->options, "database.name", database);
    copy->body = request->body;
    copy->statement_is_json = request->statement_is_json;
    copy->idempotency_key = request->idempotency_key;
    copy->retry_for = request->retry_for;
    return copy;
}

static void send_request(void *data)
{
    DatabaseRun *run = data;

    run->reply = session_send(run->request);
    g_async_queue_push(run->finished, run);
}

static void begin_next(FanOut *fan_out)
{
    DatabaseRun *run = g_new(DatabaseRun, 1);
    g_autoptr(Fault) fault = NULL;

    *run = (DatabaseRun){ *fan_out->names++, .finished = fan_out->finished };
    run->request = fan_out_request_for(fan_out->task->request, run->database);
    if (run->request->operation == OPERATION_QUERY) {
        run->rows = spool_new(&unlimited_spool_space);
        run->request->receiver = rows_into_spool(run->rows);
    }
    g_queue_push_tail(&fan_out->untaken, run);
    fan_out->running++;
    run->future = thread_pool_start(send_request, run, &fault);
    if (!run->future) {
        run->reply = reply_from_outcome(OUTCOME_RETRY, fault);
        g_async_queue_push(run->finished, run);
    }
}

static bool is_stopped(const FanOut *fan_out)
{
    return fan_out->task->is_stopped && *fan_out->task->is_stopped;
}

static bool may_begin_next(const FanOut *fan_out)
{
    return *fan_out->names && !is_stopped(fan_out) && fan_out->running < fan_out->jobs &&
           fan_out->untaken.length < fan_out->jobs + MOST_HELD;
}

static void report(const FanOut *fan_out, const DatabaseRun *run)
{
    const FanOutTask *task = fan_out->task;
    FanOutResult result = { run->database, run->reply, run->rows };
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Reply) failure = NULL;

    clear_status_line();
    if (!reply_fault(run->reply) && !task->take(task->context, &result, &fault))
        failure = reply_from_outcome(OUTCOME_FAILURE, fault);
    tally_add(fan_out->tally, run->database, failure ? failure : run->reply);
}

static void take(FanOut *fan_out, DatabaseRun *run)
{
    if (!is_stopped(fan_out))
        report(fan_out, run);
    g_queue_remove(&fan_out->untaken, run);
    reply_free(run->reply);
    g_clear_pointer(&run->rows, spool_free);
    session_request_free(run->request);
    g_free(run);
}

static bool writes(const SessionRequest *request)
{
    return operations[request->operation].traits & OPERATION_WRITES;
}

/* A write is reported at once, so that a database that hangs keeps no other from its turn. */
static void finish(FanOut *fan_out, DatabaseRun *run)
{
    future_join(g_steal_pointer(&run->future));
    fan_out->running--;
    if (writes(run->request)) {
        take(fan_out, run);
        return;
    }
    run->is_back = true;
    while ((run = g_queue_peek_head(&fan_out->untaken)) && run->is_back)
        take(fan_out, run);
}

static void run_all(FanOut *fan_out)
{
    do {
        while (may_begin_next(fan_out))
            begin_next(fan_out);
        DatabaseRun *run = g_async_queue_timeout_pop(fan_out->finished, PROGRESS_INTERVAL);
        if (run)
            finish(fan_out, run);
        tally_show_progress(fan_out->tally);
    } while (fan_out->running > 0 || may_begin_next(fan_out));
    terminal_observer.progress(NULL);
}

ExitStatus fan_out_run(const Arguments *arguments, const FanOutTask *task)
{
    FanOutFlags flags;
    arguments_fill(arguments, fan_out_flags, &flags);
    if (flags.jobs > MOST_JOBS)
        return command_usage_error("--jobs can be at most %d", MOST_JOBS);
    if (arguments_value(arguments, "transaction"))
        return command_usage_error("a --transaction is of one database, not of a list or pattern");

    g_autoptr(Fault) fault = NULL;
    g_auto(GStrv) names =
        database_list_resolve(task->request, arguments_operand(arguments, 0), &fault);
    if (!names)
        return command_fail(
            fault_blame(fault) == BLAME_CIRCUMSTANCE ? STATUS_RETRY : STATUS_FAILURE, fault);

    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    g_autoptr(Tally) tally = tally_new(g_strv_length(names), task->prints_replies);
    FanOut fan_out = { task, (const char *const *)names, (guint)flags.jobs, .finished = finished,
                       .tally = tally };
    run_all(&fan_out);
    if (is_stopped(&fan_out))
        return STATUS_FAILURE;
    if (writes(task->request))
        return tally_finish_writing(tally, task->request->idempotency_key != NULL);
    return tally_finish_reading(tally);
}
