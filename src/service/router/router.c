/*
 * The body is split, its names are checked, and the parts are written. If the check finds unknown
 * names, the body is split once more, so that their records are rejected in their places.
 * Likewise if it finds a pool that queues, since a part that is stored has to hold more.
 */
#include "src/service/router/router.h"

#include "src/service/router/child_set.h"
#include "src/service/router/name_check.h"

typedef struct {
    Request *request;
    Split split;
    /* With neither of these, a worker has the split. */
    NameCheck *check;
    ChildSet *children;
} Router;

static CompletionQueue *completions_of(const Router *router)
{
    return router->split.admission->service->completions;
}

static void clear_split(void *data)
{
    split_clear(&((Router *)data)->split);
}

static void finish_request(void *data)
{
    g_autofree Router *router = data;
    request_finish(router->request, NULL);
}

/* The kernel takes a while to free a large spool, so a worker does that. */
static void finish(void *data)
{
    Router *router = data;

    g_clear_pointer(&router->check, name_check_free);
    g_clear_pointer(&router->children, child_set_free);
    thread_pool_run(completions_of(router), clear_split, finish_request, router);
}

static void fail_unwritten(Router *router, Fault *taken)
{
    WriteRequest *write = router->split.request;
    WriteResult *result = &write->result;
    GPtrArray *warnings = g_steal_pointer(&result->warnings);

    write_result_clear(result);
    result->warnings = warnings;
    result->dry_run = write->options.dry_run;
    write_result_fail(result, taken);
    if (write->options.rollback_on_failure && split_is_bad_record(taken))
        result->outcome = OUTCOME_RETRY;
    finish(router);
}

static void start_split(Router *router);

static void on_checked(void *data)
{
    Router *router = data;
    Split *split = &router->split;

    if (name_check_fault(router->check)) {
        fail_unwritten(router, fault_copy(name_check_fault(router->check)));
        return;
    }
    bool has_refused = name_check_has_refused(router->check);
    bool must_store = name_check_may_queue(router->check) && !split->settings.is_for_storing;
    split->settings.is_for_storing |= must_store;
    g_clear_pointer(&router->check, name_check_free);
    if (has_refused || must_store)
        start_split(router);
    else if (!split->settings.only_lists)
        router->children = child_set_start(router->request, split, finish, router);
    else if (split->stop)
        fail_unwritten(router, fault_copy(split->stop));
    else
        finish(router);
}

static void on_split(void *data)
{
    Router *router = data;
    const Split *split = &router->split;

    if (split->request->cancelled)
        fail_unwritten(router, request_cancellation(router->request));
    else if (!split_may_be_written(split))
        fail_unwritten(router, fault_copy(split->stop));
    else
        router->check = name_check_start(split, on_checked, router);
}

static void run_split(void *data)
{
    split_run(&((Router *)data)->split);
}

static void start_split(Router *router)
{
    thread_pool_run(completions_of(router), run_split, on_split, router);
}

static bool withdraw(Request *request)
{
    Router *router = request_runner(request);

    if (router->children)
        child_set_cancel(router->children);
    else if (router->check)
        fail_unwritten(router, request_cancellation(request));
    return false;
}

void router_run(Request *request)
{
    const Admission *admission = request_admission(request);
    SplitSettings settings = { .only_lists = admission->options.route == ROUTE_LIST,
                               .is_for_storing =
                                   request_write(request)->options.delivery != DELIVERY_DIRECT };
    Router *router = g_new(Router, 1);

    *router = (Router){ request, { admission, request_write(request), settings } };
    request_wait(request, withdraw, router);
    request_start(request);
    start_split(router);
}
