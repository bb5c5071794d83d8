#include "src/service/operation/read.h"

static bool enter(Connection *connection, const Ticket *ticket, Fault **fault)
{
    const Driver *driver = connection->driver;
    const WriteOptions *options = &ticket->write.options;
    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };

    if (!driver->set_timeouts(connection, &timeouts, fault))
        return false;
    if (!ticket->options.transaction)
        return driver->begin(connection, TRANSACTION_SNAPSHOT, fault);
    return !connection->dialect->has_savepoints ||
           driver->savepoint(connection, SAVEPOINT_SET, 1, fault);
}

/* Returns whether the borrowed transaction can go on. */
static bool leave(Connection *connection, SavepointStep step, Fault **fault)
{
    const Driver *driver = connection->driver;
    return !connection->broken && driver->in_transaction(connection) &&
           (!connection->dialect->has_savepoints || driver->savepoint(connection, step, 1, fault));
}

CheckoutNext reading_run(Connection *connection, SchemaCache *cache, Ticket *ticket, Read *read,
                         ReadEffects effects)
{
    Fault *fault = NULL;
    write_result_clear(&ticket->write.result);

    bool entered = enter(connection, ticket, &fault);
    if (entered)
        read(connection, cache, ticket, &fault);
    SavepointStep step = effects == EFFECTS_KEPT && !fault ? SAVEPOINT_RELEASE : SAVEPOINT_UNDO;
    bool kept = ticket->options.transaction && entered && leave(connection, step, &fault);

    if (fault)
        write_result_fail(&ticket->write.result, fault);
    if (kept)
        return CHECKOUT_KEEP;
    return connection->broken && fault && fault->code == FAULT_UNAVAILABLE ? CHECKOUT_RETRY
                                                                           : CHECKOUT_RELEASE;
}
