#include <errno.h>
#include <unistd.h>

#include "src/tenant/tenant.h"

enum {
    SPOOL_MEMORY = 16 * 1024 * 1024
};

static const PoolHooks hooks = { connection_op_open, connection_op_test, connection_op_close,
                                 checkout_grant, checkout_refuse };

static void wake_at(gint64 time, void *data)
{
    const TenantManager *manager = data;
    GTimeSpan delay = MAX(time - g_get_monotonic_time(), 0);

    event_add(manager->timers_event,
              &(struct timeval){ delay / G_TIME_SPAN_SECOND, delay % G_TIME_SPAN_SECOND });
}

static void on_timer(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    const TenantManager *manager = data;

    timers_run_due(manager->timers);
}

static bool has_no_connections_or_waiters(const TenantManager *manager)
{
    PoolStats all = tenant_manager_stats(manager);
    return all.active + all.idle + all.opening + all.testing + all.closing + all.waiting == 0;
}

static void on_ready(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    TenantManager *manager = data;

    while (manager->ready_checkouts.length > 0)
        checkout_resume(g_queue_peek_head(&manager->ready_checkouts));
    if (manager->drained && has_no_connections_or_waiters(manager)) {
        Callback *drained = manager->drained;
        manager->drained = NULL;
        drained(manager->drained_data);
    }
}

void tenant_manager_schedule(TenantManager *manager)
{
    event_active(manager->ready_event, 0, 0);
}

static void apply_server_settings(TenantManager *manager, const ServerSettings *before)
{
    const ServerSettings *settings = config_server(manager->config);

    if (!before || before->max_connections != settings->max_connections ||
        before->max_clients != settings->max_clients)
        manager->files = file_limits_fit(settings);
    budget_set_limits(manager->budget, manager->files.max_connections,
                      settings->max_connections_per_host);
    manager->spool.max_on_disk = settings->max_spool;
}

static void add_named_pools(TenantManager *manager)
{
    for (const char *const *text = config_pool_names(manager->config); *text; text++) {
        DatabaseName name;
        database_name_parse(*text, &name, NULL);
        tenant_unref(tenant_manager_get(manager, &name, NULL));
    }
}

/* Small bodies never go there, so the first large one could be weeks in coming. */
static void warn_unless_writable(const char *spool_dir)
{
    if (spool_dir && access(spool_dir, W_OK) != 0)
        g_warning("large bodies will be refused, since spool_dir %s cannot be written to: %s",
                  spool_dir, g_strerror(errno));
}

TenantManager *tenant_manager_new(struct event_base *loop, CompletionQueue *completions,
                                  Config *config)
{
    TenantManager *manager = g_new0(TenantManager, 1);

    manager->completions = completions;
    manager->config = config_ref(config);
    /* CompletionQueue read it at any time, so it is the one for the whole run. */
    manager->spool.directory = g_intern_string(config_server(config)->spool_dir);
    manager->spool.max_in_memory = SPOOL_MEMORY;
    warn_unless_writable(manager->spool.directory);
    manager->timers = timers_new((Clock){ g_get_monotonic_time, wake_at, manager });
    manager->timers_event = evtimer_new(loop, on_timer, manager);
    manager->ready_event = evuser_new(loop, on_ready, manager);
    manager->budget = budget_new(&hooks, manager->timers);
    manager->directory = directory_new(manager->timers, tenant_expire);
    apply_server_settings(manager, NULL);
    add_named_pools(manager);
    return manager;
}

static void reload_tenant(TenantManager *manager, Tenant *tenant)
{
    tenant_update_spool_limit(tenant);
    if (config_pool_is_current(manager->config, tenant->config))
        return;

    const PoolConfig *config = config_pool(manager->config, &tenant->entry.name, NULL);
    if (config) {
        tenant_configure(tenant, config);
        return;
    }
    directory_entry_remove(&tenant->entry);
    pool_drain(tenant->pool);
}

void tenant_manager_reload(TenantManager *manager, Config *config)
{
    g_autoptr(Config) before = manager->config;
    g_autoptr(GPtrArray) tenants = directory_list(manager->directory);

    manager->config = config_ref(config);
    apply_server_settings(manager, config_server(before));
    for (guint i = 0; i < tenants->len; i++)
        reload_tenant(manager, tenants->pdata[i]);
    add_named_pools(manager);
}

void tenant_manager_drain(TenantManager *manager, Callback *drained, void *data)
{
    g_autoptr(GPtrArray) tenants = directory_list(manager->directory);

    manager->draining = true;
    manager->drained = drained;
    manager->drained_data = data;
    for (guint i = 0; i < tenants->len; i++)
        pool_drain(((Tenant *)tenants->pdata[i])->pool);
    tenant_manager_schedule(manager);
}

void tenant_manager_free(TenantManager *manager)
{
    directory_free(manager->directory);
    budget_free(manager->budget);
    timers_free(manager->timers);
    event_free(manager->timers_event);
    event_free(manager->ready_event);
    config_unref(manager->config);
    g_free(manager);
}

PoolStats tenant_manager_stats(const TenantManager *manager)
{
    return budget_stats(manager->budget);
}

int64_t tenant_manager_max_connections(const TenantManager *manager)
{
    return manager->files.max_connections;
}

int64_t tenant_manager_max_clients(const TenantManager *manager)
{
    return manager->files.max_clients;
}

SpoolSpace *tenant_manager_spool_space(TenantManager *manager)
{
    return &manager->spool;
}

Tenant *tenant_manager_find(TenantManager *manager, const DatabaseName *name)
{
    return (Tenant *)directory_find(manager->directory, name);
}

Tenant *tenant_manager_get(TenantManager *manager, const DatabaseName *name, Fault **fault)
{
    Tenant *tenant = tenant_manager_find(manager, name);
    if (tenant)
        return tenant;

    const PoolConfig *config = config_pool(manager->config, name, fault);
    return config ? tenant_new(manager, name, config) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(tenant_name(*(Tenant *const *)a), tenant_name(*(Tenant *const *)b));
}

GPtrArray *tenant_manager_list(TenantManager *manager)
{
    GPtrArray *tenants = directory_list(manager->directory);

    g_ptr_array_sort(tenants, compare_names);
    return tenants;
}

guint tenant_manager_count(const TenantManager *manager)
{
    return directory_size(manager->directory);
}
