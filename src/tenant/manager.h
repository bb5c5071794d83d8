/*
 * From a database's name to work on one of its connections. The tenant manager gives the pools
 * their clock and their workers. Loop thread only, but for CheckoutTask.work; no callback is made
 * from inside the call that asked for it.
 */
#pragma once

#include "src/config/config.h"
#include "src/core/thread_pool.h"

typedef struct TenantManager TenantManager;
typedef struct Tenant Tenant;
typedef struct Checkout Checkout;

/* Takes a reference to `config`, and starts opening the named pools' first connections. */
TenantManager *tenant_manager_new(struct event_base *loop, CompletionQueue *completions,
                                  Config *config);

/*
 * Applies the difference. A pool whose login is unchanged keeps its connections; any other replaces
 * them as they come back, and keeps its waiters. A pool that is gone serves those who hold it.
 */
void tenant_manager_reload(TenantManager *manager, Config *config);

/*
 * Closes every connection as soon as nobody is waiting for it, and calls `drained` once none is
 * left. Checkouts go on as usual, new ones too, so it is for the caller to end them.
 */
void tenant_manager_drain(TenantManager *manager, Callback *drained, void *data);

/* Only after `drained`, with every tenant unreferenced. */
void tenant_manager_free(TenantManager *manager);

/* Over all pools, past and present. */
PoolStats tenant_manager_stats(const TenantManager *manager);

/* max_connections and max_clients, as fitted to the limit on open files. */
int64_t tenant_manager_max_connections(const TenantManager *manager);
int64_t tenant_manager_max_clients(const TenantManager *manager);

/* For spools that belong to no tenant. */
SpoolSpace *tenant_manager_spool_space(TenantManager *manager);

/*
 * A reference to the tenant of a name from config_resolve; a pattern's is made now if need be, and
 * forgotten with its last reference unless it has connected. Fails with FAULT_UNKNOWN_DATABASE.
 */
Tenant *tenant_manager_get(TenantManager *manager, const DatabaseName *name, Fault **fault);

/* The same, but NULL rather than make one. */
Tenant *tenant_manager_find(TenantManager *manager, const DatabaseName *name);

/* The tenants that exist now, by name. The array holds references; the caller unreferences it. */
GPtrArray *tenant_manager_list(TenantManager *manager);
guint tenant_manager_count(const TenantManager *manager);

Tenant *tenant_ref(Tenant *tenant);
void tenant_unref(Tenant *tenant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tenant, tenant_unref)

const char *tenant_name(const Tenant *tenant);

/* A reload replaces it, so whoever copies its `write` takes a reference for that text's sake. */
const PoolConfig *tenant_config(const Tenant *tenant);

/* Its share of max_spool, which lives as long as the tenant. */
SpoolSpace *tenant_spool_space(Tenant *tenant);

PoolStats tenant_stats(const Tenant *tenant);

/* Why the last attempt to connect failed; NULL if it succeeded. */
const Fault *tenant_failure(const Tenant *tenant);

/* A paused tenant closes its connections as they come free, and borrowers wait as usual. */
void tenant_set_paused(Tenant *tenant, bool paused);
bool tenant_is_paused(const Tenant *tenant);

/* In any state, from opening to closing. */
int64_t tenant_connection_count(const Tenant *tenant);

/* Until unwatched, `event` is made active when the pause has left no connection, or has ended. */
void tenant_watch_pause(Tenant *tenant, struct event *event);
void tenant_unwatch_pause(Tenant *tenant, struct event *event);

/* Replaces every connection: the idle ones now, the others as they come back. */
void tenant_reconnect(Tenant *tenant);

typedef enum {
    CHECKOUT_RELEASE, /* roll back whatever is open, and give the connection back */
    CHECKOUT_KEEP,    /* hold on to it, for checkout_run */
    CHECKOUT_RETRY,   /* it died and no harm was done: call `work` again on another, a few times at
                     most,   unless this checkout has been kept, in which case it ends */
} CheckoutNext;

typedef struct {
    /* Optional. A connection is at hand: the last moment to change what `work` will do. Once. */
    void (*start)(void *data);
    /* On a worker. */
    CheckoutNext (*work)(Connection *connection, SchemaCache *cache, void *data);
    /*
     * Once. `fault` is borrowed, and says why there was no connection; it is NULL if `work` ran and
     * has the last word. Unless that was CHECKOUT_KEEP, the checkout is gone when this is called.
     */
    void (*done)(void *data, const Fault *fault);
} CheckoutTask;

/*
 * Queues for a connection for at most `max_wait`, then runs the task on it. Validating, working and
 * cleaning up are one trip to a worker. The checkout holds a reference to the tenant.
 */
Checkout *checkout_start(Tenant *tenant, GTimeSpan max_wait, const CheckoutTask *task, void *data);

/* Runs another task on a kept checkout that is running none. */
void checkout_run(Checkout *checkout, const CheckoutTask *task, void *data);

/* Ends a kept checkout that is running no task, as CHECKOUT_RELEASE does. */
void checkout_release(Checkout *checkout);

/*
 * True if the checkout was still waiting: it is gone, and no callback follows. Otherwise its task
 * is with a worker, and `done` follows as usual.
 */
bool checkout_cancel(Checkout *checkout);

/* Has the driver give up the running task's call, at the cost of the connection. */
void checkout_interrupt(Checkout *checkout);
