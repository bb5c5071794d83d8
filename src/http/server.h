/* Clients' connections, served by libmicrohttpd inside the libevent loop. Loop thread only. */
#pragma once

#include <event2/event.h>

#include "src/core/fault.h"
#include "src/http/exchange.h"

typedef struct {
    int64_t max_clients;              /* or NO_LIMIT */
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

void http_server_set_max_clients(HttpServer *http, int64_t max_clients);
guint http_server_client_count(const HttpServer *http);

/* A few clients past max_clients are taken as surplus. False when not even those would be. */
bool http_server_has_room(const HttpServer *http);

/* Takes the connected socket. */
void http_server_adopt(HttpServer *http, int socket, Transport transport, bool surplus);
