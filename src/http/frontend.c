#include "src/http/frontend.h"

#include "src/http/handler.h"
#include "src/net/listener.h"
#include "src/pgwire/handover.h"
#include "src/service/access.h"
#include "src/service/client_transaction.h"

struct Frontend {
    Service *service;
    const ServerSettings *settings;
    const char *socket;
    HttpServer *http;
    WireServer *wire;
    GPtrArray *listeners;    /* those for PostgreSQL's clients come first */
    guint wire_listeners;    /* how many those are */
    Transport tcp_transport; /* that of `listen` */
    Hold hold;
};

static bool keep(Frontend *frontend, Listener *listener)
{
    if (listener)
        g_ptr_array_add(frontend->listeners, listener);
    return listener != NULL;
}

static bool listen_on_socket(Frontend *frontend, const Acceptor *acceptor, const char *path,
                             Fault **fault)
{
    const ServerSettings *settings = frontend->settings;

    return keep(frontend, listener_new_unix(acceptor, path, settings->socket_permissions,
                                            (gid_t)settings->socket_gid, fault));
}

static bool listen_for_postgres(Frontend *frontend, Acceptor acceptor, Fault **fault)
{
    const ServerSettings *settings = frontend->settings;
    ListenAddress address = settings->postgres_address;

    acceptor.accept = wire_server_adopt;
    acceptor.data = frontend->wire;
    if (settings->postgres_socket &&
        !listen_on_socket(frontend, &acceptor, settings->postgres_socket, fault))
        return false;
    /* Such a client begins in clear, and then asks for TLS. */
    if (settings->postgres_listen &&
        !keep(frontend, listener_new_tcp(&acceptor, address.host, address.port, false, fault)))
        return false;
    frontend->wire_listeners = frontend->listeners->len;
    return true;
}

static bool listen_for_http(Frontend *frontend, Acceptor acceptor, Fault **fault)
{
    ListenAddress address = frontend->settings->listen_address;
    bool with_tls = frontend->settings->tls_key != NULL;

    acceptor.accept = http_server_adopt;
    acceptor.data = frontend->http;
    if (frontend->settings->listen) {
        Listener *tcp = listener_new_tcp(&acceptor, address.host, address.port, with_tls, fault);
        if (!keep(frontend, tcp))
            return false;
        frontend->tcp_transport = listener_transport(tcp);
    }
    return listen_on_socket(frontend, &acceptor, frontend->socket, fault);
}

static bool listen_for_all(Frontend *frontend, Acceptor acceptor, Fault **fault)
{
    frontend->listeners = g_ptr_array_new_with_free_func((GDestroyNotify)listener_free);
    return listen_for_postgres(frontend, acceptor, fault) &&
           listen_for_http(frontend, acceptor, fault);
}

bool frontend_try(const Config *config, const char *socket, SocketSet *inherited, Fault **fault)
{
    Frontend trial = { .settings = config_server(config), .socket = socket };
    Acceptor never_run = { event_base_new(), .inherited = inherited };
    bool can_listen = listen_for_all(&trial, never_run, fault);

    g_ptr_array_unref(trial.listeners);
    event_base_free(never_run.loop);
    socket_set_mark_unused(inherited);
    return can_listen;
}

Frontend *frontend_new(Service *service, const char *socket, SocketSet *inherited, Fault **fault)
{
    const ServerSettings *settings = config_server(service->first_config);
    HttpServer *http = http_server_new(service->loop, settings, &service->clients, &service->tls,
                                       &service_handler, service, fault);
    if (!http)
        return NULL;

    Frontend *frontend = g_new(Frontend, 1);
    *frontend = (Frontend){
        .service = service,
        .settings = settings,
        .socket = socket,
        .http = http,
        .wire = wire_server_new(service),
    };
    Acceptor acceptor = { service->loop, &service->clients, .inherited = inherited };
    if (!listen_for_all(frontend, acceptor, fault))
        g_clear_pointer(&frontend, frontend_free);
    return frontend;
}

static void log_addresses(const Frontend *frontend)
{
    const ServerSettings *settings = frontend->settings;
    Transport transport = frontend->tcp_transport;

    if (settings->postgres_socket)
        g_message("listening for PostgreSQL's clients on %s", settings->postgres_socket);
    if (settings->postgres_listen)
        g_message("listening for PostgreSQL's clients on %s", settings->postgres_listen);
    g_message("Penstock %s is listening on %s", PACKAGE_VERSION, frontend->socket);
    if (settings->listen)
        g_message("also listening on %s, %s TLS%s", settings->listen,
                  transport == TRANSPORT_TLS ? "with" : "without",
                  access_allows_transport(settings, transport) ? "" : ", for the probes alone");
}

void frontend_start(Frontend *frontend, SocketSet *inherited, TakeoverHook hook)
{
    for (guint i = 0; i < frontend->listeners->len; i++)
        listener_claim_file(frontend->listeners->pdata[i]);
    socket_set_close_listeners(inherited);
    http_server_on_takeover(frontend->http, hook);
    http_server_resume_clients(frontend->http, inherited);
    handover_resume_clients(frontend->wire, inherited);
    log_addresses(frontend);
}

void frontend_free(Frontend *frontend)
{
    g_ptr_array_unref(frontend->listeners);
    wire_server_free(frontend->wire);
    http_server_free(frontend->http);
    g_free(frontend);
}

void frontend_end_keep_alive(Frontend *frontend)
{
    http_server_end_keep_alive(frontend->http);
}

void frontend_hold(Frontend *frontend, Hold hold)
{
    if (hold == frontend->hold)
        return;
    frontend->hold = hold;
    /* An open transaction's next request may come on a new connection, but only over HTTP. */
    for (guint i = 0; i < frontend->listeners->len; i++) {
        Hold least = i < frontend->wire_listeners ? HOLD_TRANSACTIONS : HOLD_EVERYTHING;
        listener_set_paused(frontend->listeners->pdata[i], hold >= least);
    }
    wire_server_hold(frontend->wire, hold != HOLD_NOTHING);
    http_server_hold(frontend->http, hold);
}

bool frontend_has_transactions(const Frontend *frontend)
{
    return client_transactions_count(frontend->service->transactions) > 0 ||
           wire_server_has_transactions(frontend->wire);
}

bool frontend_has_requests(const Frontend *frontend)
{
    return http_server_has_requests(frontend->http);
}

void frontend_copy_listeners(const Frontend *frontend, SocketSet *set)
{
    for (guint i = 0; i < frontend->listeners->len; i++)
        listener_copy(frontend->listeners->pdata[i], set);
}

void frontend_release_listeners(Frontend *frontend, SocketSet *set)
{
    for (guint i = 0; i < frontend->listeners->len; i++)
        listener_release(frontend->listeners->pdata[i], set);
    g_ptr_array_set_size(frontend->listeners, 0);
}

void frontend_release(Frontend *frontend, SocketSet *set)
{
    frontend_release_listeners(frontend, set);
    http_server_release_clients(frontend->http, set);
    handover_release_clients(frontend->wire, set);
}
