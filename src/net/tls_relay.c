#include "src/net/tls_relay.h"

#include <event2/event.h>
#include <glib.h>
#include <sys/socket.h>

#include "src/net/linger.h"

struct TlsRelay {
    struct event_base *loop;
    Linger *linger;
    GPtrArray *connections;
};

typedef struct {
    ClientSocket *from;
    ClientSocket *to;
    Span unsent; /* in `buffer` */
    char buffer[SOCKET_SMALLEST_READ];
} RelayDirection;

typedef struct {
    TlsRelay *relay;
    ClientSocket *client;
    ClientSocket daemon;
    struct event *client_event;
    struct event *daemon_event;
    RelayDirection request;
    RelayDirection response;
} RelayedConnection;

typedef enum {
    FLOW_BLOCKED,
    FLOW_SOURCE_ENDED,
    FLOW_TARGET_ENDED,
} RelayFlow;

static RelayFlow move_bytes(RelayDirection *way)
{
    for (;;) {
        if (way->unsent.size == 0) {
            ssize_t count = client_socket_read(way->from, way->buffer, sizeof way->buffer);
            if (count <= 0)
                return count == SOCKET_ENDED ? FLOW_SOURCE_ENDED : FLOW_BLOCKED;
            way->unsent = (Span){ way->buffer, (size_t)count };
        }
        ssize_t sent = client_socket_write(way->to, way->unsent);
        if (sent <= 0)
            return sent == SOCKET_ENDED ? FLOW_TARGET_ENDED : FLOW_BLOCKED;
        way->unsent = (Span){ way->unsent.data + sent, way->unsent.size - (size_t)sent };
    }
}

static void on_ready(evutil_socket_t socket G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    RelayedConnection *connection = data;

    /* A daemon that reads no more may still have a response for the client. */
    if (move_bytes(&connection->request) != FLOW_SOURCE_ENDED &&
        move_bytes(&connection->response) == FLOW_BLOCKED)
        return;
    event_del(connection->client_event);
    event_del(connection->daemon_event);
    shutdown(connection->daemon.descriptor, SHUT_RDWR);
    client_socket_end_output(connection->client);
    linger_add(connection->relay->linger, connection->client->descriptor);
}

static struct event *watch(RelayedConnection *connection, const ClientSocket *socket)
{
    struct event *event = event_new(connection->relay->loop, socket->descriptor,
                                    EV_READ | EV_WRITE | EV_ET | EV_PERSIST, on_ready, connection);
    event_add(event, NULL);
    return event;
}

static void connection_free(void *data)
{
    RelayedConnection *connection = data;

    event_free(connection->client_event);
    event_free(connection->daemon_event);
    client_socket_close(&connection->daemon);
    g_free(connection);
}

TlsRelay *tls_relay_new(void)
{
    TlsRelay *relay = g_new(TlsRelay, 1);

    relay->loop = event_base_new();
    relay->linger = linger_new(relay->loop);
    relay->connections = g_ptr_array_new_with_free_func(connection_free);
    return relay;
}

int tls_relay_add(TlsRelay *relay, ClientSocket *client)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;

    RelayedConnection *connection = g_new0(RelayedConnection, 1);
    connection->relay = relay;
    connection->client = connection->request.from = connection->response.to = client;
    connection->request.to = connection->response.from = &connection->daemon;
    connection->daemon.descriptor = ends[0];
    connection->client_event = watch(connection, client);
    connection->daemon_event = watch(connection, &connection->daemon);
    g_ptr_array_add(relay->connections, connection);
    return ends[1];
}

void tls_relay_run(TlsRelay *relay)
{
    event_base_dispatch(relay->loop);
}

void tls_relay_free(TlsRelay *relay)
{
    g_ptr_array_unref(relay->connections);
    linger_free(relay->linger);
    event_base_free(relay->loop);
    g_free(relay);
}
