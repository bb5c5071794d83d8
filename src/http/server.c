#include "src/http/server.h"

#include <errno.h>

#include "src/http/request_reader.h"

struct HttpServer {
    SSL_CTX *const *tls;
    HttpConnections all;
};

HttpServer *http_server_new(struct event_base *loop, const ServerSettings *settings,
                            PeerCount *clients, SSL_CTX *const *tls, const ExchangeHandler *handler,
                            void *context, Fault **fault)
{
    HttpServer *http = g_new0(HttpServer, 1);
    HttpConnections *all = &http->all;

    http->tls = tls;
    all->loop = loop;
    all->handler = handler;
    all->context = context;
    all->client_timeout = settings->client_timeout > 0 ? settings->client_timeout : NO_LIMIT;
    all->clients = clients;
    all->linger = linger_new(loop);
    request_reader_set_limit((uint32_t)settings->max_header);
    all->hang_ups = hang_ups_new(loop, http_connection_close);
    if (all->hang_ups)
        return http;
    fault_set(fault, FAULT_UNAVAILABLE, "cannot start serving HTTP: %s", g_strerror(errno));
    http_server_free(http);
    return NULL;
}

void http_server_free(HttpServer *http)
{
    while (http->all.connections.head)
        http_connection_finish(http->all.connections.head->data);
    linger_free(http->all.linger);
    g_clear_pointer(&http->all.hang_ups, hang_ups_free);
    g_free(http);
}

static void open_connection(HttpServer *http, HeldClient taken, bool surplus)
{
    Peer peer = { .transport = taken.transport, .surplus = surplus };

    if (peer_identify(&peer, taken.socket.descriptor)) {
        http_connection_open(&http->all, &taken.socket, &peer, taken.state);
        return;
    }
    client_socket_close(&taken.socket);
    g_bytes_unref(taken.state);
}

void http_server_adopt(void *data, int descriptor, Transport transport, bool surplus)
{
    HttpServer *http = data;
    HeldClient client = { .transport = transport };

    if (client_socket_init(&client.socket, descriptor,
                           transport == TRANSPORT_TLS ? *http->tls : NULL))
        open_connection(http, client, surplus);
}

void http_server_on_takeover(HttpServer *http, TakeoverHook hook)
{
    http->all.takeover = hook;
}

void http_server_end_keep_alive(HttpServer *http)
{
    http->all.ends_keep_alive = true;
}

void http_server_hold(HttpServer *http, Hold hold)
{
    http->all.hold = hold;
    for (const GList *link = http->all.connections.head; link; link = link->next)
        http_connection_retry_held(link->data);
}

bool http_server_has_requests(const HttpServer *http)
{
    for (const GList *link = http->all.connections.head; link; link = link->next) {
        if (http_connection_has_request(link->data))
            return true;
    }
    return false;
}

void http_server_release_clients(HttpServer *http, SocketSet *set)
{
    while (http->all.connections.head) {
        HeldClient client = http_connection_release(http->all.connections.head->data);
        g_array_append_val(set->clients, client);
    }
}

void http_server_resume_clients(HttpServer *http, SocketSet *set)
{
    gsize count;
    g_autofree HeldClient *clients = g_array_steal(set->clients, &count);

    for (gsize i = 0; i < count; i++)
        open_connection(http, clients[i], false);
}
