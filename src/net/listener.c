#include "src/net/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "src/core/event_timer.h"
#include "src/core/option.h"

enum {
    ACCEPTS_PER_TURN = 64,
    MOST_SURPLUS = 32,
    KEEPALIVE_SECONDS = 60,
    BACKLOG = 65535, /* the system lowers it to its own limit */
};
static const GTimeSpan ACCEPT_PAUSE = 10 * G_TIME_SPAN_MILLISECOND;

struct Listener {
    Acceptor acceptor;
    Transport transport;
    int socket;
    int spare; /* closed when descriptors run out, so that a client can be told why */
    struct event *readable;
    struct event *resume_timer;

    char *path; /* of the socket file; NULL if there is none, or if it is systemd's */
    ino_t inode;
    mode_t mode;
    gid_t group;
    bool owns_file;
};

static bool is_full(const PeerCount *clients)
{
    return clients->connected >= (uint64_t)clients->wanted ||
           clients->connected - clients->without_spool / 2 >= clients->limit;
}

static bool accept_one(Listener *listener)
{
    const PeerCount *clients = listener->acceptor.clients;

    if (listener->spare < 0)
        listener->spare = fcntl(listener->socket, F_DUPFD_CLOEXEC, 0);
    if (listener->spare < 0 || clients->surplus >= MOST_SURPLUS) {
        errno = EMFILE;
        return false;
    }
    int client = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool starved = client < 0 && (errno == EMFILE || errno == ENFILE);
    if (starved) {
        close(listener->spare);
        listener->spare = -1;
        client = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    }
    if (client >= 0)
        listener->acceptor.accept(listener->acceptor.data, client, listener->transport,
                                  starved || is_full(clients));
    return client >= 0;
}

static void on_readable(evutil_socket_t socket G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Listener *listener = data;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (accept_one(listener))
            continue;
        if (errno != EAGAIN && errno != ECONNABORTED) {
            event_del(listener->readable);
            event_timer_start(listener->resume_timer, ACCEPT_PAUSE);
        }
        return;
    }
}

static void resume_accepting(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                             void *data)
{
    Listener *listener = data;
    event_add(listener->readable, NULL);
}

/* `inherited` may be NULL. */
static Listener *listener_new(const Acceptor *acceptor, Transport transport, int family,
                              const ListeningSocket *inherited)
{
    Listener *listener = g_new(Listener, 1);
    int descriptor = inherited ? fcntl(inherited->descriptor, F_DUPFD_CLOEXEC, 0)
                               : socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (inherited)
        evutil_make_socket_nonblocking(inherited->descriptor);
    *listener = (Listener){
        .acceptor = *acceptor,
        .transport = transport,
        .socket = descriptor,
        .spare = fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
        .readable =
            event_new(acceptor->loop, descriptor, EV_READ | EV_PERSIST, on_readable, listener),
        .resume_timer = evtimer_new(acceptor->loop, resume_accepting, listener),
    };
    return listener;
}

static bool start_listening(Listener *listener)
{
    return listen(listener->socket, BACKLOG) == 0 && event_add(listener->readable, NULL) == 0;
}

static bool cannot_listen(const char *where, const char *cause, Fault **fault)
{
    return fault_set(fault, FAULT_UNAVAILABLE, "cannot listen on %s: %s", where, cause);
}

static bool remove_if_stale(const struct sockaddr_un *address, Fault **fault)
{
    const char *path = address->sun_path;
    struct stat file;
    if (lstat(path, &file) != 0)
        return true;
    if (!S_ISSOCK(file.st_mode))
        return cannot_listen(path, "it exists, and is not a socket", fault);

    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int error = connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ? 0 : errno;
    close(probe);
    if (error == ECONNREFUSED)
        return unlink(path) == 0 || cannot_listen(path, g_strerror(errno), fault);
    if (error != 0 && error != EAGAIN)
        return cannot_listen(path, g_strerror(error), fault);
    cannot_listen(path, "another process is listening there", fault);
    return fault_hint(fault, "stop it, or choose another socket");
}

static bool note_file(Listener *listener, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    listener->path = g_strdup(path);
    listener->inode = file.st_ino;
    return true;
}

static bool own_file(Listener *listener)
{
    listener->owns_file = true;
    return chown(listener->path, (uid_t)-1, listener->group) == 0 &&
           chmod(listener->path, listener->mode) == 0;
}

static bool bind_unix(Listener *listener, const struct sockaddr_un *address, Fault **fault)
{
    const char *path = address->sun_path;

    if (!remove_if_stale(address, fault))
        return false;
    if (bind(listener->socket, (const struct sockaddr *)address, sizeof *address) != 0 ||
        !note_file(listener, path)) {
        cannot_listen(path, g_strerror(errno), fault);
        return fault_hint(fault, "name a path in a directory that you may write to, with --socket");
    }
    /* Nobody can connect before listen, so the moment without the right mode does no harm. */
    return (own_file(listener) && start_listening(listener)) ||
           cannot_listen(path, g_strerror(errno), fault);
}

static bool inherit_unix(Listener *listener, const ListeningSocket *inherited, const char *path,
                         Fault **fault)
{
    return ((!inherited->owns_file || note_file(listener, path)) && start_listening(listener)) ||
           cannot_listen(path, g_strerror(errno), fault);
}

Listener *listener_new_unix(const Acceptor *acceptor, const char *path, mode_t mode, gid_t group,
                            Fault **fault)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        cannot_listen(path, "a socket's path can have at most 107 bytes", fault);
        return NULL;
    }
    const ListeningSocket *inherited =
        socket_set_use(acceptor->inherited, (struct sockaddr *)&address, sizeof address);
    Listener *listener = listener_new(acceptor, TRANSPORT_UNIX, AF_UNIX, inherited);

    listener->mode = mode;
    listener->group = group;
    if (inherited ? !inherit_unix(listener, inherited, path, fault)
                  : !bind_unix(listener, &address, fault))
        g_clear_pointer(&listener, listener_free);
    return listener;
}

void listener_claim_file(Listener *listener)
{
    if (listener->path && !listener->owns_file && !own_file(listener))
        g_warning("cannot set the mode and group of %s: %s", listener->path, g_strerror(errno));
}

void listener_set_paused(Listener *listener, bool is_paused)
{
    event_del(listener->resume_timer);
    if (is_paused)
        event_del(listener->readable);
    else
        event_add(listener->readable, NULL);
}

void listener_copy(const Listener *listener, SocketSet *set)
{
    ListeningSocket copy = { fcntl(listener->socket, F_DUPFD_CLOEXEC, 0) };

    g_array_append_val(set->listeners, copy);
}

void listener_release(Listener *listener, SocketSet *set)
{
    ListeningSocket released = { listener->socket, listener->owns_file };

    listener_set_paused(listener, true);
    g_array_append_val(set->listeners, released);
    listener->socket = -1;
    listener->owns_file = false;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET) {
        in_addr_t number = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
        return number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    return address->sa_family == AF_INET6 &&
           IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

Transport transport_of_address(const struct sockaddr *address, bool with_tls)
{
    if (with_tls)
        return TRANSPORT_TLS;
    return is_loopback(address) ? TRANSPORT_LOOPBACK : TRANSPORT_TCP;
}

Transport listener_transport(const Listener *listener)
{
    return listener->transport;
}

/*
 * Accepted sockets inherit these. Output is written in whole pieces, so there is nothing to gain by
 * holding one back. A client that is idle for hours may have lost its machine meanwhile.
 */
static void set_options_for_clients(int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){ true }, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){ true }, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEPALIVE_SECONDS }, sizeof(int));
}

Listener *listener_new_tcp(const Acceptor *acceptor, const char *host, int port, bool with_tls,
                           Fault **fault)
{
    g_autofree char *service = g_strdup_printf("%d", port);
    g_autofree char *where = g_strdup_printf("port %d of %s", port, host);
    struct addrinfo *found;
    int error =
        getaddrinfo(host, service, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (error != 0) {
        cannot_listen(where, gai_strerror(error), fault);
        return NULL;
    }
    Transport transport = transport_of_address(found->ai_addr, with_tls);
    const ListeningSocket *inherited =
        socket_set_use(acceptor->inherited, found->ai_addr, found->ai_addrlen);
    Listener *listener = listener_new(acceptor, transport, found->ai_family, inherited);
    set_options_for_clients(listener->socket);
    if (evutil_make_listen_socket_reuseable(listener->socket) != 0 ||
        (!inherited && bind(listener->socket, found->ai_addr, found->ai_addrlen) != 0) ||
        !start_listening(listener)) {
        cannot_listen(where, g_strerror(errno), fault);
        g_clear_pointer(&listener, listener_free);
    }
    freeaddrinfo(found);
    return listener;
}

void listener_free(Listener *listener)
{
    /* A newer daemon may have replaced the socket file. */
    struct stat file;
    if (listener->owns_file && stat(listener->path, &file) == 0 && file.st_ino == listener->inode)
        unlink(listener->path);
    event_free(listener->readable);
    event_free(listener->resume_timer);
    if (listener->socket >= 0)
        close(listener->socket);
    if (listener->spare >= 0)
        close(listener->spare);
    g_free(listener->path);
    g_free(listener);
}
