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
} ConnectionOp;

static void start_op(Tenant *tenant, Slot *slot, Callback *work, Callback *done)
{
    ConnectionOp *op = g_new(ConnectionOp, 1);

    *op = (ConnectionOp){ tenant, pool_config_ref(tenant->config), slot, slot_connection(slot) };
    thread_pool_run(tenant->manager->completions, work, done, op);
}

static void finish_op(ConnectionOp *op)
{
    if (op->tenant->manager->draining)
        tenant_manager_schedule(op->tenant->manager);
    tenant_notify_pause_watchers(op->tenant);
    tenant_free_if_expired(op->tenant);
    pool_config_unref(op->config);
    fault_free(op->fault);
    g_free(op);
}

bool connection_op_validate(const PoolConfig *config, Connection *connection, Fault **fault)
{
    return connection_validate(connection, config->pool.validation_query,
                               config->pool.validation_timeout, fault);
}

static void do_open(void *data)
{
    ConnectionOp *op = data;
    const PoolConfig *config = op->config;

    op->connection = connection_open(&config->login, &op->fault);
    if (op->connection && config->pool.test_on_create &&
        !connection_op_validate(config, op->connection, &op->fault)) {
        g_clear_pointer(&op->connection, connection_close);
        op->fault->code = FAULT_UNAVAILABLE;
    }
}

/* Only changes are logged, and never a pattern's missing database, which any client can cause. */
static void log_open(const Tenant *tenant, const Fault *fault)
{
    if (!fault && tenant_failure(tenant))
        g_message("pool \"%s\" has connected again", tenant_name(tenant));
    else if (fault && !tenant_failure(tenant) &&
             (tenant->database_exists || !tenant->config->pattern))
        g_warning("pool \"%s\" cannot connect: %s", tenant_name(tenant), fault->message);
}

static void after_open(void *data)
{
    ConnectionOp *op = data;
    Tenant *tenant = op->tenant;
    Fault *fault = g_steal_pointer(&op->fault);
    bool missing = fault && fault->code == FAULT_UNKNOWN_DATABASE;

    log_open(tenant, fault);
    if (!fault || missing) {
        tenant->database_exists = !missing;
        tenant_update_expiry(tenant);
    }
    if (fault)
        slot_not_opened(op->slot, fault);
    else
        slot_opened(op->slot, op->connection);
    finish_op(op);
}

void connection_op_open(void *tenant, Slot *slot)
{
    start_op(tenant, slot, do_open, after_open);
}

static void do_test(void *data)
{
    ConnectionOp *op = data;

    connection_op_validate(op->config, op->connection, &op->fault);
}

static void after_test(void *data)
{
    ConnectionOp *op = data;

    slot_tested(op->slot, !op->fault);
    finish_op(op);
}

void connection_op_test(void *tenant, Slot *slot)
{
    start_op(tenant, slot, do_test, after_test);
}

static void do_close(void *data)
{
    const ConnectionOp *op = data;

    connection_close(op->connection);
}

static void after_close(void *data)
{
    ConnectionOp *op = data;

    slot_closed(op->slot);
    finish_op(op);
}

void connection_op_close(void *tenant, Slot *slot)
{
    start_op(tenant, slot, do_close, after_close);
}
