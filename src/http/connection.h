/* A client's connection, which carries one exchange after another. Loop thread only. */
#pragma once

#include "src/http/exchange.h"
#include "src/net/client_socket.h"
#include "src/net/hang_ups.h"
#include "src/net/linger.h"

typedef struct HttpConnection HttpConnection;

/* What all of a server's connections share. */
typedef struct {
    struct event_base *loop;
    const ExchangeHandler *handler;
    void *context;
    GTimeSpan client_timeout; /* or NO_LIMIT */
    PeerCount *clients;
    Linger *linger;
    HangUps *hang_ups; /* whose callback is http_connection_close */
    GQueue connections;
    char input[128 * 1024]; /* holds nothing from one event to the next */
} HttpConnections;

/* Takes the socket and the peer. The connection frees itself once it has ended. */
void http_connection_open(HttpConnections *all, const ClientSocket *socket, const Peer *peer);
void http_connection_close(void *data);

/* Sends what is ready and there is room for, begins no other request, and closes. */
void http_connection_finish(HttpConnection *connection);
