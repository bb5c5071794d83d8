/* The operations that need no connection: on pools, the configuration and other requests. */
#include "src/core/json.h"
#include "src/service/client_transaction.h"
#include "src/service/directory_status.h"
#include "src/service/operation/handlers.h"
#include "src/service/stream_failures.h"

static void add_decimal(GString *json, const char *key, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    json_add_key(json, key);
    g_string_append(json,
                    number > 0 ? g_ascii_formatd(digits, sizeof digits, "%.2f", number) : "0");
}

static void add_traffic(GString *json, Tenant *tenant)
{
    TrafficSummary traffic = traffic_summary(tenant_traffic(tenant), g_get_monotonic_time());

    add_decimal(json, "requests_per_second", traffic.requests_per_second);
    add_decimal(json, "records_per_second", traffic.records_per_second);
    add_decimal(json, "mean_ms", traffic.mean_ms);
    add_decimal(json, "max_ms", traffic.max_ms);
}

static void add_pool_members(GString *json, Tenant *tenant)
{
    const PoolConfig *config = tenant_config(tenant);
    PoolStats stats = pool_stats(tenant_pool(tenant));

    json_add_text(json, "name", tenant_name(tenant));
    json_add_text(json, "pattern", config->pattern);
    json_add_text(json, "url", config->display_url);
    json_add_boolean(json, "paused", pool_is_paused(tenant_pool(tenant)));
    if (config->directory)
        json_add_boolean(json, "paused_by_row", config->paused);
    json_add_integer(json, "max_total", config->pool.max_total);
    json_add_integer(json, "active", stats.active);
    json_add_integer(json, "pinned", tenant_pinned_count(tenant));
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
    add_traffic(json, tenant);
    if (pool_failure(tenant_pool(tenant)))
        json_add_text(json, "last_error", pool_failure(tenant_pool(tenant))->message);
}

/* The list may take megabytes, so it is printed as rows are, straight into the reply. */
void run_pools(Request *request)
{
    const Admission *admission = request_admission(request);
    const Service *service = admission->service;
    g_autoptr(GPtrArray) tenants = tenant_manager_list(service->tenant_manager);

    request_expect_rows(request, REPLY_JSON);
    GString *json = g_string_append_c(request_rows(request), '{');
    json_add_text(json, "outcome", outcome_name(OUTCOME_SUCCESS));
    json_add_text(json, "version", PACKAGE_VERSION);
    json_add_integer(json, "clients", service->clients.connected);
    json_add_integer(json, "max_clients", service->clients.limit);
    json_add_integer(json, "transactions", client_transactions_count(service->transactions));
    json_add_integer(json, "max_connections",
                     tenant_manager_limits(service->tenant_manager).max_connections);
    directory_status_add_json(json, service, admission->client);
    json_open(json, "pools", '[');
    for (guint i = 0; i < tenants->len; i++) {
        if (!access_allows_database(admission->client, tenant_name(tenants->pdata[i])))
            continue;
        json_open(json, NULL, '{');
        add_pool_members(json, tenants->pdata[i]);
        g_string_append_c(json, '}');
    }
    g_string_append(json, "]}\n");
    request_finish(request, NULL);
}

void run_pool(Request *request)
{
    add_pool_members(request_members(request), request_admission(request)->tenant);
    request_finish(request, NULL);
}

void run_reconnect(Request *request)
{
    tenant_reconnect(request_admission(request)->tenant);
    run_pool(request);
}

void run_resume(Request *request)
{
    Tenant *tenant = request_admission(request)->tenant;

    tenant_set_paused(tenant, false);
    if (tenant_config(tenant)->paused)
        write_result_warn(&request_write(request)->result,
                          "pool \"%s\" stays paused until its row in the directory says otherwise",
                          tenant_name(tenant));
    run_pool(request);
}

void run_reload(Request *request)
{
    Fault *fault = NULL;
    service_reload(request_admission(request)->service, &request_write(request)->result, &fault);
    request_finish(request, fault);
}

void run_progress(Request *request)
{
    const Admission *admission = request_admission(request);
    const char *client = admission->client_name;
    const char *id = admission->spec.subject;
    GString *json = request_members(request);
    Fault *fault = NULL;

    if (!request_add_progress(admission->service, client, id, json))
        json_add_fault(json, "cut_short",
                       stream_failures_find(&admission->service->stream_failures, client, id));
    if (json->len == 0)
        fault = fault_new(FAULT_NOT_FOUND, "no request with the id %s is running", QUOTED(id));
    request_finish(request, fault);
}
