/* Takes a request from its caller: admits it, spools its body, and starts its operation. */
#include "src/core/json.h"
#include "src/service/client_transaction.h"
#include "src/service/quota.h"
#include "src/service/request_fields.h"

void request_set_option(Request *request, Span name, Span value)
{
    request_options_add(&request->admission.options, request->admission.text, name, value);
}

void request_reset_body(Request *request)
{
    g_clear_pointer(&request->body.spool, spool_free);
    request->body = (BodyBuffer){ spool_new(request->write.spool_space),
                                  &request->admission.service->body_blocks_in_use };
    request->body_source =
        spool_source_of(request->body.spool, request->admission.spec.compression);
    request->write.source = &request->body_source.source;
}

static void open_body(Request *request)
{
    const RequestSpec *spec = &request->admission.spec;

    if (spec->source)
        request->write.source = spec->source;
    else
        request_reset_body(request);
    /* Limits apply to what the sender sent, and not to a part's encoded form. */
    if (!source_is_part(request->write.source))
        request->body_size = source_size(request->write.source).bytes;
}

static bool prepare_operation(Request *request, Fault **fault)
{
    const Admission *admission = &request->admission;
    const RequestSpec *spec = &admission->spec;

    if (spec->operation->prepare && !admission_is_pending(admission) &&
        !spec->operation->prepare(admission, &request->write, fault))
        return false;
    return admission_check_size(admission, &request->write, request_sent_size(request), fault) &&
           quota_check(admission, &request->write.options, fault);
}

static bool check_not_cancelled(const Request *request, Fault **fault)
{
    return !request_is_cancelled_by_operator(request) ||
           fault_pass(fault, request_cancellation(request));
}

/* Does nothing unless the admission is pending, and its wait is over. */
static bool resume_admission(Request *request, Fault **fault)
{
    if (!admission_is_pending(&request->admission) || request->name_wait)
        return true;
    return admission_resume(&request->admission, &request->write, fault) &&
           prepare_operation(request, fault);
}

/* The wait ends in request_finish. */
static bool withdraw_from_name_wait(Request *request G_GNUC_UNUSED)
{
    return true;
}

static void run_when_admitted(Request *request)
{
    Fault *fault = NULL;

    if (request->name_wait)
        request_wait(request, withdraw_from_name_wait, NULL);
    else if (resume_admission(request, &fault) &&
             quota_reserve(&request->admission, &request->write.options, request_sent_size(request),
                           &request->reserved_records, &fault))
        request->admission.spec.operation->run(request);
    else
        request_finish(request, fault);
}

/* A caller that is still sending expects a refusal only from inside its own next step. */
static void on_name_wait_over(void *data)
{
    Request *request = data;

    request->name_wait = NULL;
    if (request->state == REQUEST_WAITING)
        run_when_admitted(request);
}

static bool admit(Request *request, Fault **fault)
{
    Admission *admission = &request->admission;
    const RequestSpec *spec = &admission->spec;

    if (spec->operation->traits & OPERATION_IS_PUBLIC)
        return true;
    if (!admission_decide(admission, &request->write, fault))
        return false;
    if (spec->body_fault)
        return fault_pass(fault, fault_copy(spec->body_fault));
    if (spec->operation->traits & OPERATION_HAS_BODY)
        open_body(request);
    if (admission_is_pending(admission))
        request->name_wait = admission_await_name(admission, on_name_wait_over, request);
    return prepare_operation(request, fault);
}

bool request_admit(Request *request)
{
    const Admission *admission = &request->admission;
    Fault *fault = NULL;

    if (!admit(request, &fault)) {
        request_finish(request, fault);
        return false;
    }
    request_set_state(request, REQUEST_RECEIVING);
    if (admission_has_trait(admission, OPERATION_USES_DATABASE)) {
        request->drain_link.data = request;
        g_queue_push_tail_link(&admission->service->admitted, &request->drain_link);
    }
    return true;
}

void request_refuse(Request *request, Fault *taken)
{
    Fault *fault = NULL;

    if (request->state == REQUEST_NEW && !admission_identify(&request->admission, &fault))
        fault_clear(&taken);
    request_finish(request, taken ? taken : fault);
}

void request_append_body(Request *request, Span bytes)
{
    const Admission *admission = &request->admission;
    Fault *fault = NULL;

    request->body_size += (int64_t)bytes.size;
    if (admission->options.transaction)
        client_transaction_keep_alive(admission);
    if (!check_not_cancelled(request, &fault) || !resume_admission(request, &fault) ||
        !admission_check_size(admission, &request->write, (uint64_t)request->body_size, &fault) ||
        (request->body.spool && !body_buffer_append(&request->body, bytes, &fault)))
        request_finish(request, fault);
}

static bool is_upload_named(const Request *request, const char *client, const char *id)
{
    const Admission *admission = &request->admission;
    return request->state != REQUEST_FINISHED && request->write.source && admission->has_own_id &&
           !admission->spec.parent && g_str_equal(admission->spec.id, id) &&
           g_str_equal(admission->client_name, client);
}

bool request_add_progress(const Service *service, const char *client, const char *id, GString *json)
{
    for (const GList *link = service->admitted.tail; link; link = link->prev) {
        const Request *request = link->data;
        if (is_upload_named(request, client, id)) {
            json_add_integer(json, "bytes", request->body_size);
            json_add_integer(json, "read", request->write.progress);
            return true;
        }
    }
    return false;
}

void request_submit(Request *request)
{
    Fault *fault = NULL;

    if (!check_not_cancelled(request, &fault) || !body_buffer_flush(&request->body, &fault)) {
        request_finish(request, fault);
        return;
    }
    body_buffer_release(&request->body);
    request_set_state(request, REQUEST_WAITING);
    run_when_admitted(request);
}
