#include "src/service/request.h"

#include "src/config/tenancy.h"
#include "src/http/reply.h"
#include "src/service/admission.h"
#include "src/service/client_transaction.h"
#include "src/service/log.h"
#include "src/service/metrics.h"
#include "src/service/request_index.h"

Ticket *ticket_ref(Ticket *ticket)
{
    ticket->references++;
    return ticket;
}

void ticket_unref(Ticket *ticket)
{
    if (--ticket->references > 0)
        return;
    if (ticket->answerer)
        ticket->answerer->free_state(ticket->state);
    g_clear_pointer(&ticket->collage, collage_free);
    write_request_clear(&ticket->write);
    if (ticket->members)
        g_string_free(ticket->members, true);
    g_clear_pointer(&ticket->arguments, g_array_unref);
    g_clear_pointer(&ticket->pool, pool_config_unref);
    g_clear_pointer(&ticket->tenant, tenant_unref);
    config_unref(ticket->config);
    g_string_chunk_free(ticket->text);
    g_free(ticket);
}

const char *ticket_client_name(const Ticket *ticket)
{
    return ticket->client ? ticket->client->name : "";
}

static TenantRelation relation_to(const void *context, const char *name)
{
    const Ticket *ticket = context;
    return tenancy_relation(ticket->config, ticket->pool, name);
}

static GStrv list_aliases(const void *context)
{
    const Ticket *ticket = context;
    return config_aliases(ticket->config, ticket->pool->name);
}

const Tenancy *ticket_tenancy(Ticket *ticket)
{
    const PoolConfig *pool = ticket->pool;
    ticket->tenancy = (Tenancy){
        .name = ticket->service->embedded ? "" : pool->name,
        .setup = pool->has_own_database ? NULL : pool->setup,
        .context = ticket,
        .relation_to = relation_to,
        .list_aliases = list_aliases,
    };
    return &ticket->tenancy;
}

GString *ticket_members(Ticket *ticket)
{
    if (!ticket->members)
        ticket->members = g_string_new(NULL);
    return ticket->members;
}

static LogLevel importance(const Ticket *ticket)
{
    const WriteResult *result = &ticket->write.result;
    if (result->outcome > OUTCOME_FAILURE)
        return LOG_LEVEL_WARNING;
    bool notable =
        result->fault || result->counts.rejected > 0 || ticket->route->needs == ALLOW_ADMIN;
    return notable ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
}

static void log_ticket(const Ticket *ticket, LogLevel level, gint64 now)
{
    const WriteResult *result = &ticket->write.result;
    LogEntry entry = log_entry(level, "request");

    log_add_text(&entry, "id", ticket->id);
    log_add_text(&entry, "route", ticket->route ? ticket->route->name : NULL);
    log_add_text(&entry, "client", ticket->client ? ticket->client->name : NULL);
    log_add_text(&entry, "database", ticket->tenant ? tenant_name(ticket->tenant) : NULL);
    log_add_text(&entry, "table", ticket->write.options.table);
    log_add_text(&entry, "outcome", outcome_name(result->outcome));
    if (ticket->route && ticket->route->traits & ROUTE_WRITES) {
        log_add_integer(&entry, "written", result->counts.written);
        log_add_integer(&entry, "skipped", result->counts.skipped);
        log_add_integer(&entry, "rejected", result->counts.rejected);
    }
    log_add_integer(&entry, "ms", (now - ticket->arrived) / G_TIME_SPAN_MILLISECOND);
    if (result->fault)
        log_add_fault(&entry, result->fault);
    log_write(&entry);
}

/* Once it has finished and its exchange has ended, in either order. */
static void retire_if_over(Ticket *ticket)
{
    if (!ticket->finished || ticket->exchange)
        return;
    if (ticket->admission.data)
        g_queue_unlink(&ticket->service->admitted, &ticket->admission);
    ticket_unref(ticket);
}

static void free_body(void *data)
{
    const Ticket *ticket = data;
    spool_free((Spool *)ticket->write.body);
}

static void on_body_freed(void *ticket)
{
    ticket_unref(ticket);
}

/* The kernel takes a while to free a large file, which neither the reply nor the loop should await.
 */
static void drop_body(Ticket *ticket)
{
    enum {
        LARGEST_FREED_AT_ONCE = 16 * 1024 * 1024
    };
    if (ticket->body.spool && spool_size(ticket->body.spool) > LARGEST_FREED_AT_ONCE &&
        ticket->service->phase == PHASE_SERVING) {
        ticket->body.spool = NULL;
        thread_pool_run(ticket->service->threads, free_body, on_body_freed, ticket_ref(ticket));
    }
    intake_clear(&ticket->body);
}

void ticket_finish(Ticket *ticket)
{
    gint64 now = g_get_monotonic_time();
    LogLevel level = importance(ticket);

    ticket->running = false;
    ticket->finished = true;
    drop_body(ticket);
    tracker_remove(ticket->service->tracker, ticket);
    metrics_count_ticket(ticket->service->metrics, ticket, now);
    if (log_wants(level))
        log_ticket(ticket, level, now);
    if (ticket->exchange && ticket->answerer)
        ticket->answerer->answer(ticket);
    else if (ticket->exchange && !ticket->answered)
        answer_with_report(ticket);
    retire_if_over(ticket);
}

void ticket_fail(Ticket *ticket, Fault *taken)
{
    WriteResult *result = &ticket->write.result;
    write_result_fail(result, taken);
    /* An earlier attempt may have committed a part, which the key makes safe to send again. */
    if (result->outcome == OUTCOME_PARTIAL && ticket->write.idempotency_key)
        result->outcome = OUTCOME_RETRY;
    if (taken->code == FAULT_UNKNOWN_DATABASE && ticket->pool &&
        ticket->pool->missing_database == MISSING_DATABASE_RETRY)
        result->outcome = OUTCOME_RETRY;
    ticket_finish(ticket);
}

Fault *ticket_cancellation(const Ticket *ticket)
{
    if (ticket->exchange)
        return service_stopping();
    return fault_new(FAULT_UNAVAILABLE, "the client left, or was silent for too long");
}

void ticket_cancel(Ticket *ticket)
{
    if (ticket->finished)
        return;
    ticket->write.cancelled = true;
    if (ticket->answerer)
        ticket->answerer->cancel(ticket);
    if (ticket->running && !(ticket->withdraw && ticket->withdraw(ticket)))
        return;
    ticket_fail(ticket, ticket_cancellation(ticket));
}

static void *on_begin(void *context, Exchange *exchange)
{
    enum {
        USUAL_TEXT_SIZE = 128
    };
    Service *service = context;
    Ticket *ticket = g_new0(Ticket, 1);
    ticket->service = service;
    ticket->exchange = exchange;
    ticket->text = g_string_chunk_new(USUAL_TEXT_SIZE);
    ticket->config = config_ref(service->config);
    ticket->arrived = g_get_monotonic_time();
    ticket->references = 1;

    Fault *fault = NULL;
    if (!admit(ticket, &fault)) {
        ticket_fail(ticket, fault);
    } else if (ticket->route->traits & (ROUTE_DATABASE | ROUTE_ENDS_TRANSACTION)) {
        ticket->admission.data = ticket;
        g_queue_push_tail_link(&service->admitted, &ticket->admission);
    }
    return ticket;
}

static void on_receive(void *data, Span part_of_body)
{
    Ticket *ticket = data;
    Fault *fault = NULL;

    ticket->body_size += (int64_t)part_of_body.size;
    if (ticket->options.transaction)
        lease_keep_alive(ticket);
    if (!admit_size(ticket, (uint64_t)ticket->body_size, &fault) ||
        (ticket->body.spool && !intake_append(&ticket->body, part_of_body, &fault)))
        ticket_fail(ticket, fault);
}

static void on_complete(void *data)
{
    Ticket *ticket = data;
    Fault *fault = NULL;

    if (!intake_finish(&ticket->body, &fault)) {
        ticket_fail(ticket, fault);
        return;
    }
    ticket->running = true;
    ticket->queued = g_get_monotonic_time();
    ticket->route->run(ticket);
}

static void on_end(void *data)
{
    Ticket *ticket = data;
    ticket->exchange = NULL;
    if (ticket->finished)
        retire_if_over(ticket);
    else
        ticket_cancel(ticket);
}

const ExchangeHandler ticket_handler = { on_begin, on_receive, on_complete, on_end };
