#include "src/service/request.h"

#include "src/config/tenancy.h"
#include "src/http/reply.h"
#include "src/service/admission.h"
#include "src/service/client_transaction.h"
#include "src/service/log.h"
#include "src/service/metrics.h"
#include "src/service/request_index.h"

Request *request_ref(Request *request)
{
    request->references++;
    return request;
}

void request_unref(Request *request)
{
    if (--request->references > 0)
        return;
    if (request->answerer)
        request->answerer->free_state(request->state);
    g_clear_pointer(&request->reply_body, reply_body_free);
    write_request_clear(&request->write);
    if (request->members)
        g_string_free(request->members, true);
    g_clear_pointer(&request->arguments, g_array_unref);
    g_clear_pointer(&request->pool, pool_config_unref);
    g_clear_pointer(&request->tenant, tenant_unref);
    config_unref(request->config);
    g_string_chunk_free(request->text);
    g_free(request);
}

const char *request_client_name(const Request *request)
{
    return request->client ? request->client->name : "";
}

static TenantRelation relation_to(const void *context, const char *name)
{
    const Request *request = context;
    return tenancy_relation(request->config, request->pool, name);
}

static GStrv list_aliases(const void *context)
{
    const Request *request = context;
    return config_aliases(request->config, request->pool->name);
}

const Tenancy *request_tenancy(Request *request)
{
    const PoolConfig *pool = request->pool;
    request->tenancy = (Tenancy){
        .name = request->service->embedded ? "" : pool->name,
        .setup = pool->has_own_database ? NULL : pool->setup,
        .context = request,
        .relation_to = relation_to,
        .list_aliases = list_aliases,
    };
    return &request->tenancy;
}

GString *request_members(Request *request)
{
    if (!request->members)
        request->members = g_string_new(NULL);
    return request->members;
}

static LogLevel importance(const Request *request)
{
    const WriteResult *result = &request->write.result;
    if (result->outcome > OUTCOME_FAILURE)
        return LOG_LEVEL_WARNING;
    bool notable =
        result->fault || result->counts.rejected > 0 || request->route->needs == ALLOW_ADMIN;
    return notable ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
}

static void log_request(const Request *request, LogLevel level, gint64 now)
{
    const WriteResult *result = &request->write.result;
    LogEntry entry = log_entry(level, "request");

    log_add_text(&entry, "id", request->id);
    log_add_text(&entry, "route", request->route ? request->route->name : NULL);
    log_add_text(&entry, "client", request->client ? request->client->name : NULL);
    log_add_text(&entry, "database", request->tenant ? tenant_name(request->tenant) : NULL);
    log_add_text(&entry, "table", request->write.options.table);
    log_add_text(&entry, "outcome", outcome_name(result->outcome));
    if (request->route && request->route->traits & ROUTE_WRITES) {
        log_add_integer(&entry, "written", result->counts.written);
        log_add_integer(&entry, "skipped", result->counts.skipped);
        log_add_integer(&entry, "rejected", result->counts.rejected);
    }
    log_add_integer(&entry, "ms", (now - request->arrived) / G_TIME_SPAN_MILLISECOND);
    if (result->fault)
        log_add_fault(&entry, result->fault);
    log_write(&entry);
}

/* Once it has finished and its exchange has ended, in either order. */
static void retire_if_over(Request *request)
{
    if (!request->finished || request->exchange)
        return;
    if (request->admission.data)
        g_queue_unlink(&request->service->admitted, &request->admission);
    request_unref(request);
}

static void free_body(void *data)
{
    const Request *request = data;
    spool_free((Spool *)request->body_source.input.body);
}

static void on_body_freed(void *request)
{
    request_unref(request);
}

/* The kernel takes a while to free a large file, which neither the reply nor the loop should await.
 */
static void drop_body(Request *request)
{
    enum {
        LARGEST_FREED_AT_ONCE = 16 * 1024 * 1024
    };
    if (request->body.spool && spool_size(request->body.spool) > LARGEST_FREED_AT_ONCE &&
        request->service->phase == PHASE_SERVING) {
        request->body.spool = NULL;
        thread_pool_run(request->service->completions, free_body, on_body_freed,
                        request_ref(request));
    }
    body_buffer_clear(&request->body);
}

void request_finish(Request *request)
{
    gint64 now = g_get_monotonic_time();
    LogLevel level = importance(request);

    request->running = false;
    request->finished = true;
    drop_body(request);
    request_index_remove(request->service->index, request);
    metrics_count_request(request->service->metrics, request, now);
    if (log_wants(level))
        log_request(request, level, now);
    if (request->exchange && request->answerer)
        request->answerer->answer(request);
    else if (request->exchange && !request->answered)
        answer_with_report(request);
    retire_if_over(request);
}

void request_fail(Request *request, Fault *taken)
{
    WriteResult *result = &request->write.result;
    write_result_fail(result, taken);
    /* An earlier attempt may have committed a part, which the key makes safe to send again. */
    if (result->outcome == OUTCOME_PARTIAL && request->write.idempotency_key)
        result->outcome = OUTCOME_RETRY;
    if (taken->code == FAULT_UNKNOWN_DATABASE && request->pool &&
        request->pool->missing_database == MISSING_DATABASE_RETRY)
        result->outcome = OUTCOME_RETRY;
    request_finish(request);
}

Fault *request_cancellation(const Request *request)
{
    if (request->exchange)
        return service_stopping_fault();
    return fault_new(FAULT_UNAVAILABLE, "the client left, or was silent for too long");
}

void request_cancel(Request *request)
{
    if (request->finished)
        return;
    request->write.cancelled = true;
    if (request->answerer)
        request->answerer->cancel(request);
    if (request->running && !(request->withdraw && request->withdraw(request)))
        return;
    request_fail(request, request_cancellation(request));
}

static void *on_begin(void *context, Exchange *exchange)
{
    enum {
        USUAL_TEXT_SIZE = 128
    };
    Service *service = context;
    Request *request = g_new0(Request, 1);
    request->service = service;
    request->exchange = exchange;
    request->text = g_string_chunk_new(USUAL_TEXT_SIZE);
    request->config = config_ref(service->config);
    request->arrived = g_get_monotonic_time();
    request->references = 1;

    Fault *fault = NULL;
    if (!admit(request, &fault)) {
        request_fail(request, fault);
    } else if (request->route->traits & (ROUTE_DATABASE | ROUTE_ENDS_TRANSACTION)) {
        request->admission.data = request;
        g_queue_push_tail_link(&service->admitted, &request->admission);
    }
    return request;
}

static void on_receive(void *data, Span part_of_body)
{
    Request *request = data;
    Fault *fault = NULL;

    request->body_size += (int64_t)part_of_body.size;
    if (request->options.transaction)
        client_transaction_keep_alive(request);
    if (!admit_size(request, (uint64_t)request->body_size, &fault) ||
        (request->body.spool && !body_buffer_append(&request->body, part_of_body, &fault)))
        request_fail(request, fault);
}

static void on_complete(void *data)
{
    Request *request = data;
    Fault *fault = NULL;

    if (!body_buffer_finish(&request->body, &fault)) {
        request_fail(request, fault);
        return;
    }
    request->running = true;
    request->queued = g_get_monotonic_time();
    request->route->run(request);
}

static void on_end(void *data)
{
    Request *request = data;
    request->exchange = NULL;
    if (request->finished)
        retire_if_over(request);
    else
        request_cancel(request);
}

const ExchangeHandler request_handler = { on_begin, on_receive, on_complete, on_end };
