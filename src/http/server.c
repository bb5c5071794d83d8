#include "src/http/server.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "src/core/event_timer.h"
#include "src/http/connection.h"
#include "src/net/linger.h"

enum {
    SURPLUS_TIMEOUT_SECONDS = 2,
    /* A small exchange takes a few rounds. After these, the loop's other events get their turn. */
    ROUNDS_PER_TURN = 4,
};

/* libmicrohttpd speaks either TLS or plain text, so each has an instance of its own. */
typedef struct {
    struct MHD_Daemon *daemon;
    struct event *ready;
    struct event *due;
    struct event *woken;
} MhdInstance;

struct HttpServer {
    MhdInstance plain;
    MhdInstance secure;
    char *certificate;
    char *key;
    const ExchangeHandler *handler;
    void *context;
    PeerCount *clients;

    GHashTable *connections;
    HttpConnection *adopted; /* within http_server_adopt, until libmicrohttpd has taken it */
    Linger *linger;

    /* libmicrohttpd does not watch a connection that awaits its response, so this epoll does. */
    int hang_ups;
    struct event *hang_ups_ready;
};

static void instance_run(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    MhdInstance *instance = data;
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;

    for (int round = 0; round < ROUNDS_PER_TURN && milliseconds == 0; round++) {
        MHD_run(instance->daemon);
        if (MHD_get_timeout(instance->daemon, &milliseconds) == MHD_NO)
            return;
    }
    event_timer_start(instance->due, (GTimeSpan)milliseconds * G_TIME_SPAN_MILLISECOND);
}

static HttpConnection *connection_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result on_step(void *unused G_GNUC_UNUSED, struct MHD_Connection *mhd,
                               const char *path, const char *method, const char *version,
                               const char *upload, size_t *upload_size, void **state G_GNUC_UNUSED)
{
    Span part_of_body = { upload, *upload_size };
    *upload_size = 0;
    return http_connection_advance(connection_of(mhd), method, path, version, part_of_body);
}

static void on_exchange_end(void *unused G_GNUC_UNUSED, struct MHD_Connection *mhd,
                            void **state G_GNUC_UNUSED,
                            enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    http_connection_end_exchange(connection_of(mhd));
}

static void on_hang_ups(evutil_socket_t epoll, short what G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    struct epoll_event events[64];
    int count = epoll_wait(epoll, events, G_N_ELEMENTS(events), 0);
    for (int i = 0; i < count; i++)
        http_connection_hang_up(events[i].data.ptr);
}

static unsigned *counter_for(const HttpServer *http, const HttpConnection *connection)
{
    return connection->peer.surplus ? &http->clients->surplus : &http->clients->connected;
}

static void open_connection(HttpServer *http, HttpConnection *connection)
{
    /* Only a Unix socket tells a client that has left from one that has merely finished sending. */
    uint32_t sign = connection->peer.transport == TRANSPORT_UNIX ? EPOLLHUP : EPOLLRDHUP;
    epoll_ctl(http->hang_ups, EPOLL_CTL_ADD, connection->socket,
              &(struct epoll_event){ sign | EPOLLONESHOT, { .ptr = connection } });
    g_hash_table_add(http->connections, connection);
    ++*counter_for(http, connection);
    if (connection->peer.surplus)
        MHD_set_connection_option(connection->mhd, MHD_CONNECTION_OPTION_TIMEOUT,
                                  (unsigned)SURPLUS_TIMEOUT_SECONDS);
}

static void free_connection(HttpConnection *connection)
{
    peer_clear(&connection->peer);
    g_free(connection);
}

static void close_connection(HttpServer *http, HttpConnection *connection)
{
    http_connection_end_exchange(connection);
    epoll_ctl(http->hang_ups, EPOLL_CTL_DEL, connection->socket, NULL);
    if (connection->still_sending && !connection->gone)
        linger_add(http->linger, connection->socket);
    --*counter_for(http, connection);
    g_hash_table_remove(http->connections, connection);
    free_connection(connection);
}

static void on_connection(void *data, struct MHD_Connection *mhd, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    HttpServer *http = data;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        close_connection(http, *context);
        return;
    }
    HttpConnection *connection = *context = g_steal_pointer(&http->adopted);
    connection->mhd = mhd;
    open_connection(http, connection);
}

static bool instance_start(MhdInstance *instance, HttpServer *http, struct event_base *loop,
                           const ServerSettings *settings)
{
    bool secure = instance == &http->secure;
    GTimeSpan timeout = MAX(settings->client_timeout, 0);
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_CONNECTION_LIMIT, INT_MAX },
        { MHD_OPTION_CONNECTION_MEMORY_LIMIT, (intptr_t)settings->max_header },
        { MHD_OPTION_CONNECTION_TIMEOUT,
          MIN(timeout + G_TIME_SPAN_SECOND - 1, G_TIME_SPAN_DAY * 30) / G_TIME_SPAN_SECOND },
        { secure ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, http->certificate },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, http->key },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
        { MHD_OPTION_END },
    };
    instance->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                             (secure ? MHD_USE_TLS : 0),
                         0, NULL, NULL, on_step, NULL, MHD_OPTION_NOTIFY_COMPLETED, on_exchange_end,
                         NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_ARRAY,
                         options, MHD_OPTION_END);
    if (!instance->daemon)
        return false;

    int epoll = MHD_get_daemon_info(instance->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    instance->ready = event_new(loop, epoll, EV_READ | EV_PERSIST, instance_run, instance);
    instance->due = evtimer_new(loop, instance_run, instance);
    instance->woken = evuser_new(loop, instance_run, instance);
    event_add(instance->ready, NULL);
    return true;
}

static void instance_flush(MhdInstance *instance)
{
    if (instance->daemon)
        instance_run(-1, 0, instance);
}

static void instance_stop(MhdInstance *instance)
{
    instance_flush(instance);
    g_clear_pointer(&instance->ready, event_free);
    g_clear_pointer(&instance->due, event_free);
    g_clear_pointer(&instance->daemon, MHD_stop_daemon);
    g_clear_pointer(&instance->woken, event_free);
}

static bool start_tls(HttpServer *http, struct event_base *loop, const ServerSettings *settings,
                      Fault **fault)
{
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(settings->tls_certificate, &http->certificate, NULL, &error) ||
        !g_file_get_contents(settings->tls_key, &http->key, NULL, &error))
        return fault_set(fault, FAULT_BAD_CONFIG, "cannot start TLS: %s", error->message);
    if (instance_start(&http->secure, http, loop, settings))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "cannot start TLS with the certificate %s and the key %s",
              settings->tls_certificate, settings->tls_key);
    return fault_hint(fault, "both must be PEM, and the key must be the certificate's own, without "
                             "a passphrase");
}

HttpServer *http_server_new(struct event_base *loop, const ServerSettings *settings,
                            PeerCount *clients, const ExchangeHandler *handler, void *context,
                            Fault **fault)
{
    HttpServer *http = g_new0(HttpServer, 1);
    http->handler = handler;
    http->context = context;
    http->clients = clients;
    http->connections = g_hash_table_new(NULL, NULL);
    http->linger = linger_new(loop);
    http->hang_ups = epoll_create1(EPOLL_CLOEXEC);
    http->hang_ups_ready = event_new(loop, http->hang_ups, EV_READ | EV_PERSIST, on_hang_ups, NULL);

    if (http->hang_ups < 0 || !instance_start(&http->plain, http, loop, settings)) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot start serving HTTP: %s", g_strerror(errno));
    } else if (!settings->tls_key || start_tls(http, loop, settings, fault)) {
        event_add(http->hang_ups_ready, NULL);
        return http;
    }
    http_server_free(http);
    return NULL;
}

void http_server_free(HttpServer *http)
{
    instance_flush(&http->plain);
    instance_flush(&http->secure);

    /* libmicrohttpd cannot stop while a connection is suspended. */
    GHashTableIter connections;
    void *connection;
    g_hash_table_iter_init(&connections, http->connections);
    while (g_hash_table_iter_next(&connections, &connection, NULL))
        http_connection_hang_up(connection);
    instance_stop(&http->plain);
    instance_stop(&http->secure);

    linger_free(http->linger);
    event_free(http->hang_ups_ready);
    close(http->hang_ups);
    g_hash_table_unref(http->connections);
    g_free(http->certificate);
    g_free(http->key);
    g_free(http);
}

void http_server_adopt(void *data, int socket, Transport transport, bool surplus)
{
    HttpServer *http = data;
    MhdInstance *instance = transport == TRANSPORT_TLS ? &http->secure : &http->plain;

    http->adopted = g_new(HttpConnection, 1);
    *http->adopted = (HttpConnection){
        .run = instance->woken,
        .socket = socket,
        .peer = { .transport = transport, .surplus = surplus },
        .handler = http->handler,
        .context = http->context,
    };
    struct sockaddr address = { .sa_family = transport == TRANSPORT_UNIX ? AF_UNIX : AF_UNSPEC };
    if (peer_identify(&http->adopted->peer, socket))
        MHD_add_connection(instance->daemon, socket, &address, sizeof address);
    else
        close(socket);
    g_clear_pointer(&http->adopted, free_connection);
}
