#include "src/pgwire/protocol/socket.h"

enum {
    PACKET_LENGTH_SIZE = 4,
    LARGEST_PACKET = 16 * 1024, /* the server's limit */
    BYTES_PER_PACKET = LARGEST_PACKET / 2,
};

/* What is on the wire, where the socket's own buffers hold the bytes in clear. */
struct GssPackets {
    Connection *wrapper;
    struct evbuffer *input;
    struct evbuffer *output;
};

void wire_socket_init(WireSocket *socket, ClientSocket descriptor, Connection *wrapper)
{
    *socket =
        (WireSocket){ .socket = descriptor, .input = evbuffer_new(), .output = evbuffer_new() };
    if (!wrapper)
        return;
    socket->gss = g_new(GssPackets, 1);
    *socket->gss = (GssPackets){ wrapper, evbuffer_new(), evbuffer_new() };
}

void wire_socket_clear(WireSocket *socket)
{
    evbuffer_free(socket->input);
    evbuffer_free(socket->output);
    if (!socket->gss)
        return;
    evbuffer_free(socket->gss->input);
    evbuffer_free(socket->gss->output);
    g_free(socket->gss);
}

static bool unwrap_packets(GssPackets *gss, struct evbuffer *input)
{
    for (const char *start; (start = (char *)evbuffer_pullup(gss->input, PACKET_LENGTH_SIZE));) {
        BodyReader length = { { start, PACKET_LENGTH_SIZE } };
        size_t size = wire_read_number(&length, PACKET_LENGTH_SIZE);
        if (size > LARGEST_PACKET)
            return false;
        start = (char *)evbuffer_pullup(gss->input, (ssize_t)(PACKET_LENGTH_SIZE + size));
        if (!start)
            break;

        Span packet = { start + PACKET_LENGTH_SIZE, size };
        g_autoptr(GBytes) bytes = gss->wrapper->driver->relays->unwrap(gss->wrapper, packet);
        if (!bytes)
            return false;
        evbuffer_add(input, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        evbuffer_drain(gss->input, PACKET_LENGTH_SIZE + size);
    }
    return true;
}

static Span peek_start(struct evbuffer *buffer, size_t most)
{
    size_t size = MIN(evbuffer_get_length(buffer), most);
    return (Span){ (char *)evbuffer_pullup(buffer, (ssize_t)size), size };
}

static bool wrap_packet(GssPackets *gss, struct evbuffer *output)
{
    Span bytes = peek_start(output, BYTES_PER_PACKET);
    g_autoptr(GBytes) packet = gss->wrapper->driver->relays->wrap(gss->wrapper, bytes);

    if (!packet)
        return false;
    evbuffer_add(gss->output, WIRE_INT32(g_bytes_get_size(packet)).data, PACKET_LENGTH_SIZE);
    evbuffer_add(gss->output, g_bytes_get_data(packet, NULL), g_bytes_get_size(packet));
    evbuffer_drain(output, bytes.size);
    return true;
}

/* Most reads are small, so the buffer is given only as much memory as they need. */
static void receive(WireSocket *socket)
{
    char bytes[WIRE_BUFFER_LIMIT];
    ssize_t count = client_socket_read(&socket->socket, bytes, sizeof bytes);

    socket->input_has_ended = count == SOCKET_ENDED;
    socket->read_awaits_room = count == SOCKET_AWAITS_ROOM;
    if (socket->read_awaits_room)
        event_add(socket->writable, NULL);
    if (count <= 0)
        return;
    evbuffer_add(socket->gss ? socket->gss->input : socket->input, bytes, (size_t)count);
    socket->input_has_ended = socket->gss && !unwrap_packets(socket->gss, socket->input);
}

static void on_event(evutil_socket_t descriptor G_GNUC_UNUSED, short what, void *data)
{
    WireSocket *socket = data;

    if (!socket->input_has_ended && (what & EV_READ || socket->read_awaits_room))
        receive(socket);
    socket->callback(socket->data);
}

void wire_socket_watch(WireSocket *socket, struct event_base *loop, WireCallback *callback,
                       void *data)
{
    int descriptor = socket->socket.descriptor;

    socket->callback = callback;
    socket->data = data;
    if (socket->readable)
        return;
    socket->readable = event_new(loop, descriptor, EV_READ | EV_PERSIST, on_event, socket);
    socket->writable = event_new(loop, descriptor, EV_WRITE, on_event, socket);
    wire_socket_expect(socket);
}

void wire_socket_unwatch(WireSocket *socket)
{
    g_clear_pointer(&socket->readable, event_free);
    g_clear_pointer(&socket->writable, event_free);
}

/* Unlike `readable`, this event is never deleted, which would take back the wake-up. */
void wire_socket_wake(WireSocket *socket)
{
    event_active(socket->writable, 0, 0);
}

bool wire_socket_has_unsent(const WireSocket *socket)
{
    return evbuffer_get_length(socket->output) > 0 ||
           (socket->gss && evbuffer_get_length(socket->gss->output) > 0);
}

static ssize_t send_some(WireSocket *socket)
{
    struct evbuffer *output = socket->gss ? socket->gss->output : socket->output;

    if (evbuffer_get_length(output) == 0 && !wrap_packet(socket->gss, socket->output))
        return SOCKET_ENDED;
    ssize_t count = client_socket_write(&socket->socket, peek_start(output, WIRE_BUFFER_LIMIT));
    if (count > 0)
        evbuffer_drain(output, (size_t)count);
    return count;
}

bool wire_socket_send(WireSocket *socket)
{
    bool was_behind = socket->write_awaits_room || !wire_socket_has_room(socket);
    size_t size = evbuffer_get_length(socket->output);
    ssize_t count = 1;

    while (count > 0 && !socket->output_has_ended && wire_socket_has_unsent(socket))
        count = send_some(socket);
    socket->write_awaits_room = count < 0;
    if (count < 0)
        event_add(socket->writable, NULL);
    socket->output_has_ended |= count == SOCKET_ENDED;
    if (socket->output_has_ended)
        evbuffer_drain(socket->output, SIZE_MAX);
    return was_behind && (count >= 0 || evbuffer_get_length(socket->output) < size);
}

void wire_socket_expect(WireSocket *socket)
{
    bool reads = !socket->input_has_ended &&
                 evbuffer_get_length(socket->input) < MAX(socket->needed, WIRE_BUFFER_LIMIT);

    if (reads == (event_pending(socket->readable, EV_READ, NULL) != 0))
        return;
    if (reads)
        event_add(socket->readable, NULL);
    else
        event_del(socket->readable);
}

bool wire_socket_pass_rest(WireSocket *socket)
{
    size_t size = MIN(socket->rest_size, evbuffer_get_length(socket->input));

    if (socket->rest_output)
        evbuffer_remove_buffer(socket->input, socket->rest_output, size);
    else
        evbuffer_drain(socket->input, size);
    socket->rest_size -= size;
    return size > 0;
}

void wire_socket_pass(WireSocket *socket, const WireMessage *message, size_t skipped,
                      struct evbuffer *output)
{
    evbuffer_drain(socket->input, skipped);
    socket->needed = 0;
    socket->rest_size = WIRE_HEADER_SIZE + message->size - skipped;
    socket->rest_output = output;
    wire_socket_pass_rest(socket);
}
