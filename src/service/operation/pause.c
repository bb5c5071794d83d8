/* A pause is answered once the pool holds no connection, so that nothing can still commit. */
#include <inttypes.h>

#include "src/core/event_timer.h"
#include "src/service/operation/handlers.h"

static bool stop_waiting(Request *request)
{
    tenant_unwatch_pause(request_admission(request)->tenant, request_runner(request));
    event_free(request_runner(request));
    return true;
}

static bool check_pause(const Tenant *tenant, Fault **fault)
{
    int64_t count = tenant_connection_count(tenant);

    if (!pool_is_paused(tenant_pool(tenant)))
        return fault_set(fault, FAULT_UNAVAILABLE,
                         "pool \"%s\" was resumed before its connections had closed",
                         tenant_name(tenant));
    if (count == 0)
        return true;
    fault_set(fault, FAULT_TIMEOUT, "pool \"%s\" still holds %" PRId64 " connection%s",
              tenant_name(tenant), count, count == 1 ? "" : "s");
    return fault_hint(fault, "it stays paused, but work that had begun may yet commit: ask "
                             "again to go on waiting, or end the pause");
}

static void on_wait_over(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Request *request = data;
    Fault *fault = NULL;

    stop_waiting(request);
    if (check_pause(request_admission(request)->tenant, &fault))
        run_pool(request);
    else
        request_finish(request, fault);
}

static void await_pause(Request *request)
{
    const Admission *admission = request_admission(request);
    struct event *wait = evtimer_new(admission->service->loop, on_wait_over, request);

    request_wait(request, stop_waiting, wait);
    event_timer_start(wait, admission->options.timeout);
    tenant_watch_pause(admission->tenant, wait);
}

void run_pause(Request *request)
{
    tenant_set_paused(request_admission(request)->tenant, true);
    await_pause(request);
}

/* Its admission has had the directory read, if there is one. */
void run_refresh(Request *request)
{
    const PoolConfig *pool = request_admission(request)->pool;

    if (!pool->directory)
        request_finish(
            request,
            fault_new(FAULT_BAD_REQUEST, "pool \"%s\" does not come from a directory", pool->name));
    else if (pool->paused)
        await_pause(request);
    else
        run_pool(request);
}
