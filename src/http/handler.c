#include "src/http/handler.h"

#include "src/http/response.h"
#include "src/service/metrics.h"

static const char *bearer_token(const Exchange *exchange)
{
    static const char SCHEME[] = "Bearer ";
    const char *header = exchange_header(exchange, "Authorization");
    if (!header || g_ascii_strncasecmp(header, SCHEME, strlen(SCHEME)) != 0)
        return NULL;
    header += strlen(SCHEME);
    return header + strspn(header, " ");
}

static bool refuse_stream(Fault **fault)
{
    fault_set(fault, FAULT_TOO_LARGE,
              "the result is too long for HTTP/1.0, where rows that break off would look complete");
    return fault_hint(fault, "use HTTP/1.1, in any proxy too");
}

static RequestSpec read_spec(const Exchange *exchange, const Route *route, const char *subject)
{
    static const Operation no_operation = { NULL };
    const ExchangeHead *head = exchange_head(exchange);
    const char *type = exchange_header(exchange, "Content-Type");

    return (RequestSpec){
        .operation = route ? route->operation : &no_operation,
        .caller = { .peer = head->peer, .token = bearer_token(exchange) },
        .label = route ? route->path : NULL,
        .subject = subject,
        .id = exchange_header(exchange, "X-Request-Id"),
        .idempotency_key = exchange_header(exchange, "Idempotency-Key"),
        .default_format = type ? format_for_content_type(type) : NULL,
        .statement_is_json = type && content_type_is(type, STATEMENT_CONTENT_TYPE),
        .declared_size = head->declared_size,
        .refuse_stream = head->takes_chunks ? NULL : refuse_stream,
    };
}

static bool check_route(const HttpCall *call, Fault **fault)
{
    const char *method = exchange_head(call->exchange)->method;
    const char *path = exchange_head(call->exchange)->path;

    /* The message is logged, and this path may hold a transaction's id. */
    if (!call->route && g_str_has_prefix(path, "/v1/transactions/"))
        return fault_set(
            fault, FAULT_NOT_FOUND,
            "a transaction's only routes are /v1/transactions/ID/commit and /rollback");
    if (!call->route) {
        fault_set(fault, FAULT_NOT_FOUND, "there is no route %s", QUOTED(path));
        return fault_hint(fault, "records go to POST /v1/records");
    }
    if (!route_takes_method(call->route, method))
        return fault_set(fault, FAULT_BAD_REQUEST, "%s takes %s, not %s", call->route->path,
                         call->route->method, QUOTED(method));
    return true;
}

static void on_parameter(void *request, Span name, Span value)
{
    request_set_option(request, name, value);
}

/* Senders put the same headers on every request, so one that does not apply is ignored. */
static void on_header(void *data, Span name, Span value)
{
    const HttpCall *call = data;
    if (!memchr(name.data, '.', name.size))
        return;
    bool is_option =
        g_ascii_strcasecmp(name.data, "database.name") == 0 ||
        g_ascii_strcasecmp(name.data, "statement.type") == 0 ||
        g_ascii_strncasecmp(name.data, SQL_ARGUMENT_PREFIX, strlen(SQL_ARGUMENT_PREFIX)) == 0;
    if (is_option && request_options_include(call->route->operation, name.data))
        request_set_option(call->request, name, value);
}

static void *on_begin(void *service, Exchange *exchange)
{
    Span star;
    HttpCall *call = g_new(HttpCall, 1);
    *call = (HttpCall){ exchange, route_find(exchange_head(exchange)->path, &star) };
    g_autofree char *subject = call->route ? g_strndup(star.data, star.size) : NULL;

    RequestSpec spec = read_spec(exchange, call->route, subject);
    g_autoptr(Fault) bad_encoding = NULL;
    if (spec.operation->traits & OPERATION_HAS_BODY)
        compression_parse(exchange_header(exchange, "Content-Encoding"), &spec.compression,
                          &bad_encoding);
    spec.body_fault = bad_encoding;
    call->request = request_new(service, &spec, &response_callbacks, call);

    Fault *fault = NULL;
    if (!check_route(call, &fault)) {
        request_refuse(call->request, fault);
        return call;
    }
    exchange_visit(exchange, FIELD_PARAMETER, on_parameter, call->request);
    exchange_visit(exchange, FIELD_HEADER, on_header, call);
    request_admit(call->request);
    return call;
}

static void on_receive(void *data, Span part_of_body)
{
    const HttpCall *call = data;
    request_append_body(call->request, part_of_body);
}

static void on_complete(void *data)
{
    const HttpCall *call = data;
    const Admission *admission = request_admission(call->request);
    const Operation *operation = call->route->operation;

    if (operation == &metrics_page)
        response_send_text(call, "text/plain; version=0.0.4; charset=utf-8",
                           metrics_render(admission->service, admission->client));
    else if (operation == &readiness_probe && admission->service->phase != PHASE_SERVING)
        request_refuse(call->request, service_stopping_fault());
    else if (operation == &readiness_probe || operation == &health_probe)
        response_send_text(call, "application/json", g_string_new("{\"outcome\":\"success\"}\n"));
    else
        request_submit(call->request);
}

static void on_end(void *data)
{
    g_autofree HttpCall *call = data;
    request_free(call->request);
}

const ExchangeHandler service_handler = { on_begin, on_receive, on_complete, on_end };
