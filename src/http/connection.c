/*
 * A request costs one read and one write. The socket stays watched for input all along, and each
 * write is tried before it is waited for, so the usual request changes nothing in the loop's epoll.
 */
#include "src/http/connection.h"

#include "src/core/event_timer.h"
#include "src/core/option.h"
#include "src/http/exchange_private.h"
#include "src/net/takeover.h"

enum {
    /* After these, the loop's other events get their turn. */
    WRITES_PER_TURN = 16,
};
static const GTimeSpan SURPLUS_TIMEOUT = 2 * G_TIME_SPAN_SECOND;
static const GTimeSpan FIRST_REQUEST_WAIT = 5 * G_TIME_SPAN_SECOND;

struct HttpConnection {
    GList link;
    HttpConnections *all;
    ClientSocket socket;
    Peer peer;
    gint64 opened_at;   /* 0 once it has made a request */
    Exchange *exchange; /* NULL between requests */
    GBytes *read_ahead; /* what came after the request under way, or a held request; or NULL */
    bool input_is_held; /* more has come since, and `hang_ups` watches in place of `readable` */

    struct event *readable;
    struct event *writable;
    struct event *silence;
};

typedef enum {
    SENDING_PAUSED,
    SENDING_AWAITS_ROOM,
    SENDING_COMPLETE,
    SENDING_FAILED,
} SendingState;

static unsigned *counter_of(const HttpConnection *connection)
{
    PeerCount *clients = connection->all->clients;

    return connection->peer.surplus ? &clients->surplus : &clients->connected;
}

static bool wants_input(const HttpConnection *connection)
{
    return connection->exchange ? exchange_wants_input(connection->exchange)
                                : !connection->read_ahead;
}

static void hold_input(HttpConnection *connection)
{
    connection->input_is_held = true;
    event_del(connection->readable);
    hang_ups_watch(connection->all->hang_ups, connection->socket.descriptor,
                   connection->peer.transport, connection);
}

static void stop_holding_input(HttpConnection *connection)
{
    if (connection->input_is_held)
        hang_ups_unwatch(connection->all->hang_ups, connection->socket.descriptor);
    connection->input_is_held = false;
}

HeldClient http_connection_release(HttpConnection *connection)
{
    HeldClient client = { connection->socket, connection->peer.transport, connection->read_ahead };

    stop_holding_input(connection);
    event_free(connection->readable);
    event_free(connection->writable);
    event_free(connection->silence);
    --*counter_of(connection);
    g_queue_unlink(&connection->all->connections, &connection->link);
    peer_clear(&connection->peer);
    g_free(connection);
    return client;
}

void http_connection_close(void *data)
{
    HttpConnection *connection = data;

    g_clear_pointer(&connection->exchange, exchange_free);
    HeldClient client = http_connection_release(connection);
    client_socket_close(&client.socket);
    g_bytes_unref(client.state);
}

static void close_after_response(HttpConnection *connection, bool may_be_sending)
{
    client_socket_end_output(&connection->socket);
    if (may_be_sending || connection->input_is_held)
        linger_add(connection->all->linger, connection->socket.descriptor);
    http_connection_close(connection);
}

static SendingState send_output(HttpConnection *connection)
{
    ResponseWriter *writer = exchange_output(connection->exchange);

    for (int writes = 0;; writes++) {
        Span bytes;
        HttpOutput output = response_writer_peek(writer, &bytes);
        if (output == OUTPUT_PAUSED)
            return SENDING_PAUSED;
        if (output != OUTPUT_READY)
            return output == OUTPUT_COMPLETE ? SENDING_COMPLETE : SENDING_FAILED;
        if (writes == WRITES_PER_TURN)
            return SENDING_AWAITS_ROOM;

        ssize_t count = client_socket_write(&connection->socket, bytes);
        if (count <= 0)
            return count == SOCKET_AWAITS_ROOM ? SENDING_AWAITS_ROOM : SENDING_FAILED;
        response_writer_consume(writer, (size_t)count);
    }
}

/* The client's silence counts only while the next move is its own. */
static void await_events(HttpConnection *connection, bool awaits_room)
{
    GTimeSpan timeout =
        connection->peer.surplus ? SURPLUS_TIMEOUT : connection->all->client_timeout;

    if (wants_input(connection)) {
        stop_holding_input(connection);
        event_add(connection->readable, NULL);
    }
    /* This also takes back a wake-up that has just been served. */
    event_del(connection->writable);
    if (awaits_room)
        event_add(connection->writable, NULL);
    event_timer_start(connection->silence,
                      awaits_room || wants_input(connection) ? timeout : NO_LIMIT);
}

/* One that is spelt otherwise, or comes in pieces, is served, and is then waited for. */
static bool begins_transaction(Span input)
{
    static const char START[] = "POST /v1/transactions";
    size_t size = strlen(START);

    return input.size > size && memcmp(input.data, START, size) == 0 && input.data[size] != '/';
}

static bool must_wait(const HttpConnections *all, Span input)
{
    if (all->hold == HOLD_NOTHING || all->ends_keep_alive)
        return false;
    return all->hold == HOLD_EVERYTHING || begins_transaction(input);
}

static void start_exchange(HttpConnection *connection)
{
    const HttpConnections *all = connection->all;
    /* An earlier daemon decrypts for such a client, and cannot exit until it has left. */
    bool is_relayed = connection->peer.transport == TRANSPORT_TLS && !connection->socket.tls;

    connection->exchange =
        exchange_new(all->handler, all->context, &connection->peer, connection->writable);
    connection->opened_at = 0;
    if (is_relayed || all->ends_keep_alive)
        exchange_make_last(connection->exchange);
}

/* Goes as far as `input` and the socket's room allow. It may close the connection. */
static void advance(HttpConnection *connection, Span input)
{
    SendingState sending = SENDING_PAUSED;

    while (connection->exchange || input.size > 0) {
        if (!connection->exchange && must_wait(connection->all, input))
            break;
        if (!connection->exchange)
            start_exchange(connection);
        exchange_feed(connection->exchange, &input);
        sending = send_output(connection);
        if (sending != SENDING_COMPLETE)
            break;

        ExchangeSequel sequel = exchange_sequel(connection->exchange);
        if (sequel != SEQUEL_NEXT_REQUEST) {
            close_after_response(connection, sequel == SEQUEL_LINGER || input.size > 0);
            return;
        }
        g_clear_pointer(&connection->exchange, exchange_free);
    }
    if (sending == SENDING_FAILED) {
        http_connection_close(connection);
        return;
    }
    if (input.size > 0)
        connection->read_ahead = g_bytes_new(input.data, input.size);
    await_events(connection, sending == SENDING_AWAITS_ROOM);
}

static void pass_to_takeover(HttpConnection *connection)
{
    TakeoverHook hook = connection->all->takeover;
    uid_t uid = connection->peer.uid;

    hook.call(hook.data, http_connection_release(connection).socket.descriptor, uid);
}

static void receive(HttpConnection *connection)
{
    char *buffer = connection->all->input;
    /* Only a body is read in large pieces, since what follows a request has to be kept. */
    uint64_t body_ahead = connection->exchange ? exchange_body_ahead(connection->exchange) : 0;
    size_t size = CLAMP(body_ahead, SOCKET_SMALLEST_READ, sizeof connection->all->input);
    ssize_t count = client_socket_read(&connection->socket, buffer, size);
    Span input = { buffer, (size_t)MAX(count, 0) };

    if (count == SOCKET_ENDED) {
        http_connection_close(connection);
    } else if (count == SOCKET_AWAITS_ROOM) {
        await_events(connection, true);
        event_del(connection->readable);
    } else if (!connection->exchange && connection->peer.transport == TRANSPORT_UNIX &&
               takeover_is_request(input)) {
        pass_to_takeover(connection);
    } else {
        advance(connection, input);
    }
}

static void on_readable(evutil_socket_t socket G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    if (wants_input(data))
        receive(data);
    else
        hold_input(data);
}

static void on_writable(evutil_socket_t socket G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    HttpConnection *connection = data;
    g_autoptr(GBytes) read_ahead = g_steal_pointer(&connection->read_ahead);
    Span input = { 0 };

    if (read_ahead)
        input.data = g_bytes_get_data(read_ahead, &input.size);
    /* It may have been a read that awaited room, as in the TLS handshake. */
    if (!read_ahead && wants_input(connection))
        receive(connection);
    else
        advance(connection, input);
}

static void on_silence(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    http_connection_close(data);
}

void http_connection_open(HttpConnections *all, const ClientSocket *socket, const Peer *peer,
                          GBytes *input)
{
    HttpConnection *connection = g_new(HttpConnection, 1);
    int descriptor = socket->descriptor;

    *connection = (HttpConnection){
        .link.data = connection,
        .all = all,
        .socket = *socket,
        .peer = *peer,
        .opened_at = g_get_monotonic_time(),
        .read_ahead = input,
        .readable = event_new(all->loop, descriptor, EV_READ | EV_PERSIST, on_readable, connection),
        .writable = event_new(all->loop, descriptor, EV_WRITE, on_writable, connection),
        .silence = evtimer_new(all->loop, on_silence, connection),
    };
    g_queue_push_tail_link(&all->connections, &connection->link);
    ++*counter_of(connection);
    /* Even if its whole request has been read, since the client may leave. */
    event_add(connection->readable, NULL);
    await_events(connection, false);
    http_connection_retry_held(connection);
}

bool http_connection_has_request(const HttpConnection *connection)
{
    /* A client expects an idle connection to be closed, but not one that it has just opened. */
    return connection->exchange ||
           (connection->all->ends_keep_alive && connection->opened_at &&
            g_get_monotonic_time() - connection->opened_at < FIRST_REQUEST_WAIT);
}

void http_connection_retry_held(HttpConnection *connection)
{
    if (!connection->exchange && connection->read_ahead)
        event_active(connection->writable, EV_WRITE, 0);
}

void http_connection_finish(HttpConnection *connection)
{
    if (connection->exchange && send_output(connection) == SENDING_COMPLETE)
        client_socket_end_output(&connection->socket);
    http_connection_close(connection);
}
