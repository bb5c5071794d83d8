#include "src/net/socket_set.h"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_un local;
    struct sockaddr_storage room;
} BoundAddress;

static void close_listener(void *data)
{
    const ListeningSocket *listener = data;
    close(listener->descriptor);
}

static void close_client(void *data)
{
    HeldClient *client = data;

    if (client->socket.descriptor >= 0)
        client_socket_close(&client->socket);
    g_bytes_unref(client->state);
}

SocketSet *socket_set_new(void)
{
    SocketSet *set = g_new(SocketSet, 1);

    set->listeners = g_array_new(false, false, sizeof(ListeningSocket));
    set->clients = g_array_new(false, false, sizeof(HeldClient));
    set->postgres_clients = g_array_new(false, false, sizeof(HeldClient));
    g_array_set_clear_func(set->listeners, close_listener);
    g_array_set_clear_func(set->clients, close_client);
    g_array_set_clear_func(set->postgres_clients, close_client);
    return set;
}

void socket_set_free(SocketSet *set)
{
    g_array_unref(set->listeners);
    g_array_unref(set->clients);
    g_array_unref(set->postgres_clients);
    g_free(set);
}

/* Returns its size, or 0. */
static socklen_t read_address(int socket, BoundAddress *address)
{
    socklen_t size = sizeof *address;

    memset(address, 0, sizeof *address);
    return getsockname(socket, &address->any, &size) == 0 ? size : 0;
}

/* One file has many names, such as those under /run and /var/run. */
static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool listens_on(int socket, const struct sockaddr *address, socklen_t size)
{
    BoundAddress bound;
    socklen_t bound_size = read_address(socket, &bound);

    if (bound.any.sa_family != address->sa_family)
        return false;
    if (address->sa_family == AF_UNIX)
        return is_same_file(bound.local.sun_path, ((const struct sockaddr_un *)address)->sun_path);
    return bound_size == size && memcmp(&bound, address, size) == 0;
}

/* A new socket may be about to take its path. */
static bool has_lost_file(int socket)
{
    BoundAddress bound;
    return read_address(socket, &bound) && access(bound.local.sun_path, F_OK) != 0;
}

const ListeningSocket *socket_set_use(SocketSet *set, const struct sockaddr *address,
                                      socklen_t size)
{
    for (guint i = 0; i < set->listeners->len; i++) {
        ListeningSocket *listener = &g_array_index(set->listeners, ListeningSocket, i);
        if (listener->owns_file && has_lost_file(listener->descriptor))
            listener->owns_file = false;
        if (!listener->is_used && listens_on(listener->descriptor, address, size)) {
            listener->is_used = true;
            return listener;
        }
    }
    return NULL;
}

bool socket_set_is_all_used(const SocketSet *set)
{
    for (guint i = 0; i < set->listeners->len; i++) {
        if (!g_array_index(set->listeners, ListeningSocket, i).is_used)
            return false;
    }
    return true;
}

void socket_set_mark_unused(SocketSet *set)
{
    for (guint i = 0; i < set->listeners->len; i++)
        g_array_index(set->listeners, ListeningSocket, i).is_used = false;
}

void socket_set_close_tcp_listeners(SocketSet *set)
{
    for (guint i = set->listeners->len; i-- > 0;) {
        BoundAddress bound;
        read_address(g_array_index(set->listeners, ListeningSocket, i).descriptor, &bound);
        if (bound.any.sa_family != AF_UNIX)
            g_array_remove_index(set->listeners, i);
    }
}

void socket_set_close_listeners(SocketSet *set)
{
    for (guint i = 0; i < set->listeners->len; i++) {
        const ListeningSocket *listener = &g_array_index(set->listeners, ListeningSocket, i);
        BoundAddress bound;
        /* A relative path was meant for another process's directory. */
        if (listener->owns_file && !listener->is_used &&
            read_address(listener->descriptor, &bound) && g_path_is_absolute(bound.local.sun_path))
            unlink(bound.local.sun_path);
    }
    g_array_set_size(set->listeners, 0);
}

void socket_set_keep_tls_clients(SocketSet *set)
{
    g_array_set_size(set->listeners, 0);
    g_array_set_size(set->postgres_clients, 0);
    for (guint i = 0; i < set->clients->len; i++) {
        ClientSocket *socket = &g_array_index(set->clients, HeldClient, i).socket;
        if (!socket->tls) {
            client_socket_close(socket);
            socket->descriptor = -1;
        }
    }
}
