#include "src/http/reply.h"

#include "src/core/json.h"

enum {
    STATUS_OK = 200,
    STATUS_WRONG_METHOD = 405,
};

static unsigned failure_status(const Ticket *ticket)
{
    switch (ticket->write.result.fault->code) {
    case FAULT_BAD_REQUEST:
        if (ticket->route && !route_takes_method(ticket->route, exchange_method(ticket->exchange)))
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

static unsigned status_of(const Ticket *ticket)
{
    switch (ticket->write.result.outcome) {
    case OUTCOME_SUCCESS:
        return STATUS_OK;
    case OUTCOME_FAILURE:
        return failure_status(ticket);
    case OUTCOME_RETRY:
        return 503;
    default:
        /* Not a 5xx, which a sender that knows nothing of Penstock would send again. */
        return 409;
    }
}

static void add_header(Response *response, const char *name, const char *value)
{
    const char **end = response->headers;
    while (*end)
        end++;
    end[0] = name;
    end[1] = value;
}

static void respond(Ticket *ticket, const char *content_type, Response *response)
{
    add_header(response, "Content-Type", content_type);
    add_header(response, "X-Request-Id", ticket->id);
    if (response->status == 401)
        add_header(response, "WWW-Authenticate", "Bearer");
    if (response->status == STATUS_WRONG_METHOD)
        add_header(response, "Allow", ticket->route->method);
    if (response->status == 503)
        add_header(response, "Retry-After", "1");
    ticket->answered = true;
    exchange_respond(ticket->exchange, response);
}

void answer_with_text(Ticket *ticket, const char *content_type, GString *text)
{
    respond(ticket, content_type, &(Response){ STATUS_OK, .text = text });
}

void answer_with_stream(Ticket *ticket, const char *content_type, StreamReader *read, void *data)
{
    respond(ticket, content_type, &(Response){ STATUS_OK, .read = read, .reader_data = data });
}

static GString *start_json(const Ticket *ticket)
{
    enum {
        USUAL_SIZE = 200
    };
    const WriteResult *result = &ticket->write.result;
    GString *json = g_string_sized_new(USUAL_SIZE);

    g_string_append_c(json, '{');
    json_add_text(json, "outcome", outcome_name(result->outcome));
    if (ticket->tenant)
        json_add_text(json, "database", tenant_name(ticket->tenant));
    if (ticket->members && ticket->members->len > 0) {
        json_append_separator(json);
        g_string_append_len(json, ticket->members->str, (gssize)ticket->members->len);
    }
    if (ticket->route && ticket->route->traits & ROUTE_WRITES)
        write_result_add_members(json, result);
    else
        write_result_add_remarks(json, result);
    return json;
}

void answer_with_report(Ticket *ticket)
{
    const WriteResult *result = &ticket->write.result;
    Response response = { status_of(ticket) };
    GString *json = start_json(ticket);

    if (result->rejects || result->returned) {
        ticket->collage = collage_new(json);
        collage_add_list(ticket->collage, "rejects", result->rejects);
        collage_add_list(ticket->collage, "returned", result->returned);
        response.read = collage_read;
        response.reader_data = ticket->collage;
        response.size = collage_size(ticket->collage);
    } else {
        response.text = g_string_append(json, "}\n");
    }
    respond(ticket, "application/json", &response);
}
