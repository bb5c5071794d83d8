#include "src/service/dispatch.h"

#include "src/service/client_transaction.h"

void borrow_start(void *data)
{
    Ticket *ticket = data;
    ticket->started = g_get_monotonic_time();
}

CheckoutNext borrow_work(Connection *connection, SchemaCache *cache, void *data)
{
    Ticket *ticket = data;
    return ticket->work(connection, cache, ticket);
}

void borrow_done(void *data, const Fault *fault)
{
    if (fault)
        ticket_fail(data, fault_copy(fault));
    else
        ticket_finish(data);
}

bool borrow_withdraw(Ticket *ticket)
{
    if (checkout_cancel(ticket->checkout))
        return true;
    checkout_interrupt(ticket->checkout);
    return false;
}

void borrow_for(Ticket *ticket, const CheckoutTask *task)
{
    /* In whole milliseconds, so that a refusal names the max_wait that was asked for. */
    GTimeSpan waited = g_get_monotonic_time() - ticket->queued;
    GTimeSpan max_wait = ticket->options.max_wait;
    if (max_wait > 0 && !ticket->started)
        max_wait = MAX(max_wait - (waited - waited % G_TIME_SPAN_MILLISECOND), 1);

    ticket->withdraw = borrow_withdraw;
    ticket->checkout = checkout_start(ticket->tenant, max_wait, task, ticket);
}

void borrow_and_run(Ticket *ticket, TicketWork *work)
{
    static const CheckoutTask task = { borrow_start, borrow_work, borrow_done };

    ticket->work = work;
    if (ticket->options.transaction)
        lease_run(ticket);
    else
        borrow_for(ticket, &task);
}
