#include "src/service/metrics.h"

#include "src/service/client_transaction.h"
#include "src/service/directory_status.h"
#include "src/service/queue_hooks.h"

enum {
    MOST_POOL_LABELS = 100,
    OUTCOME_COUNT = OUTCOME_QUEUED + 1,
};

/* No database can have these names. */
static const char NO_POOL[] = "(none)";
static const char OTHER_POOLS[] = "(other)";

typedef struct {
    const char *pool; /* its key in `by_pool` */
    char *labels;
    int64_t outcomes[OUTCOME_COUNT];
    Counts records;
    int64_t ignored_fields;
    Histogram wait;
    Histogram write;
} PoolMetrics;

struct Metrics {
    GHashTable *by_pool;
    GPtrArray *series; /* the same, in order of first use */
    int64_t errors[FAULT_COMMIT_UNKNOWN + 1];
    int64_t merged_commits;
    int64_t merged_requests;
    int64_t failed_merges;
    int64_t reloads;
    int64_t failed_reloads;
    gint64 start_time;
};

static void series_free(void *data)
{
    PoolMetrics *series = data;
    g_free(series->labels);
    g_free(series);
}

Metrics *metrics_new(void)
{
    Metrics *metrics = g_new0(Metrics, 1);
    metrics->by_pool = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    metrics->series = g_ptr_array_new_with_free_func(series_free);
    metrics->start_time = g_get_real_time();
    return metrics;
}

void metrics_free(Metrics *metrics)
{
    g_hash_table_unref(metrics->by_pool);
    g_ptr_array_unref(metrics->series);
    g_free(metrics);
}

/* Names and patterns are of letters, digits and `_-.*`, none of which needs escaping. */
static char *pool_labels(const char *pool)
{
    return g_strdup_printf("pool=\"%s\"", pool);
}

static PoolMetrics *series_for(Metrics *metrics, const char *pool)
{
    PoolMetrics *series = g_hash_table_lookup(metrics->by_pool, pool);
    if (series)
        return series;
    if (metrics->series->len >= MOST_POOL_LABELS && pool != OTHER_POOLS && pool != NO_POOL)
        return series_for(metrics, OTHER_POOLS);

    series = g_new0(PoolMetrics, 1);
    series->labels = pool_labels(pool);
    series->pool = g_strdup(pool);
    g_hash_table_insert(metrics->by_pool, (char *)series->pool, series);
    g_ptr_array_add(metrics->series, series);
    return series;
}

/* The time of the upload is the client's, and is left out. */
static void count_traffic(Tenant *tenant, const WriteResult *result, const RequestTimes *times)
{
    int64_t records =
        result->replayed || result->dry_run ? 0 : counts_total(result->counts) + result->queued;
    gint64 since = times->queued ? times->queued : times->started;

    traffic_add_request(tenant_traffic(tenant), records, since ? times->finished - since : 0,
                        times->finished);
}

void metrics_count_request(Metrics *metrics, const Admission *admission, const WriteResult *result,
                           const RequestTimes *times)
{
    const PoolConfig *pool = admission->is_routed ? NULL : admission->pool;
    bool is_clients = !admission_has_trait(admission, OPERATION_IS_INTERNAL);
    if (result->fault && is_clients)
        metrics->errors[result->fault->code]++;
    if (!admission_has_trait(admission, OPERATION_USES_DATABASE))
        return;

    PoolMetrics *series = series_for(metrics, !pool           ? NO_POOL
                                              : pool->pattern ? pool->pattern
                                                              : pool->name);
    series->outcomes[result->outcome] += is_clients;
    if (admission->tenant && is_clients)
        count_traffic(admission->tenant, result, times);
    if (times->queued)
        histogram_add(&series->wait,
                      (times->started ? times->started : times->finished) - times->queued);
    if (times->started && admission_has_trait(admission, OPERATION_WRITES))
        histogram_add(&series->write, times->finished - times->started);
    /* A routed request's children have counted their records. */
    if (result->replayed || result->dry_run || admission->is_routed)
        return;
    counts_add(&series->records, result->counts);
    series->ignored_fields += result->ignored_fields ? result->ignored_fields->len : 0;
}

void metrics_count_unrouted(Metrics *metrics, Counts counts)
{
    PoolMetrics *series = series_for(metrics, NO_POOL);
    series->records.skipped += counts.skipped;
    series->records.rejected += counts.rejected;
}

void metrics_count_group_write(Metrics *metrics, GroupWriteResult result, guint size)
{
    if (result == GROUP_WRITE_DONE) {
        metrics->merged_commits++;
        metrics->merged_requests += size;
    } else {
        metrics->failed_merges++;
    }
}

void metrics_count_reload(Metrics *metrics, bool succeeded)
{
    metrics->reloads += succeeded;
    metrics->failed_reloads += !succeeded;
}

static void render_requests(PrometheusPage *page, const GPtrArray *all)
{
    PoolMetrics **series = (PoolMetrics **)all->pdata;

    prometheus_start_family(page, "requests_total", "Requests for a database, by outcome.");
    for (guint i = 0; i < all->len; i++) {
        for (Outcome outcome = 0; outcome < (Outcome)OUTCOME_COUNT; outcome++)
            prometheus_add_labelled(page, series[i]->labels, "outcome", outcome_name(outcome),
                                    series[i]->outcomes[outcome]);
    }
    prometheus_start_family(page, "records_total", "Records, by what became of them.");
    for (guint i = 0; i < all->len; i++) {
        const char *labels = series[i]->labels;
        prometheus_add_labelled(page, labels, "result", "written", series[i]->records.written);
        prometheus_add_labelled(page, labels, "result", "skipped", series[i]->records.skipped);
        prometheus_add_labelled(page, labels, "result", "rejected", series[i]->records.rejected);
    }
    prometheus_start_family(page, "ignored_fields_total",
                            "Fields that had no column, counted once per request.");
    for (guint i = 0; i < all->len; i++)
        prometheus_add_sample(page, series[i]->labels, (double)series[i]->ignored_fields);
    prometheus_start_histograms(page, "wait_seconds", "Time from a whole body to a connection.");
    for (guint i = 0; i < all->len; i++)
        prometheus_add_histogram(page, series[i]->labels, &series[i]->wait);
    prometheus_start_histograms(page, "write_seconds", "Time that writes spent on a connection.");
    for (guint i = 0; i < all->len; i++)
        prometheus_add_histogram(page, series[i]->labels, &series[i]->write);
}

static void render_states(PrometheusPage *page, const char *labels, const PoolStats *stats)
{
    prometheus_add_labelled(page, labels, "state", "active", stats->active);
    prometheus_add_labelled(page, labels, "state", "idle", stats->idle);
    prometheus_add_labelled(page, labels, "state", "opening", stats->opening);
    prometheus_add_labelled(page, labels, "state", "testing", stats->testing);
    prometheus_add_labelled(page, labels, "state", "closing", stats->closing);
}

static double seconds(GTimeSpan span)
{
    return (double)span / G_TIME_SPAN_SECOND;
}

static void render_named_pools(PrometheusPage *page, const Service *service,
                               const ClientConfig *client)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    PoolStats stats[MOST_POOL_LABELS];
    bool failing[MOST_POOL_LABELS];

    const char *const *names = config_pool_names(service->config);
    for (guint i = 0; names[i] && labels->len < MOST_POOL_LABELS; i++) {
        if (!access_allows_database(client, names[i]))
            continue;
        DatabaseName name = database_name_of(names[i]);
        g_autoptr(Tenant) tenant = tenant_manager_get(service->tenant_manager, &name, NULL);
        stats[labels->len] = tenant ? pool_stats(tenant_pool(tenant)) : (PoolStats){ 0 };
        failing[labels->len] = tenant && pool_failure(tenant_pool(tenant));
        g_ptr_array_add(labels, pool_labels(names[i]));
    }
    prometheus_start_family(page, "pool_connections", "A named pool's connections, by state.");
    for (guint i = 0; i < labels->len; i++)
        render_states(page, labels->pdata[i], &stats[i]);
    prometheus_start_family(page, "pool_waiting", "Requests queued for a named pool.");
    for (guint i = 0; i < labels->len; i++)
        prometheus_add_sample(page, labels->pdata[i], (double)stats[i].waiting);
    prometheus_start_family(page, "pool_failing", "1 if a named pool's last login failed.");
    for (guint i = 0; i < labels->len; i++)
        prometheus_add_sample(page, labels->pdata[i], failing[i]);
}

static void render_totals(PrometheusPage *page, const Service *service)
{
    const Metrics *metrics = service->metrics;
    TenantManager *manager = service->tenant_manager;
    PoolStats stats = tenant_manager_stats(manager);
    const SpoolSpace *spool = tenant_manager_spool_space(manager);
    const struct {
        const char *name;
        double value;
        const char *help;
    } totals[] = {
        { "waiting", stats.waiting, "Requests queued for a connection." },
        { "oldest_wait_seconds", seconds(stats.oldest_wait),
          "How long the first of them has waited." },
        { "max_connections", tenant_manager_limits(manager).max_connections,
          "The budget of connections." },
        { "connections_opened_total", stats.opened, "Connections opened." },
        { "connections_closed_total", stats.closed, "Connections closed." },
        { "failed_opens_total", stats.failed_opens, "Attempts to connect that failed." },
        { "failed_tests_total", stats.failed_tests, "Connections that failed validation." },
        { "wait_timeouts_total", stats.timeouts, "Requests that got no free connection in time." },
        { "tenants", tenant_manager_count(manager), "Pools that exist now." },
        { "clients", service->clients.connected, "Clients that are connected." },
        { "transactions", client_transactions_count(service->transactions),
          "Borrowed transactions that are open." },
        { "pinned_connections", service->pinned,
          "Connections that PostgreSQL clients keep for the state of their sessions." },
        { "spool_disk_bytes", spool->on_disk, "Bodies and replies held on disk." },
        { "spool_memory_bytes", spool->in_memory, "Bodies and replies held in memory." },
        { "merged_commits_total", metrics->merged_commits,
          "Commits that served several requests." },
        { "merged_requests_total", metrics->merged_requests, "Requests that shared a commit." },
        { "failed_merges_total", metrics->failed_merges, "Groups whose requests then ran alone." },
        { "reloads_total", metrics->reloads, "Reloads that took effect." },
        { "failed_reloads_total", metrics->failed_reloads, "Reloads refused for a bad file." },
        { "start_time_seconds", seconds(metrics->start_time),
          "When the server started, in Unix time." },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++) {
        prometheus_start_family(page, totals[i].name, totals[i].help);
        prometheus_add_sample(page, NULL, totals[i].value);
    }
    prometheus_start_family(page, "connections", "Connections of all pools, by state.");
    render_states(page, NULL, &stats);
    prometheus_start_family(page, "errors_total", "Requests that did not succeed, by code.");
    for (FaultCode code = 0; code < G_N_ELEMENTS(metrics->errors); code++)
        prometheus_add_labelled(page, NULL, "code", fault_code_name(code), metrics->errors[code]);
    prometheus_start_family(page, "build_info", "The version, as a label.");
    prometheus_add_labelled(page, NULL, "version", PACKAGE_VERSION, 1);
}

GString *metrics_render(const Service *service, const ClientConfig *client)
{
    PrometheusPage page = { g_string_new(NULL) };
    const GPtrArray *all = service->metrics->series;
    g_autoptr(GPtrArray) visible = g_ptr_array_new();

    for (guint i = 0; i < all->len; i++) {
        PoolMetrics *series = all->pdata[i];
        if (access_allows_database(client, series->pool))
            g_ptr_array_add(visible, series);
    }
    render_requests(&page, visible);
    render_named_pools(&page, service, client);
    directory_status_render(&page, service, client);
    render_totals(&page, service);
    if (service->queue)
        service->queue_hooks->add_metrics(service->queue, &page);
    return page.text;
}
