/* Makes and finds the tenants, and applies the configuration to them. Loop thread only. */
#pragma once

#include "src/tenant/directory_watcher.h"

typedef struct TenantManager TenantManager;

/* Takes a reference to `config`, and starts opening the named pools' first connections. */
TenantManager *tenant_manager_new(struct event_base *loop, CompletionQueue *completions,
                                  Config *config);

/*
 * Applies the difference. A pool whose login is unchanged keeps its connections; any other replaces
 * them as they come back, and keeps its waiters. A removed pool goes on serving requests that
 * already refer to it.
 */
void tenant_manager_reload(TenantManager *manager, Config *config);

/*
 * Closes every connection as soon as nobody is waiting for it, and breaks the loop once none is
 * left. Checkouts go on as usual, new ones too: the caller has to end them.
 */
void tenant_manager_drain(TenantManager *manager);

/* Only after a drain, with every tenant unreferenced. */
void tenant_manager_free(TenantManager *manager);

/* `changed` is called after each reload and each new list of a directory. NULL ends that. */
void tenant_manager_watch(TenantManager *manager, Callback *changed, void *data);

/* Over all pools, past and present. */
PoolStats tenant_manager_stats(const TenantManager *manager);

/* The two settings, as fitted to the limit on open files. */
typedef struct {
    int64_t max_connections;
    int64_t max_clients;
} FileLimits;

FileLimits tenant_manager_limits(const TenantManager *manager);

/* For spools that belong to no tenant. */
SpoolSpace *tenant_manager_spool_space(TenantManager *manager);

/*
 * A reference to the tenant of a name from config_resolve; one that matches a pattern is made on
 * demand, and expires with its last reference unless it has connected. Fails as config_pool does.
 */
Tenant *tenant_manager_get(TenantManager *manager, const DatabaseName *name, Fault **fault);

DirectoryWatcher *tenant_manager_watcher(TenantManager *manager);

/* The current tenants, sorted by name. The array holds references; the caller unreferences it. */
GPtrArray *tenant_manager_list(TenantManager *manager);
guint tenant_manager_count(const TenantManager *manager);
