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

void run_pools(Request *request)
{
    Service *service = request->service;
    g_autoptr(GPtrArray) tenants = tenant_manager_list(service->tenant_manager);
    GString *json = request_members(request);

    json_add_text(json, "version", PACKAGE_VERSION);
    json_add_integer(json, "clients", http_server_client_count(service->http));
    json_add_integer(json, "max_clients", tenant_manager_max_clients(service->tenant_manager));
    json_add_integer(json, "transactions", client_transactions_count(service->transactions));
    json_add_integer(json, "max_connections",
                     tenant_manager_max_connections(service->tenant_manager));
    json_add_key(json, "pools");
    g_string_append_c(json, '[');
    for (guint i = 0; i < tenants->len; i++) {
        if (!access_allows_database(request, tenant_name(tenants->pdata[i])))
            continue;
        json_append_separator(json);
        g_string_append_c(json, '{');
        add_pool_members(json, tenants->pdata[i]);
        g_string_append_c(json, '}');
    }
    g_string_append_c(json, ']');
    request_finish(request);
}

bool prepare_pool(Request *request, Fault **fault)
{
    return admit_to_database(request, request->subject, fault);
}

void run_pool(Request *request)
{
    add_pool_members(request_members(request), request->tenant);
    request_finish(request);
}

void run_reconnect(Request *request)
{
    tenant_reconnect(request->tenant);
    run_pool(request);
}

void run_reload(Request *request)
{
    Fault *fault = NULL;
    if (service_reload(request->service, &request->write.result, &fault))
        request_finish(request);
    else
        request_fail(request, fault);
}

void run_progress(Request *request)
{
    if (request_index_describe(request->service->index, request_client_name(request),
                               request->subject, request_members(request)))
        request_finish(request);
    else
        request_fail(request, fault_new(FAULT_NOT_FOUND, "no request with the id %s is running",
                                        excerpt(span_of(request->subject)).text));
}

void run_metrics(Request *request)
{
    answer_with_text(request, "text/plain; version=0.0.4; charset=utf-8", metrics_render(request));
    request_finish(request);
}

void run_health(Request *request)
{
    request_finish(request);
}

void run_ready(Request *request)
{
    if (request->service->phase == PHASE_SERVING)
        request_finish(request);
    else
        request_fail(request, service_stopping_fault());
}
