#include "src/core/json.h"
#include "src/http/reply.h"
#include "src/service/access.h"
#include "src/service/admission.h"
#include "src/service/client_transaction.h"
#include "src/service/metrics.h"
#include "src/service/operation/operations.h"
#include "src/service/request_index.h"

static void add_pool_members(GString *json, const Tenant *tenant)
{
    const PoolConfig *config = tenant_config(tenant);
    PoolStats stats = tenant_stats(tenant);

    json_add_text(json, "name", tenant_name(tenant));
    json_add_text(json, "pattern", config->pattern);
    json_add_text(json, "url", config->display_url);
    json_add_boolean(json, "paused", tenant_is_paused(tenant));
    json_add_integer(json, "max_total", config->pool.max_total);
    json_add_integer(json, "active", stats.active);
    json_add_integer(json, "idle", stats.idle);
    json_add_integer(json, "opening", stats.opening);
    json_add_integer(json, "testing", stats.testing);
    json_add_integer(json, "closing", stats.closing);
    json_add_integer(json, "waiting", stats.waiting);
    json_add_integer(json, "oldest_wait_ms", stats.oldest_wait / G_TIME_SPAN_MILLISECOND);
    json_add_integer(json, "borrowed", stats.borrowed);
    json_add_integer(json, "opened", stats.opened);
    json_add_integer(json, "closed", stats.closed);
    json_add_integer(json, "timeouts", stats.timeouts);
    json_add_integer(json, "failed_opens", stats.failed_opens);
    json_add_integer(json, "failed_tests", stats.failed_tests);
    if (tenant_failure(tenant))
        json_add_text(json, "last_error", tenant_failure(tenant)->message);
}

void run_pools(Ticket *ticket)
{
    Service *service = ticket->service;
    g_autoptr(GPtrArray) tenants = tenant_manager_list(service->tenant_manager);
    GString *json = ticket_members(ticket);

    json_add_text(json, "version", PACKAGE_VERSION);
    json_add_integer(json, "clients", http_client_count(service->http));
    json_add_integer(json, "max_clients", tenant_manager_max_clients(service->tenant_manager));
    json_add_integer(json, "transactions", leases_count(service->leases));
    json_add_integer(json, "max_connections",
                     tenant_manager_max_connections(service->tenant_manager));
    json_add_key(json, "pools");
    g_string_append_c(json, '[');
    for (guint i = 0; i < tenants->len; i++) {
        if (!access_allows_database(ticket, tenant_name(tenants->pdata[i])))
            continue;
        json_append_separator(json);
        g_string_append_c(json, '{');
        add_pool_members(json, tenants->pdata[i]);
        g_string_append_c(json, '}');
    }
    g_string_append_c(json, ']');
    ticket_finish(ticket);
}

bool prepare_pool(Ticket *ticket, Fault **fault)
{
    return admit_to_database(ticket, ticket->subject, fault);
}

void run_pool(Ticket *ticket)
{
    add_pool_members(ticket_members(ticket), ticket->tenant);
    ticket_finish(ticket);
}

void run_reconnect(Ticket *ticket)
{
    tenant_reconnect(ticket->tenant);
    run_pool(ticket);
}

void run_reload(Ticket *ticket)
{
    Fault *fault = NULL;
    if (service_reload(ticket->service, &ticket->write.result, &fault))
        ticket_finish(ticket);
    else
        ticket_fail(ticket, fault);
}

void run_progress(Ticket *ticket)
{
    if (tracker_describe(ticket->service->tracker, ticket_client_name(ticket), ticket->subject,
                         ticket_members(ticket)))
        ticket_finish(ticket);
    else
        ticket_fail(ticket, fault_new(FAULT_NOT_FOUND, "no request with the id %s is running",
                                      excerpt(span_of(ticket->subject)).text));
}

void run_metrics(Ticket *ticket)
{
    answer_with_text(ticket, "text/plain; version=0.0.4; charset=utf-8", metrics_render(ticket));
    ticket_finish(ticket);
}

void run_health(Ticket *ticket)
{
    ticket_finish(ticket);
}

void run_ready(Ticket *ticket)
{
    if (ticket->service->phase == PHASE_SERVING)
        ticket_finish(ticket);
    else
        ticket_fail(ticket, service_stopping());
}
