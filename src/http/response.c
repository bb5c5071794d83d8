#include "src/http/response.h"

#include <inttypes.h>

#include "src/record/xlsx/writer.h"

enum {
    STATUS_OK = 200,
    STATUS_ACCEPTED = 202,
    STATUS_UNAUTHORIZED = 401,
    STATUS_WRONG_METHOD = 405,
    STATUS_UNAVAILABLE = 503,
};

static unsigned failure_status(const HttpCall *call, const Fault *fault)
{
    switch (fault->code) {
    case FAULT_BAD_REQUEST:
        if (call->route && !route_takes_method(call->route, exchange_head(call->exchange)->method))
            return STATUS_WRONG_METHOD;
        return 400;
    case FAULT_BAD_CONFIG:
    case FAULT_BAD_INPUT:
        return 400;
    case FAULT_UNAUTHORIZED:
        return STATUS_UNAUTHORIZED;
    case FAULT_FORBIDDEN:
        return 403;
    case FAULT_NOT_FOUND:
    case FAULT_UNKNOWN_DATABASE:
    case FAULT_UNKNOWN_TABLE:
    case FAULT_UNKNOWN_TRANSACTION:
        return 404;
    case FAULT_TOO_LARGE:
        return 413;
    default:
        return 422;
    }
}

static unsigned status_of(const HttpCall *call, const RequestReply *reply)
{
    switch (reply->outcome) {
    case OUTCOME_SUCCESS:
        return STATUS_OK;
    case OUTCOME_QUEUED:
        return STATUS_ACCEPTED;
    case OUTCOME_FAILURE:
        return failure_status(call, reply->fault);
    case OUTCOME_RETRY:
        return STATUS_UNAVAILABLE;
    default:
        /* Not a 5xx, which a sender that knows nothing of Penstock would send again. */
        return 409;
    }
}

static void respond(const HttpCall *call, const char *content_type, const RequestReply *reply)
{
    unsigned status = status_of(call, reply);
    char seconds[sizeof "9223372036854775807"] = "1";
    if (reply->fault && reply->fault->retry_after > 0)
        g_snprintf(seconds, sizeof seconds, "%" PRId64, reply->fault->retry_after);
    HttpResponse response = {
        .status = status,
        .headers = {
            { "Content-Type", content_type },
            { "X-Request-Id", request_admission(call->request)->spec.id },
            { "WWW-Authenticate", status == STATUS_UNAUTHORIZED ? "Bearer" : NULL },
            { "Allow", status == STATUS_WRONG_METHOD ? call->route->method : NULL },
            { "Retry-After", status == STATUS_UNAVAILABLE ? seconds : NULL },
        },
        .text = reply->text,
        .read = request_read,
        .reader_data = call->request,
        .size = reply->size,
    };
    exchange_respond(call->exchange, &response);
}

void response_send_text(const HttpCall *call, const char *content_type, GString *text)
{
    respond(call, content_type, &(RequestReply){ OUTCOME_SUCCESS, .text = text });
    request_dismiss(call->request);
}

static void on_reply(void *data, const RequestReply *reply)
{
    static const char *const content_types[] = {
        [REPLY_JSON] = "application/json",
        [REPLY_NDJSON_ROWS] = "application/x-ndjson",
        [REPLY_CSV_ROWS] = "text/csv; charset=utf-8",
        [REPLY_XLSX_ROWS] = XLSX_CONTENT_TYPE,
        [REPLY_BYTES] = "application/octet-stream",
    };
    respond(data, content_types[reply->format], reply);
}

static void on_wake(void *data)
{
    const HttpCall *call = data;
    exchange_wake(call->exchange);
}

const RequestCallbacks response_callbacks = { on_reply, on_wake };
