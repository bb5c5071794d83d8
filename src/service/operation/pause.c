/* A pause is answered once the pool holds no connection, so that nothing can still commit. */
#include <inttypes.h>

#include "src/core/event_timer.h"
#include "src/service/operation/operations.h"

static bool stop_waiting(Ticket *ticket)
{
    tenant_unwatch_pause(ticket->tenant, ticket->runner);
    g_clear_pointer(&ticket->runner, event_free);
    return true;
}

static bool check_pause(const Tenant *tenant, Fault **fault)
{
    int64_t count = tenant_connection_count(tenant);

    if (!tenant_is_paused(tenant))
        return fault_set(fault, FAULT_UNAVAILABLE,
                         "pool \"%s\" was resumed before its connections had closed",
                         tenant_name(tenant));
    if (count == 0)
        return true;
    fault_set(fault, FAULT_TIMEOUT, "pool \"%s\" still holds %" PRId64 " connection%s",
              tenant_name(tenant), count, count == 1 ? "" : "s");
    return fault_hint(fault, "it stays paused, but work that had begun may yet commit: pause "
                             "again to go on waiting, or resume");
}

static void on_wait_over(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Ticket *ticket = data;
    Fault *fault = NULL;

    stop_waiting(ticket);
    if (check_pause(ticket->tenant, &fault))
        run_pool(ticket);
    else
        ticket_fail(ticket, fault);
}

void run_pause(Ticket *ticket)
{
    struct event *wait = evtimer_new(ticket->service->loop, on_wait_over, ticket);

    ticket->runner = wait;
    ticket->withdraw = stop_waiting;
    event_timer_start(wait, ticket->options.timeout);
    tenant_set_paused(ticket->tenant, true);
    tenant_watch_pause(ticket->tenant, wait);
}

void run_resume(Ticket *ticket)
{
    tenant_set_paused(ticket->tenant, false);
    run_pool(ticket);
}
