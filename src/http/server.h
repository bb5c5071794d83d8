/* Serves HTTP/1.1 on the sockets that it is given. Loop thread only. */
#pragma once

#include <event2/event.h>

#include "src/config/config.h"
#include "src/http/exchange.h"

typedef struct HttpServer HttpServer;

/* Counts its connections in `clients`. */
HttpServer *http_server_new(struct event_base *loop, const ServerSettings *settings,
                            PeerCount *clients, const ExchangeHandler *handler, void *context,
                            Fault **fault);

/* Sends what is ready to go, then ends every exchange and connection. */
void http_server_free(HttpServer *http);

/* The `accept` of an Acceptor whose data is an HttpServer. */
void http_server_adopt(void *data, int descriptor, Transport transport, bool surplus);
