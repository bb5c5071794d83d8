/* A client's connection, which carries one exchange after another. For server.c and exchange.c. */
#pragma once

#include <event2/event.h>
#include <microhttpd.h>

#include "src/http/exchange.h"

typedef struct {
    struct MHD_Connection *mhd;
    struct event *run; /* has libmicrohttpd look at its connections again */
    int socket;
    Peer peer;
    const ExchangeHandler *handler;
    void *context;
    Exchange *exchange; /* the one under way, or NULL */
    bool gone;          /* nobody is left to read a response */
    bool still_sending; /* it was answered before all of its body had arrived */
} HttpConnection;

/* Takes the exchange as far as it can go. libmicrohttpd calls this at every step of a request. */
enum MHD_Result http_connection_advance(HttpConnection *connection, const char *method,
                                        const char *path, const char *version, Span part_of_body);
void http_connection_end_exchange(HttpConnection *connection);
void http_connection_hang_up(HttpConnection *connection);
