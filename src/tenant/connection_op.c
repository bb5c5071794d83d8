/* Opens, tests and closes connections on a worker when a pool asks. */
#include "pool/driver/connection.h"
#include "pool/driver/relay.h"
#include "src/tenant/internal.h"

typedef enum {
    OP_OPEN,
    OP_TEST,
    OP_CLOSE,
} ConnectionOpKind;

/* It needs no reference to its tenant, which is never freed while it has a slot. */
typedef struct {
    ConnectionOpKind kind;
    Tenant *tenant;
    const PoolConfig *config;
    Slot *slot;
    Connection *connection;
    Fault *fault;
} ConnectionOp;

bool connection_op_end_relay(const PoolConfig *config, Connection *connection, Fault **fault)
{
    return !connection->relay || connection_clean(connection, &config->login) ||
           fault_set(fault, FAULT_UNAVAILABLE, "its session could not be reset");
}

bool connection_op_validate(const PoolConfig *config, Connection *connection, Fault **fault)
{
    if (config->pool.validation_query && !connection_op_end_relay(config, connection, fault))
        return false;
    return connection_validate(connection, config->pool.validation_query,
                               config->pool.validation_timeout, fault);
}

static void open_connection(ConnectionOp *op)
{
    op->connection = connection_open(&op->config->login, &op->fault);
    if (op->connection && op->config->pool.test_on_create &&
        !connection_op_validate(op->config, op->connection, &op->fault)) {
        g_clear_pointer(&op->connection, connection_close);
        op->fault->code = FAULT_UNAVAILABLE;
    }
}

static void run_on_worker(void *data)
{
    ConnectionOp *op = data;

    if (op->kind == OP_OPEN)
        open_connection(op);
    else if (op->kind == OP_TEST)
        connection_op_validate(op->config, op->connection, &op->fault);
    else
        connection_close(op->connection);
}

static void report_to_pool(void *data)
{
    ConnectionOp *op = data;

    if (op->kind == OP_OPEN) {
        tenant_record_open(op->tenant, op->fault);
        if (op->fault)
            slot_not_opened(op->slot, g_steal_pointer(&op->fault));
        else
            slot_opened(op->slot, op->connection);
    } else if (op->kind == OP_TEST) {
        slot_tested(op->slot, !op->fault);
    } else {
        slot_closed(op->slot);
    }
    tenant_after_connection_op(op->tenant);
    pool_config_unref(op->config);
    fault_free(op->fault);
    g_free(op);
}

static void start_op(ConnectionOpKind kind, Tenant *tenant, Slot *slot)
{
    const PoolConfig *config = pool_config_ref(tenant_config(tenant));
    ConnectionOp *op = g_new(ConnectionOp, 1);

    *op = (ConnectionOp){ kind, tenant, config, slot, slot_connection(slot) };
    connection_unwatch(op->connection);
    thread_pool_run(tenant_resources(tenant)->completions, run_on_worker, report_to_pool, op);
}

void connection_op_open(void *tenant, Slot *slot)
{
    start_op(OP_OPEN, tenant, slot);
}

void connection_op_test(void *tenant, Slot *slot)
{
    start_op(OP_TEST, tenant, slot);
}

void connection_op_close(void *tenant, Slot *slot)
{
    start_op(OP_CLOSE, tenant, slot);
}
