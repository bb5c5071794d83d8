/*
 * What an old daemon and a new one say to each other, on a connection to the old one's Unix socket
 * (the channel). Calls block.
 *
 * 1. The new one asks. The old one offers copies of its listeners, and goes on serving.
 * 2. The new one tries whatever could stop its start, and accepts.
 * 3. The old one sends all its sockets, once it has closed its pools and its queue.
 * 4. The new one starts, and confirms. Until then the old one keeps its own copies.
 */
#pragma once

#include "src/core/fault.h"
#include "src/net/socket_set.h"
#include "src/net/tls_relay.h"

/* Whether a client's first bytes ask for a takeover. */
bool takeover_is_request(Span input);

/* Receives what takeover_offer sends. `channel` becomes -1 if no daemon listens on `path`. */
bool takeover_request(const char *path, SocketSet *copies, char **queue_identity, int *channel,
                      Fault **fault);

/* Waits for the old daemon's sockets, and adds them to `set`. */
bool takeover_accept(int channel, SocketSet *set, Fault **fault);

/* The new daemon has started, and will serve. */
void takeover_confirm(int channel);

/* Closes the channel too. */
void takeover_refuse(int channel, const char *reason);

/* If this fails, the channel has ended, which takeover_is_accepted then shows. */
void takeover_offer(int channel, SocketSet *copies, const char *queue_identity);

/* Once the channel is readable. False if the new daemon has ended. */
bool takeover_is_accepted(int channel);

/* HTTP clients with TLS are added to `relay`, unless it is NULL. Others with TLS are left out. */
bool takeover_send_sockets(int channel, SocketSet *set, TlsRelay *relay);

/* Lets the new daemon start, as an exit would too. False if it has ended without confirming. */
bool takeover_await_confirmation(int channel);
