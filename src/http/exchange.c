#include "src/core/json.h"
#include "src/http/exchange_private.h"

typedef enum {
    EXCHANGE_READING_HEAD,
    EXCHANGE_READING_BODY,
    EXCHANGE_READ,
    EXCHANGE_CUT_SHORT, /* the rest of the request is not wanted, or cannot be read */
} ExchangeState;

struct Exchange {
    ExchangeState state;
    bool has_response;
    bool is_last;
    RequestReader *reader;
    ResponseWriter *writer;
    struct event *wake;

    const ExchangeHandler *handler;
    void *context;
    void *data; /* NULL before `begin` and after `end` */
};

Exchange *exchange_new(const ExchangeHandler *handler, void *context, const Peer *peer,
                       struct event *wake)
{
    Exchange *exchange = g_new(Exchange, 1);

    *exchange = (Exchange){ .reader = request_reader_new(peer),
                            .writer = response_writer_new(),
                            .wake = wake,
                            .handler = handler,
                            .context = context };
    return exchange;
}

void exchange_free(Exchange *exchange)
{
    g_clear_pointer(&exchange->data, exchange->handler->end);
    request_reader_free(exchange->reader);
    response_writer_free(exchange->writer);
    g_free(exchange);
}

const ExchangeHead *exchange_head(const Exchange *exchange)
{
    return request_reader_head(exchange->reader);
}

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return request_reader_header(exchange->reader, name);
}

void exchange_visit(const Exchange *exchange, HttpFieldKind kind, FieldVisitor *visit, void *data)
{
    request_reader_visit(exchange->reader, kind, visit, data);
}

bool exchange_wants_input(const Exchange *exchange)
{
    return exchange->state < EXCHANGE_READ;
}

uint64_t exchange_body_ahead(const Exchange *exchange)
{
    return request_reader_body_ahead(exchange->reader);
}

ResponseWriter *exchange_output(Exchange *exchange)
{
    return exchange->writer;
}

ExchangeSequel exchange_sequel(const Exchange *exchange)
{
    if (exchange->state == EXCHANGE_CUT_SHORT)
        return SEQUEL_LINGER;
    bool goes_on = request_reader_framing(exchange->reader)->keeps_alive &&
                   !exchange_head(exchange)->peer->surplus && !exchange->is_last;
    return goes_on ? SEQUEL_NEXT_REQUEST : SEQUEL_CLOSE;
}

void exchange_make_last(Exchange *exchange)
{
    exchange->is_last = true;
}

void exchange_wake(Exchange *exchange)
{
    event_active(exchange->wake, EV_WRITE, 0);
}

void exchange_respond(Exchange *exchange, const HttpResponse *response)
{
    const HttpFraming *framing = request_reader_framing(exchange->reader);

    /* An upload may never end, so a refusal does not wait for it. */
    if (exchange->state == EXCHANGE_READING_BODY && framing->has_body)
        exchange->state = EXCHANGE_CUT_SHORT;
    exchange->has_response = true;
    response_writer_start(exchange->writer, response, framing,
                          exchange_sequel(exchange) != SEQUEL_NEXT_REQUEST);
    exchange_wake(exchange);
}

static GString *format_refusal(const HttpRefusal *refusal)
{
    g_autofree char *message = g_strconcat("cannot read the request: ", refusal->cause, NULL);
    GString *json = g_string_new("{\"outcome\":\"failure\"");

    json_open(json, "error", '{');
    json_add_text(json, "code", fault_code_name(refusal->code));
    json_add_text(json, "message", message);
    return g_string_append(json, "}}\n");
}

static void refuse_invalid(Exchange *exchange)
{
    HttpRefusal refusal = request_reader_refusal(exchange->reader);
    HttpResponse response = { refusal.status, { { "Content-Type", "application/json" } } };

    g_clear_pointer(&exchange->data, exchange->handler->end);
    exchange->state = EXCHANGE_CUT_SHORT;
    if (exchange->has_response)
        return;
    response.text = format_refusal(&refusal);
    exchange_respond(exchange, &response);
}

static void begin(Exchange *exchange)
{
    exchange->state = EXCHANGE_READING_BODY;
    exchange->data = exchange->handler->begin(exchange->context, exchange);
    if (!exchange->has_response && request_reader_framing(exchange->reader)->expects_continue)
        response_writer_continue(exchange->writer);
}

static void complete(Exchange *exchange)
{
    exchange->state = EXCHANGE_READ;
    if (!exchange->has_response)
        exchange->handler->complete(exchange->data);
}

void exchange_feed(Exchange *exchange, Span *input)
{
    Span part_of_body;

    while (exchange_wants_input(exchange)) {
        switch (request_reader_next(exchange->reader, input, &part_of_body)) {
        case PIECE_NONE:
            return;
        case PIECE_HEADERS:
            begin(exchange);
            break;
        case PIECE_PART_OF_BODY:
            exchange->handler->receive(exchange->data, part_of_body);
            break;
        case PIECE_END:
            complete(exchange);
            break;
        case PIECE_INVALID:
            refuse_invalid(exchange);
            break;
        }
    }
}
