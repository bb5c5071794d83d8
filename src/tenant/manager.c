/* Connects the pools to the event loop, and keeps the tenants up to date. */
#include <errno.h>
#include <unistd.h>

#include "src/core/event_timer.h"
#include "src/tenant/internal.h"

enum {
    SPOOL_MEMORY = 16 * 1024 * 1024
};

struct TenantManager {
    TenantResources resources;
    Config *config;
    DirectoryWatcher *watcher;
    FileLimits files;
    Timers *timers;
    struct event *timers_event;
    Callback *on_change; /* or NULL */
    void *on_change_data;
};

static const PoolHooks hooks = { connection_op_open, connection_op_test, connection_op_close,
                                 checkout_grant, checkout_refuse };

static void wake_at(gint64 time, void *data)
{
    const TenantManager *manager = data;

    event_timer_start(manager->timers_event, MAX(time - g_get_monotonic_time(), 0));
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

static void on_wakeup(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    TenantManager *manager = data;

    while (manager->resources.ready_checkouts.length > 0)
        checkout_resume(g_queue_peek_head(&manager->resources.ready_checkouts));
    if (manager->resources.draining && has_no_connections_or_waiters(manager))
        event_base_loopbreak(event_get_base(manager->resources.wakeup));
}

static void apply_server_settings(TenantManager *manager, const ServerSettings *before)
{
    const ServerSettings *settings = config_server(manager->config);

    if (!before || before->max_connections != settings->max_connections ||
        before->max_clients != settings->max_clients)
        manager->files = file_limits_fit(settings);
    budget_set_limits(manager->resources.budget, manager->files.max_connections,
                      settings->max_connections_per_host);
    manager->resources.spool.max_on_disk = settings->max_spool;
}

static void add_named_pools(TenantManager *manager)
{
    for (const char *const *text = config_pool_names(manager->config); *text; text++) {
        DatabaseName name;
        database_name_parse(*text, &name, NULL);
        tenant_unref(tenant_manager_get(manager, &name, NULL));
    }
}

static void reload_tenants(void *data)
{
    const TenantManager *manager = data;
    g_autoptr(GPtrArray) tenants = registry_list(manager->resources.registry);

    for (guint i = 0; i < tenants->len; i++)
        tenant_reload(tenants->pdata[i], manager->config);
    if (manager->on_change)
        manager->on_change(manager->on_change_data);
}

static Tenant *get_tenant(void *manager, const DatabaseName *name, Fault **fault)
{
    return tenant_manager_get(manager, name, fault);
}

static const DirectoryHooks directory_hooks = { get_tenant, reload_tenants };

/* Only large bodies are written there, so the problem could otherwise stay hidden for weeks. */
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

    manager->resources.completions = completions;
    manager->config = config_ref(config);
    /* Workers read it without a lock, so a reload does not change it. */
    manager->resources.spool.directory = g_intern_string(config_server(config)->spool_dir);
    manager->resources.spool.max_in_memory = SPOOL_MEMORY;
    warn_unless_writable(manager->resources.spool.directory);
    manager->timers = timers_new((Clock){ g_get_monotonic_time, wake_at, manager });
    manager->timers_event = evtimer_new(loop, on_timer, manager);
    manager->resources.wakeup = evuser_new(loop, on_wakeup, manager);
    manager->resources.budget = budget_new(&hooks, manager->timers);
    manager->resources.registry = registry_new(manager->timers, tenant_expire);
    manager->watcher = directory_watcher_new(loop, &directory_hooks, manager);
    directory_watcher_configure(manager->watcher, config);
    apply_server_settings(manager, NULL);
    add_named_pools(manager);
    return manager;
}

void tenant_manager_reload(TenantManager *manager, Config *config)
{
    g_autoptr(Config) before = manager->config;

    manager->config = config_ref(config);
    apply_server_settings(manager, config_server(before));
    directory_watcher_configure(manager->watcher, config);
    reload_tenants(manager);
    add_named_pools(manager);
}

void tenant_manager_drain(TenantManager *manager)
{
    g_autoptr(GPtrArray) tenants = registry_list(manager->resources.registry);

    manager->resources.draining = true;
    directory_watcher_stop(manager->watcher);
    for (guint i = 0; i < tenants->len; i++)
        pool_drain(tenant_pool(tenants->pdata[i]));
    event_active(manager->resources.wakeup, 0, 0);
}

void tenant_manager_free(TenantManager *manager)
{
    directory_watcher_free(manager->watcher);
    registry_free(manager->resources.registry);
    budget_free(manager->resources.budget);
    timers_free(manager->timers);
    event_free(manager->timers_event);
    event_free(manager->resources.wakeup);
    config_unref(manager->config);
    g_free(manager);
}

void tenant_manager_watch(TenantManager *manager, Callback *changed, void *data)
{
    manager->on_change = changed;
    manager->on_change_data = data;
}

PoolStats tenant_manager_stats(const TenantManager *manager)
{
    return budget_stats(manager->resources.budget);
}

FileLimits tenant_manager_limits(const TenantManager *manager)
{
    return manager->files;
}

SpoolSpace *tenant_manager_spool_space(TenantManager *manager)
{
    return &manager->resources.spool;
}

Tenant *tenant_manager_get(TenantManager *manager, const DatabaseName *name, Fault **fault)
{
    Tenant *tenant = (Tenant *)registry_lookup(manager->resources.registry, name);
    if (tenant && tenant_row_fault(tenant)) {
        fault_pass(fault, fault_copy(tenant_row_fault(tenant)));
        tenant_unref(tenant);
        return NULL;
    }
    if (tenant)
        return tenant;

    const PoolConfig *config = config_pool(manager->config, name, fault);
    return config ? tenant_new(&manager->resources, name, config) : NULL;
}

DirectoryWatcher *tenant_manager_watcher(TenantManager *manager)
{
    return manager->watcher;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(tenant_name(*(Tenant *const *)a), tenant_name(*(Tenant *const *)b));
}

GPtrArray *tenant_manager_list(TenantManager *manager)
{
    GPtrArray *tenants = registry_list(manager->resources.registry);

    g_ptr_array_sort(tenants, compare_names);
    return tenants;
}

guint tenant_manager_count(const TenantManager *manager)
{
    return registry_size(manager->resources.registry);
}
