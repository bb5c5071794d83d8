#include "src/service/dispatch.h"

#include "src/core/json.h"
#include "src/service/client_transaction.h"

CheckoutNext dispatch_work(Connection *connection, SchemaCache *cache, void *request)
{
    const Operation *operation = request_admission(request)->spec.operation;
    WriteResult *result = &request_write(request)->result;
    Fault *fault = NULL;

    /* This may be a second attempt. Only a write builds on the result of the first. */
    if (!(operation->traits & OPERATION_WRITES))
        write_result_clear(result);
    CheckoutNext next = operation->work(connection, cache, request, &fault);
    if (fault)
        write_result_fail(result, fault);
    return next;
}

void dispatch_done(void *request, const Fault *fault)
{
    request_finish(request, fault ? fault_copy(fault) : NULL);
}

bool dispatch_abort(Checkout *checkout)
{
    if (checkout_cancel(checkout))
        return true;
    checkout_interrupt(checkout);
    return false;
}

static bool withdraw_from_pool(Request *request)
{
    return dispatch_abort(request_runner(request));
}

Checkout *dispatch_checkout(const Request *request, const CheckoutTask *task, void *data)
{
    const Admission *admission = request_admission(request);
    Checkout *checkout = checkout_start(admission->tenant, request_wait_left(request), task, data);

    checkout_rely_on(checkout, admission->pool);
    return checkout;
}

static void wait_in_pool(Request *request, const CheckoutTask *task)
{
    request_wait(request, withdraw_from_pool, dispatch_checkout(request, task, request));
}

static bool withdraw_from_transaction(Request *request)
{
    return client_transaction_cancel(request_runner(request), request);
}

static void wait_in_transaction(Request *request)
{
    Fault *fault = NULL;
    ClientTransaction *transaction = client_transaction_find(request_admission(request), &fault);
    if (!transaction) {
        request_finish(request, fault);
        return;
    }
    request_wait(request, withdraw_from_transaction, transaction);
    client_transaction_run(transaction, request);
}

void dispatch_request(Request *request)
{
    static const CheckoutTask task = { request_start, dispatch_work, dispatch_done };

    if (request_admission(request)->options.transaction)
        wait_in_transaction(request);
    else
        wait_in_pool(request, &task);
}

static CheckoutNext work_in_transaction(Connection *connection, SchemaCache *cache, void *request)
{
    bool is_isolated = connection->isolation != ISOLATION_READ_COMMITTED;
    CheckoutNext next = dispatch_work(connection, cache, request);
    WriteResult *result = &request_write(request)->result;

    /* With the same snapshot, or the same locks held, the request alone would only fail again. */
    if (is_isolated && result->fault && result->fault->code == FAULT_DEADLOCK) {
        fault_hint(&result->fault, "run the whole transaction again");
        next = CHECKOUT_RELEASE;
    }
    /* Success with this flag would say that the request's own SQL has committed. */
    bool as_asked = admission_has_trait(request_admission(request), OPERATION_ENDS_TRANSACTION) &&
                    !result->fault;
    result->transaction_ended = next != CHECKOUT_KEEP && !as_asked;
    return next;
}

static void done_in_transaction(void *request, const Fault *fault)
{
    /* A cancellation rolls back even a transaction that the work left open. */
    if (request_fault(request) && !client_transaction_find(request_admission(request), NULL))
        request_write(request)->result.transaction_ended = true;
    dispatch_done(request, fault);
}

static void on_begun(void *request, const Fault *fault)
{
    static const CheckoutTask task = { request_start, work_in_transaction, done_in_transaction };
    Checkout *checkout = request_runner(request);

    if (fault || request_fault(request)) {
        dispatch_done(request, fault);
    } else if (request_write(request)->cancelled) {
        checkout_release(checkout);
        request_finish(request, request_cancellation(request));
    } else {
        const char *id = client_transaction_open(request_admission(request), checkout, &task);
        json_add_text(request_members(request), "transaction", id);
        request_finish(request, NULL);
    }
}

void dispatch_begin(Request *request)
{
    wait_in_pool(request, &(CheckoutTask){ request_start, dispatch_work, on_begun });
}
