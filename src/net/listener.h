/* A listening socket, which hands its clients to a callback. Loop thread only. */
#pragma once

#include <event2/event.h>

#include "src/core/fault.h"
#include "src/net/socket_set.h"

typedef struct Listener Listener;

typedef struct {
    struct event_base *loop;
    const PeerCount *clients; /* a few past its limit are accepted as surplus */
    /* Takes the socket, and counts it in `clients` for as long as it is open. */
    void (*accept)(void *data, int socket, Transport transport, bool surplus);
    void *data;
    SocketSet *inherited; /* looked in for each address, before a new socket is made */
} Acceptor;

/* Replaces a socket file that nobody listens on. `group` may be -1. */
Listener *listener_new_unix(const Acceptor *acceptor, const char *path, mode_t mode, gid_t group,
                            Fault **fault);

Listener *listener_new_tcp(const Acceptor *acceptor, const char *host, int port, bool with_tls,
                           Fault **fault);

/*
 * Makes an inherited socket file its own, with its mode and group, unless systemd has made it.
 * Until then, the listener neither changes the file nor removes it.
 */
void listener_claim_file(Listener *listener);

/* While it is paused, new clients wait in the kernel's backlog. */
void listener_set_paused(Listener *listener, bool is_paused);

/* Adds a duplicate of its socket to `set`, and goes on listening. */
void listener_copy(const Listener *listener, SocketSet *set);

/* Gives its socket and its file to `set`. It can then only be freed. */
void listener_release(Listener *listener, SocketSet *set);

Transport listener_transport(const Listener *listener);

/* That of a TCP listener on this address. */
Transport transport_of_address(const struct sockaddr *address, bool with_tls);

/* Removes the socket file too. */
void listener_free(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)
