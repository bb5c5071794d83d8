/* A request's state, and how it ends: with its reply, or cancelled. */
#include "src/service/activity.h"
#include "src/service/metrics.h"
#include "src/service/quota.h"
#include "src/service/request_fields.h"
#include "src/service/request_log.h"
#include "src/service/stream_failures.h"

void request_set_state(Request *request, RequestState next)
{
    /* The one way back: after a commit group or a direct attempt has failed, it waits again. */
    g_assert(next > request->state ||
             (next == REQUEST_WAITING && request->state <= REQUEST_RUNNING));

    if (next == REQUEST_WAITING && !request->times.queued)
        request->times.queued = g_get_monotonic_time();
    else if (next == REQUEST_RUNNING)
        request->times.started = g_get_monotonic_time();
    else if (next == REQUEST_FINISHED)
        request->times.finished = g_get_monotonic_time();
    request->state = next;
}

Request *request_new(Service *service, const RequestSpec *spec, const RequestCallbacks *callbacks,
                     void *data)
{
    Request *request = g_new0(Request, 1);
    request->references = 2;
    request->times.arrived = g_get_monotonic_time();
    request->callbacks = callbacks;
    request->data = data;
    admission_init(&request->admission, service, spec);
    return request;
}

Request *request_ref(Request *request)
{
    request->references++;
    return request;
}

void request_unref(Request *request)
{
    if (--request->references > 0)
        return;
    g_clear_pointer(&request->reply_body, reply_body_free);
    g_clear_pointer(&request->row_channel, channel_free);
    if (request->rows)
        g_string_free(request->rows, true);
    if (request->members)
        g_string_free(request->members, true);
    spool_free(request->databases);
    write_request_clear(&request->write);
    admission_clear(&request->admission);
    g_free(request);
}

/* A drain waits for a request until it has finished and its caller has gone, in either order. */
static void leave_drain_if_over(Request *request)
{
    if (request->state == REQUEST_FINISHED && !request->callbacks &&
        g_steal_pointer(&request->drain_link.data))
        g_queue_unlink(&request->admission.service->admitted, &request->drain_link);
}

void request_free(Request *request)
{
    request->callbacks = NULL;
    request_cancel(request);
    leave_drain_if_over(request);
    request_unref(request);
}

const Admission *request_admission(const Request *request)
{
    return &request->admission;
}

const RequestTimes *request_times(const Request *request)
{
    return &request->times;
}

WriteRequest *request_write(Request *request)
{
    return &request->write;
}

const Fault *request_fault(const Request *request)
{
    return request->write.result.fault;
}

GString *request_members(Request *request)
{
    if (!request->members)
        request->members = g_string_new(NULL);
    return request->members;
}

void request_set_databases(Request *request, Spool *taken)
{
    request->databases = taken;
}

void request_dismiss(Request *request)
{
    request->callbacks = NULL;
    request_finish(request, NULL);
}

void request_wait(Request *request, Withdraw *withdraw, void *runner)
{
    request_set_state(request, REQUEST_WAITING);
    request->withdraw = withdraw;
    request->runner = runner;
}

void *request_runner(const Request *request)
{
    return request->runner;
}

void request_set_fallback(Request *request, Fallback *fallback, GTimeSpan longest_wait)
{
    GTimeSpan *max_wait = &request->admission.options.max_wait;

    request->fallback = fallback;
    if (*max_wait == NO_LIMIT || *max_wait > longest_wait)
        *max_wait = longest_wait;
}

GTimeSpan request_wait_left(const Request *request)
{
    GTimeSpan max_wait = request->admission.options.max_wait;
    if (max_wait <= 0 || request->times.started)
        return max_wait;
    /* In whole milliseconds, so that a refusal names the max_wait that was asked for. */
    GTimeSpan waited = g_get_monotonic_time() - request->times.queued;
    return MAX(max_wait - (waited - waited % G_TIME_SPAN_MILLISECOND), 1);
}

void request_start(void *request)
{
    request_set_state(request, REQUEST_RUNNING);
}

bool request_is_in_progress(const Request *request)
{
    return request->state >= REQUEST_WAITING && request->state != REQUEST_FINISHED;
}

void request_expect_rows(Request *request, ReplyFormat format)
{
    request->row_format = format;
    request->rows = g_string_new(NULL);
    request->row_channel = channel_new();
}

GString *request_rows(Request *request)
{
    return request->rows;
}

static void on_rows_flushed(void *data)
{
    Request *request = data;

    if (request->callbacks && request->state == REQUEST_STREAMING) {
        request->callbacks->wake(request->data);
    } else if (request->callbacks) {
        request_set_state(request, REQUEST_STREAMING);
        request->callbacks->reply(request->data, &(RequestReply){ .format = request->row_format });
    }
}

bool request_flush_rows(Request *request, Fault **fault)
{
    const Admission *admission = &request->admission;

    if (admission->spec.refuse_stream)
        return admission->spec.refuse_stream(fault);
    if (!channel_send(request->row_channel, &request->rows))
        return fault_set(fault, FAULT_UNAVAILABLE, "the query was cancelled");
    completion_queue_post(admission->service->completions, on_rows_flushed, request);
    return true;
}

ssize_t request_read(void *data, char *buffer, size_t size)
{
    Request *request = data;
    size_t count = request->row_channel ? channel_read(request->row_channel, buffer, size) : 0;

    if (count > 0)
        return (ssize_t)count;
    if (request->state != REQUEST_FINISHED)
        return STREAM_PAUSE;
    return request->reply_body ? reply_body_read(request->reply_body, buffer, size) : STREAM_CUT;
}

/* The last block of rows waits here, so that the connection need not wait for it to be read. */
static void end_stream(Request *request)
{
    if (!request->write.result.fault)
        request->reply_body = reply_body_new(g_steal_pointer(&request->rows));
    request->callbacks->wake(request->data);
}

static void send_reply(Request *request)
{
    const WriteResult *result = &request->write.result;
    RequestReply reply = { result->outcome, result->fault, REPLY_JSON };

    if (request->rows && !result->fault) {
        reply.format = request->row_format;
        reply.text = g_steal_pointer(&request->rows);
    } else {
        reply.text = reply_format_result(&request->admission, request->members, result);
    }
    if (result->rejects || result->returned || request->databases) {
        request->reply_body = reply_body_new(g_steal_pointer(&reply.text));
        reply_body_add_list(request->reply_body, "rejects", result->rejects);
        reply_body_add_list(request->reply_body, "returned", result->returned);
        reply_body_add_object(request->reply_body, "databases", request->databases);
        reply.size = reply_body_size(request->reply_body);
    }
    request->callbacks->reply(request->data, &reply);
}

static void free_spool(void *data)
{
    Request *request = data;
    g_clear_pointer(&request->body.spool, spool_free);
}

/* The kernel takes a while to free a large file, so a worker does that. */
static void drop_body(Request *request)
{
    enum {
        LARGEST_FREED_AT_ONCE = 16 * 1024 * 1024
    };
    const Service *service = request->admission.service;

    body_buffer_release(&request->body);
    if (request->body.spool && spool_size(request->body.spool) > LARGEST_FREED_AT_ONCE &&
        service->phase == PHASE_SERVING)
        thread_pool_run(service->completions, free_spool, (Callback *)request_unref,
                        request_ref(request));
    else
        free_spool(request);
}

static void set_fault(Request *request, Fault *taken)
{
    WriteResult *result = &request->write.result;

    write_result_fail(result, taken);
    /* An earlier attempt may have committed a part, which the ledger makes safe to send again. */
    if (result->outcome == OUTCOME_PARTIAL &&
        (request->write.idempotency_key || request->write.options.once))
        result->outcome = OUTCOME_RETRY;
    if (taken->code == FAULT_UNKNOWN_DATABASE &&
        request->admission.missing_database == MISSING_DATABASE_RETRY)
        result->outcome = OUTCOME_RETRY;
}

/* A driver knows only that it was interrupted. Its words stay, as they may tell what was kept. */
static void blame_operator(Fault **fault)
{
    if (fault_blame(*fault) == BLAME_CIRCUMSTANCE &&
        !strstr((*fault)->message, CANCELLED_BY_OPERATOR))
        fault_prefix(fault, CANCELLED_BY_OPERATOR " the request: ");
}

void request_finish(Request *request, Fault *taken)
{
    const Admission *admission = &request->admission;
    const WriteResult *result = &request->write.result;
    bool was_streaming = request->state == REQUEST_STREAMING;
    Fallback *fallback = request->fallback;

    if (taken)
        set_fault(request, taken);
    request->fallback = NULL;
    if (fallback && fallback(request))
        return;
    if (result->fault && request_is_cancelled_by_operator(request))
        blame_operator(&request->write.result.fault);
    request_set_state(request, REQUEST_FINISHED);
    g_clear_pointer(&request->name_wait, name_wait_cancel);
    quota_settle(admission, request_sent_size(request), request->reserved_records, result);
    drop_body(request);
    if (was_streaming && result->fault)
        stream_failures_add(&admission->service->stream_failures, admission->client_name,
                            admission->spec.id, result->fault);
    metrics_count_request(admission->service->metrics, admission, result, &request->times);
    request_log(admission, &request->write, &request->times);

    if (request->callbacks && was_streaming)
        end_stream(request);
    else if (request->callbacks)
        send_reply(request);
    leave_drain_if_over(request);
    request_unref(request);
}

Fault *request_cancellation(const Request *request)
{
    if (request_is_cancelled_by_operator(request))
        return fault_new(FAULT_UNAVAILABLE, CANCELLED_BY_OPERATOR " the request");
    if (request->callbacks && request->admission.service->phase >= PHASE_STOPPING)
        return service_stopping_fault();
    return fault_new(FAULT_UNAVAILABLE, "the client left, or was silent for too long");
}

void request_cancel(Request *request)
{
    if (request->state == REQUEST_FINISHED)
        return;
    request->write.cancelled = true;
    if (request->row_channel)
        channel_close(request->row_channel);
    if (!request_is_in_progress(request) || request->withdraw(request))
        request_finish(request, request_cancellation(request));
}

void request_cancel_for_operator(Request *request)
{
    request->admission.is_cancelled_by_operator = true;
    if (request_is_in_progress(request))
        request_cancel(request);
}

const char *request_state_name(const Request *request)
{
    static const char *const names[REQUEST_FINISHED + 1] = {
        [REQUEST_RECEIVING] = "receiving",
        [REQUEST_WAITING] = "waiting",
        [REQUEST_RUNNING] = "running",
        [REQUEST_STREAMING] = "streaming",
    };
    const char *name = names[request->state];
    return name && (request->write.cancelled || request_is_cancelled_by_operator(request))
               ? "cancelling"
               : name;
}
