/* Open sockets that nobody serves, on their way from systemd or another daemon to this one. */
#pragma once

#include <glib.h>
#include <sys/socket.h>

#include "src/net/client_socket.h"
#include "src/net/peer.h"

typedef struct {
    int descriptor;
    bool owns_file; /* whoever closes it last removes the socket file */
    bool is_used;
} ListeningSocket;

/* An HTTP client between two requests, or a PostgreSQL client between two transactions. */
typedef struct {
    ClientSocket socket; /* whose descriptor is -1 once it is closed */
    Transport transport;
    /* What has been read of the next HTTP request, or NULL; or see src/pgwire/handover.h. */
    GBytes *state;
} HeldClient;

typedef struct {
    GArray *listeners;        /* of ListeningSocket */
    GArray *clients;          /* of HeldClient */
    GArray *postgres_clients; /* the same */
} SocketSet;

SocketSet *socket_set_new(void);

/* Closes all that it holds, and removes no file. */
void socket_set_free(SocketSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SocketSet, socket_set_free)

/* The listener that is bound to this address, which is then marked as used; or NULL. */
const ListeningSocket *socket_set_use(SocketSet *set, const struct sockaddr *address,
                                      socklen_t size);
bool socket_set_is_all_used(const SocketSet *set);
void socket_set_mark_unused(SocketSet *set);

void socket_set_close_tcp_listeners(SocketSet *set);

/* Closes all but the HTTP clients with TLS. They stay where they are in memory. */
void socket_set_keep_tls_clients(SocketSet *set);

/* Closes the listeners, and removes the files of those that are not used. */
void socket_set_close_listeners(SocketSet *set);
