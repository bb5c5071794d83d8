#include "src/core/json.h"
#include "src/service/access.h"
#include "src/service/client_transaction.h"
#include "src/service/dispatch.h"
#include "src/service/operation/operations.h"

bool prepare_begin(Request *request, Fault **fault)
{
    if (request->options.read_only)
        return access_require(request, ALLOW_QUERY, "read-only transactions", fault);
    return access_require(request, ALLOW_WRITE | ALLOW_SQL, "transactions that write", fault);
}

static bool begin(Connection *connection, const Request *request, Fault **fault)
{
    const Driver *driver = connection->driver;
    const WriteOptions *options = &request->write.options;
    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };

    if (!connection->dialect->has_transactions)
        return fault_set(fault, FAULT_NONTRANSACTIONAL, "%s has no transactions",
                         connection->dialect->name);
    /* BEGIN may be held back, and only now can a dead connection still be replaced unseen. */
    return driver->ping(connection, fault) && driver->set_timeouts(connection, &timeouts, fault) &&
           driver->begin(connection,
                         request->options.read_only ? TRANSACTION_SNAPSHOT : TRANSACTION_WRITE,
                         fault);
}

static CheckoutNext work_begin(Connection *connection, SchemaCache *cache G_GNUC_UNUSED,
                               Request *request)
{
    Fault *fault = NULL;
    write_result_clear(&request->write.result);
    if (begin(connection, request, &fault))
        return CHECKOUT_KEEP;
    write_result_fail(&request->write.result, fault);
    return connection->broken && !request->write.cancelled ? CHECKOUT_RETRY : CHECKOUT_RELEASE;
}

static void on_begun(void *data, const Fault *fault)
{
    Request *request = data;
    bool begun = !fault && !request->write.result.fault;

    if (begun && request->write.cancelled) {
        checkout_release(request->checkout);
        request_fail(request, request_cancellation(request));
        return;
    }
    if (begun)
        json_add_text(request_members(request), "transaction", client_transaction_open(request));
    borrow_done(request, fault);
}

void run_begin(Request *request)
{
    static const CheckoutTask task = { borrow_start, borrow_work, on_begun };

    request->work = work_begin;
    borrow_for(request, &task);
}

static CheckoutNext work_commit(Connection *connection, SchemaCache *cache G_GNUC_UNUSED,
                                Request *request)
{
    Fault *fault = NULL;
    if (!connection->driver->commit(connection, &fault))
        write_result_fail(&request->write.result, fault);
    return CHECKOUT_RELEASE;
}

void run_commit(Request *request)
{
    borrow_and_run(request, work_commit);
}

static CheckoutNext work_rollback(Connection *connection G_GNUC_UNUSED,
                                  SchemaCache *cache G_GNUC_UNUSED, Request *request G_GNUC_UNUSED)
{
    return CHECKOUT_RELEASE;
}

void run_rollback(Request *request)
{
    borrow_and_run(request, work_rollback);
}
