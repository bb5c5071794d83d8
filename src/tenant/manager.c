#include <errno.h>
#include <unistd.h>

#include "src/tenant/tenant.h"

enum {
    SPOOL_MEMORY = 16 * 1024 * 1024
};

static const PoolHooks hooks = { chore_open, chore_test, chore_close, loan_grant, loan_refuse };

static void wake_at(gint64 time, void *data)
{
    const Lender *lender = data;
    GTimeSpan delay = MAX(time - g_get_monotonic_time(), 0);

    event_add(lender->timers_event,
              &(struct timeval){ delay / G_TIME_SPAN_SECOND, delay % G_TIME_SPAN_SECOND });
}

static void on_timer(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    const Lender *lender = data;

    timers_ring(lender->timers);
}

static bool is_at_rest(const Lender *lender)
{
    PoolStats all = lender_stats(lender);
    return all.active + all.idle + all.opening + all.testing + all.closing + all.waiting == 0;
}

static void on_due(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Lender *lender = data;

    while (lender->due_loans.length > 0)
        loan_proceed(g_queue_peek_head(&lender->due_loans));
    if (lender->drained && is_at_rest(lender)) {
        Callback *drained = lender->drained;
        lender->drained = NULL;
        drained(lender->drained_data);
    }
}

void lender_call_soon(Lender *lender)
{
    event_active(lender->due_event, 0, 0);
}

static void apply_server_settings(Lender *lender, const ServerSettings *before)
{
    const ServerSettings *settings = config_server(lender->config);

    if (!before || before->max_connections != settings->max_connections ||
        before->max_clients != settings->max_clients)
        lender->files = fit_to_file_limit(settings);
    budget_set_limits(lender->budget, lender->files.max_connections,
                      settings->max_connections_per_host);
    lender->spool.most_on_disk = settings->max_spool;
}

static void add_named_pools(Lender *lender)
{
    for (const char *const *text = config_pool_names(lender->config); *text; text++) {
        DatabaseName name;
        name_parse(*text, &name, NULL);
        tenant_unref(lender_tenant(lender, &name, NULL));
    }
}

/* Small bodies never go there, so the first large one could be weeks in coming. */
static void warn_unless_writable(const char *spool_dir)
{
    if (spool_dir && access(spool_dir, W_OK) != 0)
        g_warning("large bodies will be refused, since spool_dir %s cannot be written to: %s",
                  spool_dir, g_strerror(errno));
}

Lender *lender_new(struct event_base *loop, Workers *workers, Config *config)
{
    Lender *lender = g_new0(Lender, 1);

    lender->workers = workers;
    lender->config = config_ref(config);
    /* Workers read it at any time, so it is the one for the whole run. */
    lender->spool.directory = g_intern_string(config_server(config)->spool_dir);
    lender->spool.most_in_memory = SPOOL_MEMORY;
    warn_unless_writable(lender->spool.directory);
    lender->timers = timers_new((Clock){ g_get_monotonic_time, wake_at, lender });
    lender->timers_event = evtimer_new(loop, on_timer, lender);
    lender->due_event = evuser_new(loop, on_due, lender);
    lender->budget = budget_new(&hooks, lender->timers);
    lender->directory = directory_new(lender->timers, tenant_forget);
    apply_server_settings(lender, NULL);
    add_named_pools(lender);
    return lender;
}

static void reload_tenant(Lender *lender, Tenant *tenant)
{
    tenant_share_spool(tenant);
    if (config_pool_is_current(lender->config, tenant->config))
        return;

    const PoolConfig *config = config_pool(lender->config, &tenant->listing.name, NULL);
    if (config) {
        tenant_configure(tenant, config);
        return;
    }
    listing_remove(&tenant->listing);
    pool_drain(tenant->pool);
}

void lender_reload(Lender *lender, Config *config)
{
    g_autoptr(Config) before = lender->config;
    g_autoptr(GPtrArray) tenants = directory_list(lender->directory);

    lender->config = config_ref(config);
    apply_server_settings(lender, config_server(before));
    for (guint i = 0; i < tenants->len; i++)
        reload_tenant(lender, tenants->pdata[i]);
    add_named_pools(lender);
}

void lender_drain(Lender *lender, Callback *drained, void *data)
{
    g_autoptr(GPtrArray) tenants = directory_list(lender->directory);

    lender->draining = true;
    lender->drained = drained;
    lender->drained_data = data;
    for (guint i = 0; i < tenants->len; i++)
        pool_drain(((Tenant *)tenants->pdata[i])->pool);
    lender_call_soon(lender);
}

void lender_free(Lender *lender)
{
    directory_free(lender->directory);
    budget_free(lender->budget);
    timers_free(lender->timers);
    event_free(lender->timers_event);
    event_free(lender->due_event);
    config_unref(lender->config);
    g_free(lender);
}

PoolStats lender_stats(const Lender *lender)
{
    return budget_stats(lender->budget);
}

int64_t lender_max_connections(const Lender *lender)
{
    return lender->files.max_connections;
}

int64_t lender_max_clients(const Lender *lender)
{
    return lender->files.max_clients;
}

SpoolSpace *lender_spool_space(Lender *lender)
{
    return &lender->spool;
}

Tenant *lender_find(Lender *lender, const DatabaseName *name)
{
    return (Tenant *)directory_find(lender->directory, name);
}

Tenant *lender_tenant(Lender *lender, const DatabaseName *name, Fault **fault)
{
    Tenant *tenant = lender_find(lender, name);
    if (tenant)
        return tenant;

    const PoolConfig *config = config_pool(lender->config, name, fault);
    return config ? tenant_new(lender, name, config) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(tenant_name(*(Tenant *const *)a), tenant_name(*(Tenant *const *)b));
}

GPtrArray *lender_tenants(Lender *lender)
{
    GPtrArray *tenants = directory_list(lender->directory);

    g_ptr_array_sort(tenants, compare_names);
    return tenants;
}

guint lender_tenant_count(const Lender *lender)
{
    return directory_size(lender->directory);
}
