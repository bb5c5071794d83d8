#include "src/service/operation/read.h"

static bool begin_read(Connection *connection, const WriteOptions *options, bool is_nested,
                       Fault **fault)
{
    const Driver *driver = connection->driver;

    if (!write_options_set_timeouts(options, connection, fault))
        return false;
    if (!is_nested)
        return driver->begin(connection, TRANSACTION_SNAPSHOT, fault);
    return !connection->dialect->has_savepoints ||
           driver->savepoint(connection, &(Savepoint){ SAVEPOINT_SET, 1 }, fault);
}

/* Returns whether the client transaction can go on. */
static bool end_read(Connection *connection, SavepointStep step, Fault **fault)
{
    const Driver *driver = connection->driver;
    return !connection->broken && driver->in_transaction(connection) &&
           (!connection->dialect->has_savepoints ||
            driver->savepoint(connection, &(Savepoint){ step, 1 }, fault));
}

CheckoutNext read_in_transaction(Connection *connection, SchemaCache *cache, Request *request,
                                 ReadTask task, Fault **fault)
{
    bool is_nested = request_admission(request)->options.transaction;

    if (begin_read(connection, &request_write(request)->options, is_nested, fault)) {
        task.step(connection, cache, task.data, fault);
        SavepointStep step = task.keeps_effects && !*fault ? SAVEPOINT_RELEASE : SAVEPOINT_UNDO;
        if (is_nested && end_read(connection, step, fault))
            return CHECKOUT_KEEP;
    }
    bool died = connection->broken && *fault && (*fault)->code == FAULT_UNAVAILABLE;
    return died ? CHECKOUT_RETRY : CHECKOUT_RELEASE;
}
