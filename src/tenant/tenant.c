/* A tenant's settings, pool and schema cache, and the rules for how long it is kept. */
#include "src/tenant/internal.h"

/*
 * A schema cache can be most of a tenant's memory. A tenant with connections of its own fills it
 * again at little cost beside the login, so 1,024 of those keep theirs. One that shares connections
 * pays for no login, and weighs only as much as it has descriptions, so that many more can.
 */
enum {
    FULL_SCHEMA_WEIGHT = 64,
    MAX_SCHEMA_WEIGHT = 1024 * FULL_SCHEMA_WEIGHT,
};

struct Tenant {
    RegistryEntry entry; /* first, so that a pointer to it is one to the tenant */
    TenantResources *resources;
    const PoolConfig *config;
    Pool *pool;
    SchemaCache *schema_cache; /* or NULL */
    GList schema_lru_link;
    guint schema_weight;
    SpoolSpace spool;
    RateLimit rate_limit;
    Traffic traffic;
    Fault *row_fault;
    guint move_count;
    int64_t pinned_count;
    bool paused_by_request;
    GSList *pause_watchers; /* of struct event */
    bool database_exists;   /* as of the last attempt to connect that could tell */
    bool scope_is_verified;
    bool expired; /* it is freed when its last connection has closed */
};

/* As with connections, a quarter is left for the other tenants. */
static void update_spool_limit(Tenant *tenant)
{
    int64_t whole = tenant->resources->spool.max_on_disk;

    tenant->spool.max_on_disk = whole == NO_LIMIT ? NO_LIMIT : whole - whole / 4;
}

static void set_schema_weight(Tenant *tenant, guint weight)
{
    tenant->resources->schema_weight += weight - tenant->schema_weight;
    tenant->schema_weight = weight;
}

/* Requests under way keep the SchemaCache that they began with. */
static void drop_schema_cache(Tenant *tenant)
{
    if (tenant->schema_cache)
        g_queue_unlink(&tenant->resources->schema_lru, &tenant->schema_lru_link);
    g_clear_pointer(&tenant->schema_cache, schema_cache_unref);
    set_schema_weight(tenant, 0);
}

static void weigh_schema_cache(Tenant *tenant)
{
    TenantResources *resources = tenant->resources;
    guint weight =
        tenant->config->share_key ? schema_cache_count(tenant->schema_cache) : FULL_SCHEMA_WEIGHT;

    set_schema_weight(tenant, CLAMP(weight, 1, FULL_SCHEMA_WEIGHT));
    while (resources->schema_weight > MAX_SCHEMA_WEIGHT)
        drop_schema_cache(g_queue_peek_head(&resources->schema_lru));
}

SchemaCache *tenant_use_schema_cache(Tenant *tenant)
{
    GQueue *schema_lru = &tenant->resources->schema_lru;

    if (tenant->schema_cache)
        g_queue_unlink(schema_lru, &tenant->schema_lru_link);
    else
        tenant->schema_cache = schema_cache_new(&tenant->config->database);
    g_queue_push_tail_link(schema_lru, &tenant->schema_lru_link);
    return schema_cache_ref(tenant->schema_cache);
}

/* A name without a database is not kept, or a flood of such names would fill the memory. */
static void update_expiry(Tenant *tenant)
{
    if (!tenant->config->pattern || tenant->paused_by_request)
        tenant->entry.keep_for = NO_LIMIT;
    else
        tenant->entry.keep_for = tenant->database_exists ? tenant->config->max_unused : 0;
}

static void notify_pause_watchers(Tenant *tenant)
{
    if (pool_is_paused(tenant->pool) && tenant_connection_count(tenant) > 0)
        return;
    for (GSList *watcher = tenant->pause_watchers; watcher; watcher = watcher->next)
        event_active(watcher->data, 0, 0);
}

static void update_pause(Tenant *tenant)
{
    bool paused = tenant->paused_by_request || tenant->config->paused || tenant->row_fault;

    if (paused != pool_is_paused(tenant->pool))
        pool_set_paused(tenant->pool, paused);
    notify_pause_watchers(tenant);
}

/* Takes over the reference to `config`. */
static void configure(Tenant *tenant, const PoolConfig *config)
{
    const PoolConfig *before = tenant->config;
    bool same_login = before && options_equal(login_options, &before->login, &config->login) &&
                      g_str_equal(before->server, config->server);
    bool same_place = same_login && options_equal(scope_options, &before->scope, &config->scope);

    tenant->config = config;
    tenant->move_count += !same_place;
    tenant->scope_is_verified &= same_place;
    if (!same_place || !options_equal(database_options, &before->database, &config->database))
        drop_schema_cache(tenant);
    /* A pause begins before the pool moves and ends after, so that no waiter slips through. */
    if (before && config->paused)
        update_pause(tenant);
    pool_configure(tenant->pool, &config->pool, config->server, config->share_key,
                   before && !same_login);
    update_pause(tenant);
    update_expiry(tenant);
    pool_config_unref(before);
}

Tenant *tenant_new(TenantResources *resources, const DatabaseName *name, const PoolConfig *config)
{
    Tenant *tenant = g_new0(Tenant, 1);

    registry_add(resources->registry, &tenant->entry, name);
    tenant->resources = resources;
    tenant->schema_lru_link.data = tenant;
    tenant->pool = pool_new(resources->budget, tenant_name(tenant), tenant);
    tenant->spool.parent = &resources->spool;
    tenant->spool.max_in_memory = resources->spool.max_in_memory / 2;
    update_spool_limit(tenant);
    configure(tenant, config);
    if (resources->draining)
        pool_drain(tenant->pool);
    return tenant;
}

/* Its old settings may lead to a database that it has left, so they must not serve meanwhile. */
static void hold_for_row(Tenant *tenant, Fault *taken)
{
    if (!tenant->row_fault)
        g_warning("pool \"%s\" is held: %s", tenant_name(tenant), taken->message);
    fault_free(tenant->row_fault);
    tenant->row_fault = taken;
    update_pause(tenant);
}

void tenant_reload(Tenant *tenant, Config *config)
{
    update_spool_limit(tenant);
    if (!tenant->row_fault && config_pool_is_current(config, tenant->config))
        return;

    g_autoptr(Fault) fault = NULL;
    const PoolConfig *changed = config_pool(config, &tenant->entry.name, &fault);
    if (changed) {
        fault_clear(&tenant->row_fault);
        configure(tenant, changed);
    } else if (fault->code == FAULT_UNAVAILABLE) {
        hold_for_row(tenant, g_steal_pointer(&fault));
    } else {
        registry_entry_remove(&tenant->entry);
        pool_drain(tenant->pool);
    }
}

const Fault *tenant_row_fault(const Tenant *tenant)
{
    return tenant->row_fault;
}

static void free_if_expired(Tenant *tenant)
{
    if (!tenant->expired || !pool_is_empty(tenant->pool))
        return;
    pool_free(tenant->pool);
    drop_schema_cache(tenant);
    pool_config_unref(tenant->config);
    fault_free(tenant->row_fault);
    g_free(tenant);
}

void tenant_expire(RegistryEntry *entry)
{
    Tenant *tenant = (Tenant *)entry;

    tenant->expired = true;
    pool_drain(tenant->pool);
    free_if_expired(tenant);
}

Tenant *tenant_ref(Tenant *tenant)
{
    registry_entry_ref(&tenant->entry);
    return tenant;
}

void tenant_unref(Tenant *tenant)
{
    if (tenant)
        registry_entry_unref(&tenant->entry);
}

const char *tenant_name(const Tenant *tenant)
{
    return tenant->entry.name.text;
}

TenantResources *tenant_resources(const Tenant *tenant)
{
    return tenant->resources;
}

Pool *tenant_pool(const Tenant *tenant)
{
    return tenant->pool;
}

const PoolConfig *tenant_config(const Tenant *tenant)
{
    return tenant->config;
}

bool tenant_is_removed(const Tenant *tenant)
{
    return !tenant->entry.listed;
}

bool tenant_is_known_to_exist(const Tenant *tenant)
{
    return tenant->database_exists;
}

RateLimit *tenant_rate_limit(Tenant *tenant)
{
    return &tenant->rate_limit;
}

Traffic *tenant_traffic(Tenant *tenant)
{
    return &tenant->traffic;
}

SpoolSpace *tenant_spool_space(Tenant *tenant)
{
    return &tenant->spool;
}

bool tenant_is_paused_by_request(const Tenant *tenant)
{
    return tenant->paused_by_request;
}

void tenant_set_paused(Tenant *tenant, bool paused)
{
    tenant->paused_by_request = paused;
    update_pause(tenant);
    update_expiry(tenant);
}

int64_t tenant_connection_count(const Tenant *tenant)
{
    PoolStats stats = pool_stats(tenant->pool);

    return stats.active + stats.idle + stats.opening + stats.testing + stats.closing;
}

void tenant_watch_pause(Tenant *tenant, struct event *event)
{
    tenant->pause_watchers = g_slist_prepend(tenant->pause_watchers, event);
    notify_pause_watchers(tenant);
}

void tenant_unwatch_pause(Tenant *tenant, struct event *event)
{
    tenant->pause_watchers = g_slist_remove(tenant->pause_watchers, event);
}

guint tenant_move_count(const Tenant *tenant)
{
    return tenant->move_count;
}

int64_t tenant_pinned_count(const Tenant *tenant)
{
    return tenant->pinned_count;
}

void tenant_count_pinned(Tenant *tenant, int change)
{
    tenant->pinned_count += change;
}

void tenant_reconnect(Tenant *tenant)
{
    tenant->move_count++;
    drop_schema_cache(tenant);
    pool_reconnect(tenant->pool);
}

/* Only changes are logged, and never a pattern's missing database, which any client can cause. */
void tenant_record_open(Tenant *tenant, const Fault *fault)
{
    bool was_failing = pool_failure(tenant->pool);

    if (!fault && was_failing)
        g_message("pool \"%s\" has connected again", tenant_name(tenant));
    else if (fault && !was_failing && (tenant->database_exists || !tenant->config->pattern))
        g_warning("pool \"%s\" cannot connect: %s", tenant_name(tenant), fault->message);
    if (fault ? fault->code == FAULT_UNKNOWN_DATABASE : !tenant->config->share_key) {
        tenant->database_exists = !fault;
        update_expiry(tenant);
    }
}

bool tenant_needs_verifying(const Tenant *tenant)
{
    return tenant->config->share_key && !(tenant->scope_is_verified && tenant->database_exists);
}

void tenant_record_verified(Tenant *tenant, const PoolConfig *config)
{
    if (config != tenant->config)
        return;
    tenant->scope_is_verified = tenant->database_exists = true;
    update_expiry(tenant);
}

void tenant_after_return(Tenant *tenant)
{
    if (tenant->schema_cache)
        weigh_schema_cache(tenant);
    notify_pause_watchers(tenant);
}

void tenant_after_checkout(Tenant *tenant)
{
    if (tenant->resources->draining)
        event_active(tenant->resources->wakeup, 0, 0);
    registry_entry_mark_used(&tenant->entry);
    tenant_unref(tenant);
}

void tenant_after_connection_op(Tenant *tenant)
{
    if (tenant->resources->draining)
        event_active(tenant->resources->wakeup, 0, 0);
    notify_pause_watchers(tenant);
    free_if_expired(tenant);
}
