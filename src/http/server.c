#include "src/http/server.h"

#include <errno.h>

#include "src/http/connection.h"
#include "src/http/request_reader.h"

struct HttpServer {
    SSL_CTX *tls; /* or NULL */
    HttpConnections all;
};

static bool start(HttpServer *http, const ServerSettings *settings, Fault **fault)
{
    http->all.hang_ups = hang_ups_new(http->all.loop, http_connection_close);
    if (!http->all.hang_ups)
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot start serving HTTP: %s",
                         g_strerror(errno));
    if (settings->tls_key)
        http->tls = tls_context_new(settings->tls_certificate, settings->tls_key, fault);
    return http->tls || !settings->tls_key;
}

HttpServer *http_server_new(struct event_base *loop, const ServerSettings *settings,
                            PeerCount *clients, const ExchangeHandler *handler, void *context,
                            Fault **fault)
{
    HttpServer *http = g_new0(HttpServer, 1);
    HttpConnections *all = &http->all;

    all->loop = loop;
    all->handler = handler;
    all->context = context;
    all->client_timeout = settings->client_timeout > 0 ? settings->client_timeout : NO_LIMIT;
    all->clients = clients;
    all->linger = linger_new(loop);
    request_reader_set_limit((uint32_t)settings->max_header);
    if (start(http, settings, fault))
        return http;
    http_server_free(http);
    return NULL;
}

void http_server_free(HttpServer *http)
{
    while (http->all.connections.head)
        http_connection_finish(http->all.connections.head->data);
    linger_free(http->all.linger);
    g_clear_pointer(&http->all.hang_ups, hang_ups_free);
    SSL_CTX_free(http->tls);
    g_free(http);
}

void http_server_adopt(void *data, int descriptor, Transport transport, bool surplus)
{
    HttpServer *http = data;
    Peer peer = { .transport = transport, .surplus = surplus };
    ClientSocket socket;

    if (!client_socket_init(&socket, descriptor, transport == TRANSPORT_TLS ? http->tls : NULL))
        return;
    if (peer_identify(&peer, descriptor))
        http_connection_open(&http->all, &socket, &peer);
    else
        client_socket_close(&socket);
}
