#include "src/core/json.h"
#include "src/service/access.h"
#include "src/service/client_transaction.h"
#include "src/service/dispatch.h"
#include "src/service/operation/operations.h"

bool prepare_begin(Ticket *ticket, Fault **fault)
{
    if (ticket->options.read_only)
        return access_require(ticket, ALLOW_QUERY, "read-only transactions", fault);
    return access_require(ticket, ALLOW_WRITE | ALLOW_SQL, "transactions that write", fault);
}

static bool begin(Connection *connection, const Ticket *ticket, Fault **fault)
{
    const Driver *driver = connection->driver;
    const WriteOptions *options = &ticket->write.options;
    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };

    if (!connection->dialect->has_transactions)
        return fault_set(fault, FAULT_NONTRANSACTIONAL, "%s has no transactions",
                         connection->dialect->name);
    /* BEGIN may be held back, and only now can a dead connection still be replaced unseen. */
    return driver->ping(connection, fault) && driver->set_timeouts(connection, &timeouts, fault) &&
           driver->begin(connection,
                         ticket->options.read_only ? TRANSACTION_SNAPSHOT : TRANSACTION_WRITE,
                         fault);
}

static CheckoutNext work_begin(Connection *connection, SchemaCache *cache G_GNUC_UNUSED,
                               Ticket *ticket)
{
    Fault *fault = NULL;
    write_result_clear(&ticket->write.result);
    if (begin(connection, ticket, &fault))
        return CHECKOUT_KEEP;
    write_result_fail(&ticket->write.result, fault);
    return connection->broken && !ticket->write.cancelled ? CHECKOUT_RETRY : CHECKOUT_RELEASE;
}

static void on_begun(void *data, const Fault *fault)
{
    Ticket *ticket = data;
    bool begun = !fault && !ticket->write.result.fault;

    if (begun && ticket->write.cancelled) {
        checkout_release(ticket->checkout);
        ticket_fail(ticket, ticket_cancellation(ticket));
        return;
    }
    if (begun)
        json_add_text(ticket_members(ticket), "transaction", lease_open(ticket));
    borrow_done(ticket, fault);
}

void run_begin(Ticket *ticket)
{
    static const CheckoutTask task = { borrow_start, borrow_work, on_begun };

    ticket->work = work_begin;
    borrow_for(ticket, &task);
}

static CheckoutNext work_commit(Connection *connection, SchemaCache *cache G_GNUC_UNUSED,
                                Ticket *ticket)
{
    Fault *fault = NULL;
    if (!connection->driver->commit(connection, &fault))
        write_result_fail(&ticket->write.result, fault);
    return CHECKOUT_RELEASE;
}

void run_commit(Ticket *ticket)
{
    borrow_and_run(ticket, work_commit);
}

static CheckoutNext work_rollback(Connection *connection G_GNUC_UNUSED,
                                  SchemaCache *cache G_GNUC_UNUSED, Ticket *ticket G_GNUC_UNUSED)
{
    return CHECKOUT_RELEASE;
}

void run_rollback(Ticket *ticket)
{
    borrow_and_run(ticket, work_rollback);
}
