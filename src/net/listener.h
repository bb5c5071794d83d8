/* A listening socket, whose clients go to an HttpServer. Loop thread only. */
#pragma once

#include "src/http/server.h"

typedef struct Listener Listener;

/* Replaces a socket file that nobody listens on. `group` may be -1. */
Listener *listener_new_unix(struct event_base *loop, HttpServer *http, const char *path,
                            mode_t mode, gid_t group, Fault **fault);

Listener *listener_new_tcp(struct event_base *loop, HttpServer *http, const char *host, int port,
                           bool with_tls, Fault **fault);

Transport listener_transport(const Listener *listener);

/* That of a TCP listener on this address. */
Transport transport_of_address(const struct sockaddr *address, bool with_tls);

/* Removes the socket file too. */
void listener_free(Listener *listener);
