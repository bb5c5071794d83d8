#include "src/http/daemon.h"

#include <signal.h>
#include <systemd/sd-daemon.h>

#include "src/core/event_timer.h"
#include "src/http/handler.h"
#include "src/http/server.h"
#include "src/net/listener.h"
#include "src/pgwire/server.h"
#include "src/queue/queue.h"
#include "src/service/access.h"
#include "src/service/service.h"

static void on_stop_signal(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                           void *data)
{
    Service *service = data;
    bool again = service->phase != PHASE_SERVING;

    sd_notify(false, "STOPPING=1");
    g_message(again ? "stopping at once" : "stopping once the requests in hand are done");
    service_stop(service, again ? 0 : config_server(service->config)->drain_timeout);
}

static void on_reload_signal(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                             void *data)
{
    Service *service = data;
    if (service->phase != PHASE_SERVING)
        return;

    g_autoptr(Fault) fault = NULL;
    WriteResult result = { 0 };
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" G_GINT64_FORMAT, g_get_monotonic_time());
    if (!service_reload(service, &result, &fault)) {
        LogEntry entry = log_entry(LOG_LEVEL_ERROR, "kept the old configuration");
        log_add_fault(&entry, fault);
        log_write(&entry);
    }
    write_result_clear(&result);
    sd_notify(false, "READY=1");
}

static void on_watchdog(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                        void *data G_GNUC_UNUSED)
{
    sd_notify(false, "WATCHDOG=1");
}

/* The events by which the system talks to the daemon. */
static GPtrArray *watch_system(Service *service)
{
    struct event_base *loop = service->loop;
    GPtrArray *events = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    g_ptr_array_add(events, evsignal_new(loop, SIGTERM, on_stop_signal, service));
    g_ptr_array_add(events, evsignal_new(loop, SIGINT, on_stop_signal, service));
    g_ptr_array_add(events, evsignal_new(loop, SIGHUP, on_reload_signal, service));
    for (guint i = 0; i < events->len; i++)
        event_add(events->pdata[i], NULL);

    uint64_t interval;
    if (sd_watchdog_enabled(false, &interval) > 0) {
        struct event *watchdog = event_new(loop, -1, EV_PERSIST, on_watchdog, NULL);
        event_timer_start(watchdog, (GTimeSpan)interval / 2);
        g_ptr_array_add(events, watchdog);
    }
    return events;
}

static void log_tcp_listener(const ServerSettings *settings, Transport transport)
{
    g_message("also listening on %s, %s TLS%s", settings->listen,
              transport == TRANSPORT_TLS ? "with" : "without",
              access_allows_transport(settings, transport) ? "" : ", for the probes alone");
}

/* Each of these returns the listener, which `listeners` owns, or NULL. */
static Listener *keep(GPtrArray *listeners, Listener *listener)
{
    if (listener)
        g_ptr_array_add(listeners, listener);
    return listener;
}

static Listener *listen_on_socket(GPtrArray *listeners, const Acceptor *acceptor,
                                  const ServerSettings *settings, const char *path, Fault **fault)
{
    return keep(listeners, listener_new_unix(acceptor, path, settings->socket_permissions,
                                             (gid_t)settings->socket_gid, fault));
}

static Listener *listen_on_port(GPtrArray *listeners, const Acceptor *acceptor,
                                ListenAddress address, bool with_tls, Fault **fault)
{
    return keep(listeners, listener_new_tcp(acceptor, address.host, address.port, with_tls, fault));
}

static bool listen_for_postgres(GPtrArray *listeners, Service *service, WireServer *wire,
                                Fault **fault)
{
    const ServerSettings *settings = config_server(service->config);
    Acceptor acceptor = { service->loop, &service->clients, wire_server_adopt, wire };

    if (settings->postgres_socket) {
        if (!listen_on_socket(listeners, &acceptor, settings, settings->postgres_socket, fault))
            return false;
        g_message("listening for PostgreSQL's clients on %s", settings->postgres_socket);
    }
    if (settings->postgres_listen) {
        /* Such a client begins in clear, and then asks for TLS. */
        if (!listen_on_port(listeners, &acceptor, settings->postgres_address, false, fault))
            return false;
        g_message("listening for PostgreSQL's clients on %s", settings->postgres_listen);
    }
    return true;
}

static bool listen_for_http(GPtrArray *listeners, Service *service, HttpServer *http,
                            const char *socket, Fault **fault)
{
    const ServerSettings *settings = config_server(service->config);
    const char *path = socket ? socket : settings->socket;
    Acceptor acceptor = { service->loop, &service->clients, http_server_adopt, http };
    const Listener *tcp = NULL;

    if (settings->listen && !(tcp = listen_on_port(listeners, &acceptor, settings->listen_address,
                                                   settings->tls_key != NULL, fault)))
        return false;
    if (!listen_on_socket(listeners, &acceptor, settings, path, fault))
        return false;
    g_message("Penstock %s is listening on %s", PACKAGE_VERSION, path);
    if (tcp)
        log_tcp_listener(settings, listener_transport(tcp));
    return true;
}

/* Listens, and runs the service until it has stopped. Fails only if it cannot listen. */
static bool serve(Service *service, HttpServer *http, WireServer *wire, const char *socket,
                  Fault **fault)
{
    g_autoptr(GPtrArray) listeners = g_ptr_array_new_with_free_func((GDestroyNotify)listener_free);

    if (!listen_for_postgres(listeners, service, wire, fault) ||
        !listen_for_http(listeners, service, http, socket, fault))
        return false;
    sd_notify(false, "READY=1");
    service_run(service);
    return true;
}

bool daemon_run(const char *config_path, const char *socket, const char *const *pools,
                Fault **fault)
{
    Service *service = service_new(config_path, pools, fault);
    if (!service)
        return false;
    GPtrArray *system_events = watch_system(service);
    HttpServer *http = http_server_new(service->loop, config_server(service->config),
                                       &service->clients, &service_handler, service, fault);
    WireServer *wire = http ? wire_server_new(service, fault) : NULL;

    bool served = wire && queue_attach(service, fault) && serve(service, http, wire, socket, fault);
    if (!served) {
        service_stop(service, 0);
        service_run(service);
    }
    g_ptr_array_unref(system_events);
    g_clear_pointer(&wire, wire_server_free);
    g_clear_pointer(&http, http_server_free);
    service_free(service);
    if (served)
        g_message("stopped");
    return served;
}
