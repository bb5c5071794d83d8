/* What the files of this folder share. Calls go from manager.c down to tenant.c, and never up. */
#pragma once

#include "lookup/registry.h"
#include "src/tenant/manager.h"

/* What all tenants have in common. The manager owns it. */
typedef struct {
    CompletionQueue *completions;
    SpoolSpace spool;
    Budget *budget;
    Registry *registry;
    GQueue schema_lru;   /* tenants that have a SchemaCache, least recently used first */
    guint schema_weight; /* of all those */
    bool draining;

    /* A pool's hooks must not call back into it, so checkouts go on from the loop's next turn. */
    GQueue ready_checkouts;
    struct event *wakeup; /* resumes those, and checks whether a drain is complete */
} TenantResources;

/* checkout.c: two of the pools' hooks, and the step that follows either. */
void checkout_grant(Waiter *waiter, Slot *slot);
void checkout_refuse(Waiter *waiter, Fault *taken);
void checkout_resume(Checkout *checkout);

/* connection_op.c: the other hooks, and the pool's validation, which runs on a worker. */
void connection_op_open(void *tenant, Slot *slot);
void connection_op_test(void *tenant, Slot *slot);
void connection_op_close(void *tenant, Slot *slot);
bool connection_op_validate(const PoolConfig *config, Connection *connection, Fault **fault);
/* Also on a worker: gives the connection back to its driver, if a relay has it. */
bool connection_op_end_relay(const PoolConfig *config, Connection *connection, Fault **fault);

/* tenant.c. Takes over the reference to `config`. */
Tenant *tenant_new(TenantResources *resources, const DatabaseName *name, const PoolConfig *config);
void tenant_reload(Tenant *tenant, Config *config);
/* Why its directory gives it no settings for now, or NULL. It is paused meanwhile. */
const Fault *tenant_row_fault(const Tenant *tenant);
/* How often its login or scope has changed, or it has been told to reconnect. */
guint tenant_move_count(const Tenant *tenant);
void tenant_expire(RegistryEntry *entry);
TenantResources *tenant_resources(const Tenant *tenant);
SchemaCache *tenant_use_schema_cache(Tenant *tenant);

/* Before the pool is told. `fault` is NULL if the connection opened. */
void tenant_record_open(Tenant *tenant, const Fault *fault);

/* A login shows nothing of a tenant that shares connections, so a checkout verifies its scope. */
bool tenant_needs_verifying(const Tenant *tenant);
void tenant_record_verified(Tenant *tenant, const PoolConfig *config);

/* Notes what the checkout has left: more descriptions, and perhaps no connection. */
void tenant_after_return(Tenant *tenant);

/* Either may free the tenant. The first drops the checkout's reference. */
void tenant_after_checkout(Tenant *tenant);
void tenant_after_connection_op(Tenant *tenant);

/* file_limit.c: raises the limit as far as it may, and lowers these two settings to fit it. */
FileLimits file_limits_fit(const ServerSettings *settings);
