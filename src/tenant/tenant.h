/* What the tenant manager's own files share. The rest of the server uses lender.h. */
#pragma once

#include "lookup/directory.h"
#include "pool/pool.h"
#include "src/tenant/manager.h"

/* The descriptors that the process may open, shared out. */
typedef struct {
    int64_t max_connections;
    int64_t max_clients;
} FileLimits;

struct TenantManager {
    CompletionQueue *completions;
    Config *config;
    FileLimits files;
    SpoolSpace spool;

    Timers *timers;
    struct event *timers_event;
    Budget *budget;
    Directory *directory;
    GQueue schema_lru; /* tenants that have a SchemaCache, least recently used first */

    /* Calls to the rest of the server wait here until the pools are at rest. */
    GQueue ready_checkouts;
    struct event *ready_event;

    bool draining;
    Callback *drained;
    void *drained_data;
};

struct Tenant {
    DirectoryEntry entry; /* first, so that each is the other */
    TenantManager *manager;
    const PoolConfig *config;
    Pool *pool;
    SchemaCache *database; /* or NULL */
    GList schema_lru_link;
    SpoolSpace spool;
    GSList *pause_watchers; /* of struct event */
    bool database_exists;   /* its database was there when last looked for */
    bool expired;           /* and freed with its last connection */
};

/* lender.c */
void tenant_manager_schedule(TenantManager *manager);

/* file_limit.c: raises the limit as far as it may, and lowers these two settings to fit it. */
FileLimits file_limits_fit(const ServerSettings *settings);

/* tenant.c. Both take over the reference to `config`. */
Tenant *tenant_new(TenantManager *manager, const DatabaseName *name, const PoolConfig *config);
void tenant_configure(Tenant *tenant, const PoolConfig *config);
SchemaCache *tenant_use_schema_cache(Tenant *tenant);
void tenant_update_spool_limit(Tenant *tenant);
void tenant_update_expiry(Tenant *tenant);
void tenant_notify_pause_watchers(Tenant *tenant);
void tenant_expire(DirectoryEntry *entry);
void tenant_free_if_expired(Tenant *tenant);

/* chore.c and loan.c: the pools' hooks. */
void connection_op_open(void *tenant, Slot *slot);
void connection_op_test(void *tenant, Slot *slot);
void connection_op_close(void *tenant, Slot *slot);
void checkout_grant(Waiter *waiter, Slot *slot);
void checkout_refuse(Waiter *waiter, Fault *taken);

/* loan.c: goes on with a checkout from ready_checkouts. */
void checkout_resume(Checkout *checkout);

/* chore.c: the pool's validation, on a worker. */
bool connection_op_validate(const PoolConfig *config, Connection *connection, Fault **fault);
