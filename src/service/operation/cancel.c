/* Cancels something for an operator. It may be too late, so the reply waits to tell what came of
 * it. */
#include "src/core/event_timer.h"
#include "src/core/json.h"
#include "src/service/activity.h"
#include "src/service/client_transaction.h"
#include "src/service/operation/handlers.h"

static const GTimeSpan CHECK_INTERVAL = 10 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan LONGEST_WAIT = 10 * G_TIME_SPAN_SECOND;

typedef struct {
    Request *request;
    Request *target; /* a reference */
    struct event *timer;
} CancelWait;

static void reply(Request *request, const char *result)
{
    json_add_text(request_members(request), "result", result);
    request_finish(request, NULL);
}

static const char *result_of(Request *target)
{
    const Admission *admission = request_admission(target);
    const WriteResult *result = &request_write(target)->result;

    if (request_is_in_progress(target))
        return "cancelling";
    if (admission_has_trait(admission, OPERATION_IS_INTERNAL) || result->outcome == OUTCOME_QUEUED)
        return "queued";
    if (result->outcome == OUTCOME_UNKNOWN || result->has_uncounted_writes)
        return "unknown";
    /* An upload has no outcome yet, and will be refused. */
    if (request_state_name(target) || admission->spec.operation == &operations[OPERATION_ROLLBACK])
        return "rolled_back";
    if (admission->options.transaction && !admission->in_read_only_transaction &&
        !result->transaction_ended && !admission_has_trait(admission, OPERATION_ENDS_TRANSACTION))
        return "rolled_back";
    if (!result->fault)
        return "completed";
    bool has_kept_any = result->outcome == OUTCOME_PARTIAL || write_result_has_kept_any(result);
    return has_kept_any ? "partial" : "rolled_back";
}

static void wait_free(CancelWait *wait)
{
    event_free(wait->timer);
    request_unref(wait->target);
    g_free(wait);
}

static bool withdraw(Request *request)
{
    wait_free(request_runner(request));
    return true;
}

static void on_check(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    CancelWait *wait = data;
    Request *request = wait->request;

    if (request_is_in_progress(wait->target) &&
        g_get_monotonic_time() - request_times(request)->queued < LONGEST_WAIT) {
        event_timer_start(wait->timer, CHECK_INTERVAL);
        return;
    }
    const char *result = result_of(wait->target);
    wait_free(wait);
    reply(request, result);
}

static void reply_when_ended(Request *request, Request *target)
{
    CancelWait *wait = g_new(CancelWait, 1);
    struct event_base *loop = request_admission(request)->service->loop;

    *wait = (CancelWait){ request, request_ref(target), evtimer_new(loop, on_check, wait) };
    request_wait(request, withdraw, wait);
    event_timer_start(wait->timer, 0);
}

static void cancel_request(Request *request, Request *target)
{
    reply_when_ended(request, target);
    request_cancel_for_operator(target);
}

static void cancel_transaction(Request *request, ClientTransaction *transaction)
{
    Request *running = client_transaction_running(transaction);

    if (running)
        cancel_request(request, running);
    /* Its commit may succeed, and the client must not be told later that it was cancelled. */
    if (running && admission_has_trait(request_admission(running), OPERATION_ENDS_TRANSACTION))
        return;
    client_transaction_cancel_for_operator(transaction);
    if (!running)
        reply(request, "rolled_back");
}

static void cancel(Request *request, const Activity *activity)
{
    const WireHooks *wire_hooks = request_admission(request)->service->wire_hooks;

    switch (activity->kind) {
    case ACTIVITY_REQUEST:
        cancel_request(request, activity->owner);
        break;
    case ACTIVITY_TRANSACTION:
        cancel_transaction(request, activity->owner);
        break;
    case ACTIVITY_POSTGRES:
        reply(request, wire_hooks->cancel(activity->owner) ? "rolled_back" : "unknown");
        break;
    }
}

void run_cancel(Request *request)
{
    const Admission *admission = request_admission(request);
    const char *id = admission->spec.subject;
    g_autoptr(GArray) activities = activity_list(admission->service, admission->client);

    for (guint i = 0; i < activities->len; i++) {
        const Activity *activity = &g_array_index(activities, Activity, i);
        if (g_str_equal(request_id_of(activity->number).text, id)) {
            cancel(request, activity);
            return;
        }
    }
    Fault *fault = fault_new(FAULT_NOT_FOUND, "nothing with the id %s is under way", QUOTED(id));
    fault_hint(&fault, "it may have ended; penstock activity lists the ids");
    request_finish(request, fault);
}
