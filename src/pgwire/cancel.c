#include "src/pgwire/cancel.h"

typedef struct {
    const Connection *connection;
    WireClient *clients[2]; /* the second may be NULL */
} CancelRequest;

static void send_request(void *data)
{
    const Connection *connection = ((CancelRequest *)data)->connection;
    connection->driver->relays->cancel(connection);
}

static void after_request(void *data)
{
    CancelRequest *request = data;

    for (size_t i = 0; i < G_N_ELEMENTS(request->clients) && request->clients[i]; i++) {
        request->clients[i]->cancels--;
        wire_socket_wake(&request->clients[i]->socket);
    }
    g_free(request);
}

void cancel_on_server(WireClient *target, WireClient *sender)
{
    CancelRequest *request = g_new(CancelRequest, 1);

    *request = (CancelRequest){ target->session->connection, { target, sender } };
    target->cancels++;
    if (sender)
        sender->cancels++;
    thread_pool_run(target->server->service->completions, send_request, after_request, request);
}

void cancel_take_request(WireClient *sender, Span body)
{
    BodyReader reader = { body };
    uint32_t process_id = wire_read_number(&reader, 4);
    uint32_t secret = wire_read_number(&reader, 4);
    WireClient *target = g_hash_table_lookup(sender->server->clients, GUINT_TO_POINTER(process_id));

    client_close(sender);
    if (reader.failed || !target || target->secret != secret || !target->is_greeted ||
        target->state == CLIENT_CLOSING || target->cancels > 0)
        return;
    if (target->state == CLIENT_ACTIVE) {
        if (target->session->pending.length > 0)
            cancel_on_server(target, sender);
    } else if (evbuffer_get_length(target->socket.input) > 0) {
        target->is_cancelled = true;
        wire_socket_wake(&target->socket);
    }
}
