/* What the lender's own files share. The rest of the server uses lender.h. */
#pragma once

#include "lookup/directory.h"
#include "pool/pool.h"
#include "src/tenant/manager.h"

/* The descriptors that the process may open, shared out. */
typedef struct {
    int64_t max_connections;
    int64_t max_clients;
} FileShares;

struct Lender {
    Workers *workers;
    Config *config;
    FileShares files;
    SpoolSpace spool;

    Timers *timers;
    struct event *timers_event;
    Budget *budget;
    Directory *directory;
    GQueue caching; /* tenants that have a Database, least recently used first */

    /* Calls to the rest of the server wait here until the pools are at rest. */
    GQueue due_loans;
    struct event *due_event;

    bool draining;
    Callback *drained;
    void *drained_data;
};

struct Tenant {
    Listing listing; /* first, so that each is the other */
    Lender *lender;
    const PoolConfig *config;
    Pool *pool;
    Database *database; /* or NULL */
    GList caching_link;
    SpoolSpace spool;
    GSList *pause_watchers; /* of struct event */
    bool proven;            /* its database was there when last looked for */
    bool forgotten;         /* and freed with its last connection */
};

/* lender.c */
void lender_call_soon(Lender *lender);

/* file_limit.c: raises the limit as far as it may, and lowers these two settings to fit it. */
FileShares fit_to_file_limit(const ServerSettings *settings);

/* tenant.c. Both take over the reference to `config`. */
Tenant *tenant_new(Lender *lender, const DatabaseName *name, const PoolConfig *config);
void tenant_configure(Tenant *tenant, const PoolConfig *config);
Database *tenant_use_database(Tenant *tenant);
void tenant_share_spool(Tenant *tenant);
void tenant_review_stay(Tenant *tenant);
void tenant_review_pause(Tenant *tenant);
void tenant_forget(Listing *listing);
void tenant_free_if_done(Tenant *tenant);

/* chore.c and loan.c: the pools' hooks. */
void chore_open(void *tenant, Slot *slot);
void chore_test(void *tenant, Slot *slot);
void chore_close(void *tenant, Slot *slot);
void loan_grant(Waiter *waiter, Slot *slot);
void loan_refuse(Waiter *waiter, Fault *taken);

/* loan.c: goes on with a loan from due_loans. */
void loan_proceed(Loan *loan);

/* chore.c: the pool's validation, on a worker. */
bool pool_config_test(const PoolConfig *config, Connection *connection, Fault **fault);
