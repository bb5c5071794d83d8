/* One database name: its settings, its pool and its schema cache, for as long as it is wanted. */
#include "src/tenant/tenant.h"

/* A schema cache is most of a tenant's memory, and is cheap to fill again. */
enum {
    MAX_SCHEMA_CACHES = 1024
};

Tenant *tenant_new(TenantManager *manager, const DatabaseName *name, const PoolConfig *config)
{
    Tenant *tenant = g_new0(Tenant, 1);

    directory_add(manager->directory, &tenant->entry, name);
    tenant->manager = manager;
    tenant->schema_lru_link.data = tenant;
    tenant->pool = pool_new(manager->budget, tenant_name(tenant), tenant);
    tenant->spool.parent = &manager->spool;
    tenant->spool.max_in_memory = manager->spool.max_in_memory / 2;
    tenant_update_spool_limit(tenant);
    tenant_configure(tenant, config);
    if (manager->draining)
        pool_drain(tenant->pool);
    return tenant;
}

/* As with connections, a quarter is left for the others. */
void tenant_update_spool_limit(Tenant *tenant)
{
    int64_t whole = tenant->manager->spool.max_on_disk;

    tenant->spool.max_on_disk = whole == NO_LIMIT ? NO_LIMIT : whole - whole / 4;
}

/* Requests under way keep the SchemaCache that they began with. */
static void drop_schema_cache(Tenant *tenant)
{
    if (tenant->database)
        g_queue_unlink(&tenant->manager->schema_lru, &tenant->schema_lru_link);
    g_clear_pointer(&tenant->database, schema_cache_unref);
}

SchemaCache *tenant_use_schema_cache(Tenant *tenant)
{
    GQueue *schema_lru = &tenant->manager->schema_lru;

    if (tenant->database)
        g_queue_unlink(schema_lru, &tenant->schema_lru_link);
    else
        tenant->database = schema_cache_new(&tenant->config->database);
    g_queue_push_tail_link(schema_lru, &tenant->schema_lru_link);
    if (schema_lru->length > MAX_SCHEMA_CACHES)
        drop_schema_cache(g_queue_peek_head(schema_lru));
    return schema_cache_ref(tenant->database);
}

void tenant_configure(Tenant *tenant, const PoolConfig *config)
{
    const PoolConfig *before = tenant->config;
    bool same_login = before && options_equal(login_options, &before->login, &config->login) &&
                      g_str_equal(before->server, config->server);

    tenant->config = config;
    if (!same_login || !options_equal(database_options, &before->database, &config->database))
        drop_schema_cache(tenant);
    pool_configure(tenant->pool, &config->pool, config->server, before && !same_login);
    tenant_update_expiry(tenant);
    pool_config_unref(before);
}

/* A name that has led nowhere is not kept, or a flood of them would fill the memory. */
void tenant_update_expiry(Tenant *tenant)
{
    bool permanent = !tenant->config->pattern || tenant_is_paused(tenant);

    directory_entry_keep_for(&tenant->entry, permanent                 ? NO_LIMIT
                                             : tenant->database_exists ? tenant->config->max_unused
                                                                       : 0);
}

void tenant_expire(DirectoryEntry *entry)
{
    Tenant *tenant = (Tenant *)entry;

    tenant->expired = true;
    pool_drain(tenant->pool);
    tenant_free_if_expired(tenant);
}

void tenant_free_if_expired(Tenant *tenant)
{
    if (!tenant->expired || !pool_is_empty(tenant->pool))
        return;
    pool_free(tenant->pool);
    drop_schema_cache(tenant);
    pool_config_unref(tenant->config);
    g_free(tenant);
}

Tenant *tenant_ref(Tenant *tenant)
{
    directory_entry_ref(&tenant->entry);
    return tenant;
}

void tenant_unref(Tenant *tenant)
{
    if (tenant)
        directory_entry_unref(&tenant->entry);
}

const char *tenant_name(const Tenant *tenant)
{
    return tenant->entry.name.text;
}

const PoolConfig *tenant_config(const Tenant *tenant)
{
    return tenant->config;
}

SpoolSpace *tenant_spool_space(Tenant *tenant)
{
    return &tenant->spool;
}

PoolStats tenant_stats(const Tenant *tenant)
{
    return pool_stats(tenant->pool);
}

const Fault *tenant_failure(const Tenant *tenant)
{
    return pool_failure(tenant->pool);
}

void tenant_set_paused(Tenant *tenant, bool paused)
{
    pool_set_paused(tenant->pool, paused);
    tenant_update_expiry(tenant);
    tenant_notify_pause_watchers(tenant);
}

bool tenant_is_paused(const Tenant *tenant)
{
    return pool_is_paused(tenant->pool);
}

int64_t tenant_connection_count(const Tenant *tenant)
{
    PoolStats stats = tenant_stats(tenant);

    return stats.active + stats.idle + stats.opening + stats.testing + stats.closing;
}

void tenant_notify_pause_watchers(Tenant *tenant)
{
    if (tenant_is_paused(tenant) && tenant_connection_count(tenant) > 0)
        return;
    for (GSList *watcher = tenant->pause_watchers; watcher; watcher = watcher->next)
        event_active(watcher->data, 0, 0);
}

void tenant_watch_pause(Tenant *tenant, struct event *event)
{
    tenant->pause_watchers = g_slist_prepend(tenant->pause_watchers, event);
    tenant_notify_pause_watchers(tenant);
}

void tenant_unwatch_pause(Tenant *tenant, struct event *event)
{
    tenant->pause_watchers = g_slist_remove(tenant->pause_watchers, event);
}

void tenant_reconnect(Tenant *tenant)
{
    drop_schema_cache(tenant);
    pool_reconnect(tenant->pool);
}
