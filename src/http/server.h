/* Clients' connections, served by libmicrohttpd inside the libevent loop. Loop thread only. */
#pragma once

#include <event2/event.h>

#include "src/core/fault.h"
#include "src/http/exchange.h"

typedef struct {
    PeerCount *clients;               /* where it counts its connections */
    GTimeSpan client_timeout;         /* or NO_LIMIT; rounded up to seconds */
    size_t buffer_size;               /* for each client; a request's line and headers must fit */
    const char *tls_certificate_file; /* both NULL, if no client will use TRANSPORT_TLS */
    const char *tls_key_file;
} HttpSettings;

typedef struct HttpServer HttpServer;

HttpServer *http_server_new(struct event_base *loop, const HttpSettings *settings,
                            const ExchangeHandler *handler, void *context, Fault **fault);

/* Sends what is ready to go, then ends every exchange and connection. */
void http_server_free(HttpServer *http);

/* The `accept` of an Acceptor whose data is an HttpServer. */
void http_server_adopt(void *data, int socket, Transport transport, bool surplus);
