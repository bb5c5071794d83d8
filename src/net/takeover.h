/*
 * What an old daemon and a new one say to each other, on a connection to the old one's Unix socket
 * (the channel). The new one asks. The old one sends its sockets once it holds neither a connection
 * to a database nor the queue, and keeps its own copies until the new one confirms. Calls block.
 */
#pragma once

#include "src/core/fault.h"
#include "src/net/socket_set.h"
#include "src/net/tls_relay.h"

/* Whether a client's first bytes ask for a takeover. */
bool takeover_is_request(Span input);

/* Adds the old daemon's sockets to `set`. `channel` becomes -1 if no daemon listens on `path`. */
bool takeover_request(const char *path, SocketSet *set, int *channel, Fault **fault);

/* The new daemon has started, and will serve. */
void takeover_confirm(int channel);

/* Closes the channel too. */
void takeover_refuse(int channel, const char *reason);

/* Clients with TLS are added to `relay`. If it is NULL, they are left out. */
bool takeover_send_sockets(int channel, SocketSet *set, TlsRelay *relay);

/* Lets the new daemon start, as an exit would too. False if it has ended without confirming. */
bool takeover_await_confirmation(int channel);
