/* A socket to a client or to a server, with a buffer each way. No call blocks. Loop thread only. */
#pragma once

#include <event2/event.h>

#include "pool/driver/relay.h"
#include "src/net/client_socket.h"
#include "src/pgwire/protocol/message.h"

/* With this much in a buffer, nothing more is taken for it, unless one message needs more. */
enum {
    WIRE_BUFFER_LIMIT = 64 * 1024
};

typedef struct GssPackets GssPackets;
typedef void WireCallback(void *data);

typedef struct {
    ClientSocket socket; /* its owner closes it */
    GssPackets *gss;     /* or NULL */
    struct evbuffer *input;
    struct evbuffer *output;
    size_t needed; /* in the input, for the next message */
    bool input_has_ended;
    bool output_has_ended; /* what is written is dropped */

    /* Of a message that is passed on as it comes: the bytes yet to come, and where they go. */
    size_t rest_size;
    struct evbuffer *rest_output; /* NULL to drop them */

    struct event *readable; /* these two are NULL while it is not watched */
    struct event *writable;
    bool read_awaits_room;
    bool write_awaits_room;
    WireCallback *callback;
    void *data;
} WireSocket;

/* `wrapper` is the connection whose GSSAPI context encrypts the socket, or NULL. */
void wire_socket_init(WireSocket *socket, ClientSocket descriptor, Connection *wrapper);
/* Any thread, once it is not watched. */
void wire_socket_clear(WireSocket *socket);

/* From now on, `callback` follows each read, and each time that there is room to write. */
void wire_socket_watch(WireSocket *socket, struct event_base *loop, WireCallback *callback,
                       void *data);
void wire_socket_unwatch(WireSocket *socket);

/* Makes the callback soon, from the loop. */
void wire_socket_wake(WireSocket *socket);

/* Writes what it can. Returns whether that has made room that somebody may be waiting for. */
bool wire_socket_send(WireSocket *socket);

/* Reads from now on only if the input is under the limit, or holds less than is needed. */
void wire_socket_expect(WireSocket *socket);

static inline bool wire_socket_has_room(const WireSocket *socket)
{
    return evbuffer_get_length(socket->output) < WIRE_BUFFER_LIMIT;
}

bool wire_socket_has_unsent(const WireSocket *socket);

/* Starts to pass on the message that is first in the input, all but `skipped` bytes of it. */
void wire_socket_pass(WireSocket *socket, const WireMessage *message, size_t skipped,
                      struct evbuffer *output);
/* Goes on with that. Returns whether there was anything to pass. */
bool wire_socket_pass_rest(WireSocket *socket);
