/* The opens, tests and closes that pools ask for, each as a trip to a worker. */
#include "pool/driver/connection.h"
#include "src/tenant/tenant.h"

/* It needs no reference to its tenant, which is never freed while it has a slot. */
typedef struct {
    Tenant *tenant;
    const PoolConfig *config;
    Slot *slot;
    Connection *connection;
    Fault *fault;
} Chore;

static void send_chore(Tenant *tenant, Slot *slot, Callback *work, Callback *done)
{
    Chore *chore = g_new(Chore, 1);

    *chore = (Chore){ tenant, pool_config_ref(tenant->config), slot, slot_connection(slot) };
    workers_run(tenant->lender->workers, work, done, chore);
}

static void end_chore(Chore *chore)
{
    if (chore->tenant->lender->draining)
        lender_call_soon(chore->tenant->lender);
    tenant_review_pause(chore->tenant);
    tenant_free_if_done(chore->tenant);
    pool_config_unref(chore->config);
    fault_free(chore->fault);
    g_free(chore);
}

bool pool_config_test(const PoolConfig *config, Connection *connection, Fault **fault)
{
    return connection_validate(connection, config->pool.validation_query,
                               config->pool.validation_timeout, fault);
}

static void do_open(void *data)
{
    Chore *chore = data;
    const PoolConfig *config = chore->config;

    chore->connection = connection_open(&config->login, &chore->fault);
    if (chore->connection && config->pool.test_on_create &&
        !pool_config_test(config, chore->connection, &chore->fault)) {
        g_clear_pointer(&chore->connection, connection_close);
        chore->fault->code = FAULT_UNAVAILABLE;
    }
}

/* Only changes are logged, and never a pattern's missing database, which any client can cause. */
static void log_open(const Tenant *tenant, const Fault *fault)
{
    if (!fault && tenant_failure(tenant))
        g_message("pool \"%s\" has connected again", tenant_name(tenant));
    else if (fault && !tenant_failure(tenant) && (tenant->proven || !tenant->config->pattern))
        g_warning("pool \"%s\" cannot connect: %s", tenant_name(tenant), fault->message);
}

static void after_open(void *data)
{
    Chore *chore = data;
    Tenant *tenant = chore->tenant;
    Fault *fault = g_steal_pointer(&chore->fault);
    bool missing = fault && fault->code == FAULT_UNKNOWN_DATABASE;

    log_open(tenant, fault);
    if (!fault || missing) {
        tenant->proven = !missing;
        tenant_review_stay(tenant);
    }
    if (fault)
        slot_not_opened(chore->slot, fault);
    else
        slot_opened(chore->slot, chore->connection);
    end_chore(chore);
}

void chore_open(void *tenant, Slot *slot)
{
    send_chore(tenant, slot, do_open, after_open);
}

static void do_test(void *data)
{
    Chore *chore = data;

    pool_config_test(chore->config, chore->connection, &chore->fault);
}

static void after_test(void *data)
{
    Chore *chore = data;

    slot_tested(chore->slot, !chore->fault);
    end_chore(chore);
}

void chore_test(void *tenant, Slot *slot)
{
    send_chore(tenant, slot, do_test, after_test);
}

static void do_close(void *data)
{
    const Chore *chore = data;

    connection_close(chore->connection);
}

static void after_close(void *data)
{
    Chore *chore = data;

    slot_closed(chore->slot);
    end_chore(chore);
}

void chore_close(void *tenant, Slot *slot)
{
    send_chore(tenant, slot, do_close, after_close);
}
