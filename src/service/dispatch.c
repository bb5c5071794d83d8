#include "src/service/dispatch.h"

#include "src/service/client_transaction.h"

void borrow_start(void *data)
{
    Request *request = data;
    request->started = g_get_monotonic_time();
}

CheckoutNext borrow_work(Connection *connection, SchemaCache *cache, void *data)
{
    Request *request = data;
    return request->work(connection, cache, request);
}

void borrow_done(void *data, const Fault *fault)
{
    if (fault)
        request_fail(data, fault_copy(fault));
    else
        request_finish(data);
}

bool borrow_withdraw(Request *request)
{
    if (checkout_cancel(request->checkout))
        return true;
    checkout_interrupt(request->checkout);
    return false;
}

void borrow_for(Request *request, const CheckoutTask *task)
{
    /* In whole milliseconds, so that a refusal names the max_wait that was asked for. */
    GTimeSpan waited = g_get_monotonic_time() - request->queued;
    GTimeSpan max_wait = request->options.max_wait;
    if (max_wait > 0 && !request->started)
        max_wait = MAX(max_wait - (waited - waited % G_TIME_SPAN_MILLISECOND), 1);

    request->withdraw = borrow_withdraw;
    request->checkout = checkout_start(request->tenant, max_wait, task, request);
}

void borrow_and_run(Request *request, RequestWork *work)
{
    static const CheckoutTask task = { borrow_start, borrow_work, borrow_done };

    request->work = work;
    if (request->options.transaction)
        client_transaction_run(request);
    else
        borrow_for(request, &task);
}
