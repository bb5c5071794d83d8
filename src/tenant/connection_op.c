/* Opens, tests and closes connections on a worker when a pool asks. */
#include "pool/driver/connection.h"
#include "src/tenant/internal.h"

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

    *op = (ConnectionOp){ tenant, pool_config_ref(tenant_config(tenant)), slot,
                          slot_connection(slot) };
    thread_pool_run(tenant_resources(tenant)->completions, work, done, op);
}

static void finish_op(ConnectionOp *op)
{
    tenant_after_connection_op(op->tenant);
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

static void after_open(void *data)
{
    ConnectionOp *op = data;

    tenant_record_open(op->tenant, op->fault);
    if (op->fault)
        slot_not_opened(op->slot, g_steal_pointer(&op->fault));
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
