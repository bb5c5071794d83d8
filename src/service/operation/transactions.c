/* Begin, commit and rollback of a client transaction. */
#include "src/service/operation/handlers.h"

bool prepare_begin(const Admission *admission, WriteRequest *write G_GNUC_UNUSED, Fault **fault)
{
    if (admission->options.read_only)
        return access_require(admission->client, ALLOW_QUERY, "read-only transactions", fault);
    return access_require(admission->client, ALLOW_WRITE | ALLOW_SQL, "transactions that write",
                          fault);
}

static bool begin(Connection *connection, const WriteOptions *options, bool read_only,
                  Fault **fault)
{
    const Driver *driver = connection->driver;
    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };

    if (!connection->dialect->has_transactions &&
        (read_only || !connection->dialect->defers_writes))
        return fault_set(fault, FAULT_NONTRANSACTIONAL, "%s has no transactions",
                         connection->dialect->name);
    /* BEGIN may be deferred, and this is the last chance to replace a dead connection unseen. */
    if (!driver->ping(connection, fault) || !driver->set_timeouts(connection, &timeouts, fault))
        return false;
    /* Where only records can be held back, a query must not write. */
    read_only |= connection->dialect->defers_writes;
    return driver->begin(connection, read_only ? TRANSACTION_SNAPSHOT : TRANSACTION_WRITE, fault);
}

CheckoutNext work_begin(Connection *connection, SchemaCache *cache G_GNUC_UNUSED, Request *request,
                        Fault **fault)
{
    const WriteRequest *write = request_write(request);

    if (begin(connection, &write->options, request_admission(request)->options.read_only, fault))
        return CHECKOUT_KEEP;
    return connection->broken && !write->cancelled ? CHECKOUT_RETRY : CHECKOUT_RELEASE;
}

CheckoutNext work_commit(Connection *connection, SchemaCache *cache G_GNUC_UNUSED,
                         Request *request G_GNUC_UNUSED, Fault **fault)
{
    connection->driver->commit(connection, fault);
    return CHECKOUT_RELEASE;
}

/* Releasing a checkout rolls it back. */
CheckoutNext work_rollback(Connection *connection G_GNUC_UNUSED, SchemaCache *cache G_GNUC_UNUSED,
                           Request *request G_GNUC_UNUSED, Fault **fault G_GNUC_UNUSED)
{
    return CHECKOUT_RELEASE;
}
