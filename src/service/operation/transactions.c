/* Begin, commit and rollback of a client transaction. */
#include "src/core/json.h"
#include "src/service/operation/handlers.h"

bool prepare_begin(const Admission *admission, WriteRequest *write G_GNUC_UNUSED, Fault **fault)
{
    const RequestOptions *options = &admission->options;

    if ((options->export_snapshot || options->snapshot) && !options->read_only)
        return fault_set(fault, FAULT_BAD_REQUEST, "only read-only transactions share a snapshot");
    if (options->read_only)
        return access_require(admission->client, ALLOW_QUERY, "read-only transactions", fault);
    return access_require(admission->client, ALLOW_WRITE | ALLOW_SQL, "transactions that write",
                          fault);
}

static bool set_isolation(Connection *connection, const RequestOptions *asked, Fault **fault)
{
    if (asked->isolation == ISOLATION_READ_COMMITTED)
        return true;
    if (!connection->dialect->has_transactions)
        return fault_set(fault, FAULT_NONTRANSACTIONAL, "%s has no isolation levels",
                         connection->dialect->name);
    connection->isolation = asked->isolation;
    /* The catalog may be read as of the snapshot, just as if users' SQL had chosen the level. */
    connection->dirty = true;
    return true;
}

static bool begin(Connection *connection, const WriteOptions *options, const RequestOptions *asked,
                  Fault **fault)
{
    const Driver *driver = connection->driver;
    bool read_only = asked->read_only;

    if (!connection->dialect->has_transactions &&
        (read_only || !connection->dialect->defers_writes))
        return fault_set(fault, FAULT_NONTRANSACTIONAL, "%s has no transactions",
                         connection->dialect->name);
    /* BEGIN may be deferred, and this is the last chance to replace a dead connection unseen. */
    if (!driver->ping(connection, fault) || !write_options_set_timeouts(options, connection, fault))
        return false;
    if (!set_isolation(connection, asked, fault))
        return false;
    /* Where only records can be held back, a query must not write. */
    read_only |= connection->dialect->defers_writes;
    return driver->begin(connection, read_only ? TRANSACTION_SNAPSHOT : TRANSACTION_WRITE, fault);
}

static bool share_snapshot(Connection *connection, Request *request, Fault **fault)
{
    const RequestOptions *options = &request_admission(request)->options;
    const TransferSupport *transfer = connection->driver->transfer;

    if (!options->snapshot && !options->export_snapshot)
        return true;
    if (!transfer)
        return fault_set(fault, FAULT_BAD_REQUEST, "the %s driver cannot share a snapshot",
                         connection->driver->name);
    if (options->snapshot && !transfer->import_snapshot(connection, options->snapshot, fault))
        return false;
    if (!options->export_snapshot)
        return true;

    g_autofree char *id = transfer->export_snapshot(connection, fault);
    json_add_text(request_members(request), "snapshot", id);
    return id != NULL;
}

CheckoutNext work_begin(Connection *connection, SchemaCache *cache G_GNUC_UNUSED, Request *request,
                        Fault **fault)
{
    const WriteRequest *write = request_write(request);

    if (begin(connection, &write->options, &request_admission(request)->options, fault) &&
        share_snapshot(connection, request, fault))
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
