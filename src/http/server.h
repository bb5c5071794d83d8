/* Serves HTTP/1.1 on the sockets that it is given. Loop thread only. */
#pragma once

#include <event2/event.h>

#include "src/config/config.h"
#include "src/http/connection.h"

typedef struct HttpServer HttpServer;

/* Counts its connections in `clients`, and reads `tls` anew for each. */
HttpServer *http_server_new(struct event_base *loop, const ServerSettings *settings,
                            PeerCount *clients, SSL_CTX *const *tls, const ExchangeHandler *handler,
                            void *context, Fault **fault);

/* Sends what is ready to go, then ends every exchange and connection. */
void http_server_free(HttpServer *http);

/* The `accept` of an Acceptor whose data is an HttpServer. */
void http_server_adopt(void *data, int descriptor, Transport transport, bool surplus);

void http_server_on_takeover(HttpServer *http, TakeoverHook hook);

/* See frontend.h for these. */
void http_server_end_keep_alive(HttpServer *http);
void http_server_hold(HttpServer *http, Hold hold);
bool http_server_has_requests(const HttpServer *http);
void http_server_release_clients(HttpServer *http, SocketSet *set);

/* Takes the clients out of `set`, and serves them. */
void http_server_resume_clients(HttpServer *http, SocketSet *set);
