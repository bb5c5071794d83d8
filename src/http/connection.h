/* A client's connection, which carries one exchange after another. Loop thread only. */
#pragma once

#include "src/http/exchange.h"
#include "src/net/hang_ups.h"
#include "src/net/linger.h"
#include "src/net/socket_set.h"

typedef struct HttpConnection HttpConnection;

/* The new work that has to wait. */
typedef enum {
    HOLD_NOTHING,
    HOLD_TRANSACTIONS,
    HOLD_EVERYTHING,
} Hold;

/* Takes the socket of a client that asks for a takeover, whoever that is. */
typedef struct {
    void (*call)(void *data, int channel, uid_t uid);
    void *data;
} TakeoverHook;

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
    TakeoverHook takeover;
    Hold hold;
    bool ends_keep_alive;
    char input[128 * 1024]; /* holds nothing from one event to the next */
} HttpConnections;

/*
 * Takes the socket, the peer and `input`, which is what has been read of the socket already, or
 * NULL. The connection frees itself once it has ended.
 */
void http_connection_open(HttpConnections *all, const ClientSocket *socket, const Peer *peer,
                          GBytes *input);
void http_connection_close(void *data);

/* Sends what is ready and there is room for, begins no other request, and closes. */
void http_connection_finish(HttpConnection *connection);

/* A request that is held does not count. One that is about to come does, once keep-alive ends. */
bool http_connection_has_request(const HttpConnection *connection);

/* After a change of the hold. */
void http_connection_retry_held(HttpConnection *connection);

/* Frees a connection that has no request, and leaves its socket open. */
HeldClient http_connection_release(HttpConnection *connection);
