#include "src/http/reply.h"

#include "src/core/json.h"

enum {
    STATUS_OK = 200,
    STATUS_WRONG_METHOD = 405,
};

static unsigned failure_status(const Request *request)
{
    switch (request->write.result.fault->code) {
    case FAULT_BAD_REQUEST:
        if (request->route &&
            !route_takes_method(request->route, exchange_method(request->exchange)))
            return STATUS_WRONG_METHOD;
        return 400;
    case FAULT_BAD_CONFIG:
    case FAULT_BAD_INPUT:
        return 400;
    case FAULT_UNAUTHORIZED:
        return 401;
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

static unsigned status_of(const Request *request)
{
    switch (request->write.result.outcome) {
    case OUTCOME_SUCCESS:
        return STATUS_OK;
    case OUTCOME_FAILURE:
        return failure_status(request);
    case OUTCOME_RETRY:
        return 503;
    default:
        /* Not a 5xx, which a sender that knows nothing of Penstock would send again. */
        return 409;
    }
}

static void add_header(HttpResponse *response, const char *name, const char *value)
{
    const char **end = response->headers;
    while (*end)
        end++;
    end[0] = name;
    end[1] = value;
}

static void respond(Request *request, const char *content_type, HttpResponse *response)
{
    add_header(response, "Content-Type", content_type);
    add_header(response, "X-Request-Id", request->id);
    if (response->status == 401)
        add_header(response, "WWW-Authenticate", "Bearer");
    if (response->status == STATUS_WRONG_METHOD)
        add_header(response, "Allow", request->route->method);
    if (response->status == 503)
        add_header(response, "Retry-After", "1");
    request->answered = true;
    exchange_respond(request->exchange, response);
}

void answer_with_text(Request *request, const char *content_type, GString *text)
{
    respond(request, content_type, &(HttpResponse){ STATUS_OK, .text = text });
}

void answer_with_stream(Request *request, const char *content_type, StreamReader *read, void *data)
{
    respond(request, content_type, &(HttpResponse){ STATUS_OK, .read = read, .reader_data = data });
}

static GString *start_json(const Request *request)
{
    enum {
        USUAL_SIZE = 200
    };
    const WriteResult *result = &request->write.result;
    GString *json = g_string_sized_new(USUAL_SIZE);

    g_string_append_c(json, '{');
    json_add_text(json, "outcome", outcome_name(result->outcome));
    if (request->tenant)
        json_add_text(json, "database", tenant_name(request->tenant));
    if (request->members && request->members->len > 0) {
        json_append_separator(json);
        g_string_append_len(json, request->members->str, (gssize)request->members->len);
    }
    if (request->route && request->route->traits & ROUTE_WRITES)
        write_result_add_members(json, result);
    else
        write_result_add_remarks(json, result);
    return json;
}

void answer_with_report(Request *request)
{
    const WriteResult *result = &request->write.result;
    HttpResponse response = { status_of(request) };
    GString *json = start_json(request);

    if (result->rejects || result->returned) {
        request->reply_body = reply_body_new(json);
        reply_body_add_list(request->reply_body, "rejects", result->rejects);
        reply_body_add_list(request->reply_body, "returned", result->returned);
        response.read = reply_body_read;
        response.reader_data = request->reply_body;
        response.size = reply_body_size(request->reply_body);
    } else {
        response.text = g_string_append(json, "}\n");
    }
    respond(request, "application/json", &response);
}
