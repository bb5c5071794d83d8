#include "src/service/operation/read.h"

static bool begin_read(Connection *connection, const Request *request, Fault **fault)
{
    const Driver *driver = connection->driver;
    const WriteOptions *options = &request->write.options;
    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };

    if (!driver->set_timeouts(connection, &timeouts, fault))
        return false;
    if (!request->options.transaction)
        return driver->begin(connection, TRANSACTION_SNAPSHOT, fault);
    return !connection->dialect->has_savepoints ||
           driver->savepoint(connection, SAVEPOINT_SET, 1, fault);
}

/* Returns whether the borrowed transaction can go on. */
static bool end_read(Connection *connection, SavepointStep step, Fault **fault)
{
    const Driver *driver = connection->driver;
    return !connection->broken && driver->in_transaction(connection) &&
           (!connection->dialect->has_savepoints || driver->savepoint(connection, step, 1, fault));
}

CheckoutNext read_in_transaction(Connection *connection, SchemaCache *cache, Request *request,
                                 ReadStep *read, ReadEffects effects)
{
    Fault *fault = NULL;
    write_result_clear(&request->write.result);

    bool entered = begin_read(connection, request, &fault);
    if (entered)
        read(connection, cache, request, &fault);
    SavepointStep step = effects == EFFECTS_KEPT && !fault ? SAVEPOINT_RELEASE : SAVEPOINT_UNDO;
    bool kept = request->options.transaction && entered && end_read(connection, step, &fault);

    if (fault)
        write_result_fail(&request->write.result, fault);
    if (kept)
        return CHECKOUT_KEEP;
    return connection->broken && fault && fault->code == FAULT_UNAVAILABLE ? CHECKOUT_RETRY
                                                                           : CHECKOUT_RELEASE;
}
