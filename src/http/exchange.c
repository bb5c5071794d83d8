#include "src/http/exchange.h"

#include "src/http/connection.h"

enum {
    STREAM_BLOCK_SIZE = 32 * 1024
};

struct Exchange {
    HttpConnection *connection;
    ExchangeHead head;
    void *data;
    bool complete;
    bool suspended;
    unsigned status;
    struct MHD_Response *response;
    Span text; /* the response's, which owns it */
    StreamReader *read;
    void *reader_data;
};

const ExchangeHead *exchange_head(const Exchange *exchange)
{
    return &exchange->head;
}

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection->mhd, MHD_HEADER_KIND, name);
}

typedef struct {
    FieldVisitor *visit;
    void *data;
} FieldVisit;

static enum MHD_Result visit_field(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                   const char *name, size_t name_size, const char *value,
                                   size_t value_size)
{
    FieldVisit *visit = data;
    /* A stray `&` gives an empty parameter. */
    if (name_size > 0 || value_size > 0)
        visit->visit(visit->data, (Span){ name, name_size },
                     (Span){ value ? value : "", value_size });
    return MHD_YES;
}

void exchange_visit(const Exchange *exchange, HttpFieldKind kind, FieldVisitor *visit, void *data)
{
    FieldVisit state = { visit, data };
    MHD_get_connection_values_n(exchange->connection->mhd,
                                kind == FIELD_HEADER ? MHD_HEADER_KIND : MHD_GET_ARGUMENT_KIND,
                                visit_field, &state);
}

static void suspend(Exchange *exchange)
{
    exchange->suspended = true;
    MHD_suspend_connection(exchange->connection->mhd);
}

void exchange_wake(Exchange *exchange)
{
    if (!exchange->suspended)
        return;
    exchange->suspended = false;
    MHD_resume_connection(exchange->connection->mhd);
    event_active(exchange->connection->run, 0, 0);
}

static ssize_t read_stream(void *data, uint64_t position G_GNUC_UNUSED, char *buffer, size_t size)
{
    Exchange *exchange = data;
    ssize_t count = exchange->connection->gone
                        ? STREAM_CUT
                        : exchange->read(exchange->reader_data, buffer, size);

    switch (count) {
    case STREAM_PAUSE:
        suspend(exchange);
        return 0;
    case STREAM_END:
        return MHD_CONTENT_READER_END_OF_STREAM;
    case STREAM_CUT:
        return MHD_CONTENT_READER_END_WITH_ERROR;
    default:
        return count;
    }
}

void exchange_respond(Exchange *exchange, const HttpResponse *response)
{
    exchange->status = response->status;
    if (response->text) {
        size_t size = response->text->len;
        char *text = g_string_free(response->text, false);
        exchange->text = (Span){ text, size };
        exchange->response = MHD_create_response_from_buffer_with_free_callback(size, text, g_free);
    } else {
        exchange->read = response->read;
        exchange->reader_data = response->reader_data;
        exchange->response =
            MHD_create_response_from_callback(response->size ? response->size : MHD_SIZE_UNKNOWN,
                                              STREAM_BLOCK_SIZE, read_stream, exchange, NULL);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(response->headers); i++) {
        const char *const *header = response->headers[i];
        if (header[1])
            MHD_add_response_header(exchange->response, header[0], header[1]);
    }
    if (exchange->connection->peer.surplus)
        MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CONNECTION, "close");
    exchange_wake(exchange);
}

static enum MHD_Result queue_response(Exchange *exchange)
{
    return MHD_queue_response(exchange->connection->mhd, exchange->status, exchange->response);
}

static enum MHD_Result append_header(void *text, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *name, const char *value)
{
    g_string_append_printf(text, "%s: %s\r\n", name, value);
    return MHD_YES;
}

/*
 * libmicrohttpd sends nothing in the middle of an upload, which may never end. So the refusal goes
 * straight to the socket, except under TLS, where it has to wait while the rest is thrown away.
 */
static enum MHD_Result refuse_midway(Exchange *exchange)
{
    HttpConnection *connection = exchange->connection;
    if (connection->peer.transport == TRANSPORT_TLS)
        return MHD_YES;

    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Length: %zu\r\n",
                    exchange->status, MHD_get_reason_phrase_for(exchange->status),
                    exchange->text.size);
    MHD_get_response_headers(exchange->response, append_header, text);
    g_string_append(text, "\r\n");
    g_string_append_len(text, exchange->text.data, (gssize)exchange->text.size);
    connection->still_sending = send(connection->socket, text->str, text->len, MSG_NOSIGNAL) > 0;
    return MHD_NO;
}

static enum MHD_Result begin(HttpConnection *connection, const char *method, const char *path,
                             const char *version)
{
    Exchange *exchange = connection->exchange = g_new(Exchange, 1);
    *exchange = (Exchange){ connection, { &connection->peer, method, path } };
    const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    exchange->head.declared_size = length ? g_ascii_strtoull(length, NULL, 10) : 0;
    exchange->head.takes_chunks = strcmp(version, MHD_HTTP_VERSION_1_0) != 0;
    exchange->data = connection->handler->begin(connection->context, exchange);

    /* A response queued this early closes the connection, so do it only to skip a body. */
    connection->still_sending =
        exchange->response && (exchange->head.declared_size > 0 ||
                               exchange_header(exchange, MHD_HTTP_HEADER_TRANSFER_ENCODING));
    return connection->still_sending ? queue_response(exchange) : MHD_YES;
}

enum MHD_Result http_connection_advance(HttpConnection *connection, const char *method,
                                        const char *path, const char *version, Span part_of_body)
{
    Exchange *exchange = connection->exchange;

    if (connection->gone)
        return MHD_NO;
    if (!exchange)
        return begin(connection, method, path, version);
    if (part_of_body.size > 0) {
        if (!exchange->response)
            connection->handler->receive(exchange->data, part_of_body);
        return exchange->response ? refuse_midway(exchange) : MHD_YES;
    }
    if (!exchange->response && exchange->complete) {
        /*
         * Not until this second call: suspended at the first, the connection would resume by
         * reading, and drop a client that has closed only its sending side.
         */
        suspend(exchange);
    } else if (!exchange->response) {
        exchange->complete = true;
        connection->handler->complete(exchange->data);
    }
    return exchange->response ? queue_response(exchange) : MHD_YES;
}

void http_connection_end_exchange(HttpConnection *connection)
{
    g_autofree Exchange *exchange = g_steal_pointer(&connection->exchange);
    if (!exchange)
        return;
    connection->handler->end(exchange->data);
    g_clear_pointer(&exchange->response, MHD_destroy_response);
}

void http_connection_hang_up(HttpConnection *connection)
{
    connection->gone = true;
    if (connection->exchange)
        exchange_wake(connection->exchange);
}
