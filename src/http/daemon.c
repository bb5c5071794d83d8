#include "src/http/daemon.h"

#include <signal.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "src/core/event_timer.h"
#include "src/http/quiesce.h"
#include "src/http/systemd.h"
#include "src/net/takeover.h"
#include "src/pgwire/handover.h"
#include "src/queue/queue.h"

enum {
    QUEUE_ATTEMPTS = 20,
    LISTEN_ATTEMPTS = 100,
};
static const GTimeSpan RETRY_INTERVAL = 50 * G_TIME_SPAN_MILLISECOND;

/* In this time, a busy client on a kept-alive connection gets a reply that tells it to leave. */
static const GTimeSpan QUIET_BEFORE_EXIT = 100 * G_TIME_SPAN_MILLISECOND;

typedef struct {
    const DaemonOptions *options;
    /* These outlive a service, since the daemon starts another if its successor fails. */
    Config *first_config;
    ServiceSettings settings;
    SocketSet *sockets; /* those that the frontend has yet to take, or has given back */
    SocketKeeper keeper;
    bool is_told_to_stop;
    int predecessor; /* the channels to other daemons, or -1 */
    int successor;

    Service *service;
    Frontend *frontend;
    Quiesce *quiesce;              /* while it waits to leave; otherwise NULL */
    struct event *successor_input; /* while it waits to hand over; otherwise NULL */
} Daemon;

static GTimeSpan drain_timeout(const Daemon *daemon)
{
    return config_server(daemon->service->config)->drain_timeout;
}

static void stop_waiting(Daemon *daemon)
{
    g_clear_pointer(&daemon->quiesce, quiesce_free);
    g_clear_pointer(&daemon->successor_input, event_free);
}

static void give_up_handover(Daemon *daemon, const char *reason)
{
    g_warning("not handing over: %s", reason);
    stop_waiting(daemon);
    frontend_hold(daemon->frontend, HOLD_NOTHING); /* even if the quiet moment has come */
    takeover_refuse(daemon->successor, reason);
    daemon->successor = -1;
}

/* The next service would know nothing of the pause, and would write to that database. */
static bool give_up_if_paused(Daemon *daemon)
{
    g_autoptr(GPtrArray) tenants = tenant_manager_list(daemon->service->tenant_manager);

    for (guint i = 0; i < tenants->len; i++) {
        if (!tenant_is_paused_by_request(tenants->pdata[i]))
            continue;
        g_autofree char *reason = g_strdup_printf("pool \"%s\" is paused; resume it first",
                                                  tenant_name(tenants->pdata[i]));
        give_up_handover(daemon, reason);
        return true;
    }
    return false;
}

static void on_quiet_for_handover(void *data, bool is_quiet)
{
    Daemon *daemon = data;

    if (!is_quiet) {
        give_up_handover(daemon, "a transaction or a long request was still running after "
                                 "drain_timeout, so the old daemon goes on serving");
        return;
    }
    if (give_up_if_paused(daemon))
        return;
    stop_waiting(daemon);
    g_message("closing the pools and the queue, for the new daemon to open");
    frontend_release(daemon->frontend, daemon->sockets);
    /* No client waits for what is left, such as the queue's deliveries. */
    service_stop(daemon->service, QUIESCE_LONGEST_PAUSE);
}

static void on_successor_input(evutil_socket_t channel, short what G_GNUC_UNUSED, void *data)
{
    Daemon *daemon = data;

    if (daemon->quiesce || !takeover_is_accepted(channel)) {
        give_up_handover(daemon, "the new daemon has gone");
        return;
    }
    g_message("handing over to a new daemon once the work in hand is done");
    daemon->quiesce = quiesce_start(daemon->service->loop, daemon->frontend, 0,
                                    drain_timeout(daemon), on_quiet_for_handover, daemon);
}

static void offer_handover(Daemon *daemon)
{
    g_autoptr(SocketSet) copies = socket_set_new();
    g_autofree char *queue = queue_identity(daemon->first_config);

    frontend_copy_listeners(daemon->frontend, copies);
    takeover_offer(daemon->successor, copies, queue);
    daemon->successor_input = event_new(daemon->service->loop, daemon->successor,
                                        EV_READ | EV_PERSIST, on_successor_input, daemon);
    event_add(daemon->successor_input, NULL);
}

static void on_takeover_request(void *data, int channel, uid_t uid)
{
    Daemon *daemon = data;

    if (uid != 0 && uid != geteuid()) {
        g_warning("refused a takeover by user %u", (unsigned)uid);
        takeover_refuse(channel, "only the running daemon's own user or root may do that");
    } else if (daemon->is_told_to_stop || daemon->successor >= 0) {
        takeover_refuse(channel, "the running daemon is already stopping or handing over");
    } else if (daemon->keeper != KEPT_BY_NOBODY) {
        /* systemd would not supervise the successor, and might start another daemon beside it. */
        takeover_refuse(channel, "the running daemon's sockets are systemd's; restart its service");
    } else {
        daemon->successor = channel;
        if (!give_up_if_paused(daemon))
            offer_handover(daemon);
    }
}

static void on_quiet_for_exit(void *data, bool is_quiet)
{
    Daemon *daemon = data;

    stop_waiting(daemon);
    frontend_hold(daemon->frontend, HOLD_EVERYTHING);
    service_stop(daemon->service, is_quiet ? QUIESCE_LONGEST_PAUSE : 0);
}

static void on_stop_signal(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                           void *data)
{
    Daemon *daemon = data;
    Service *service = daemon->service;
    bool again = daemon->is_told_to_stop || service->phase != PHASE_SERVING;

    daemon->is_told_to_stop = true;
    if (daemon->successor_input)
        give_up_handover(daemon, "the running daemon has been told to stop");
    stop_waiting(daemon);
    sd_notify(false, "STOPPING=1");
    g_message(again ? "stopping at once" : "stopping once the requests in hand are done");
    if (again || daemon->keeper == KEPT_BY_NOBODY) {
        service_stop(service, again ? 0 : drain_timeout(daemon));
        return;
    }
    /* Clients that are not accepted wait for the next daemon, so none has to be refused. */
    frontend_end_keep_alive(daemon->frontend);
    daemon->quiesce = quiesce_start(service->loop, daemon->frontend, QUIET_BEFORE_EXIT,
                                    drain_timeout(daemon), on_quiet_for_exit, daemon);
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
static GPtrArray *watch_system(Daemon *daemon)
{
    Service *service = daemon->service;
    struct event_base *loop = service->loop;
    GPtrArray *events = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);

    g_ptr_array_add(events, evsignal_new(loop, SIGTERM, on_stop_signal, daemon));
    g_ptr_array_add(events, evsignal_new(loop, SIGINT, on_stop_signal, daemon));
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

static const char *socket_path(const Daemon *daemon)
{
    const char *given = daemon->options->socket;
    return given ? given : config_server(daemon->first_config)->socket;
}

static bool check_activated_sockets(const Daemon *daemon, Fault **fault)
{
    if (daemon->keeper != KEPT_BY_SOCKET_UNIT || socket_set_is_all_used(daemon->sockets))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG,
              "systemd has passed a socket that the configuration does not name");
    return fault_hint(fault, "give each ListenStream the address of socket, listen, "
                             "postgres_socket or postgres_listen");
}

/* A daemon that has been killed may lose its channel a moment before its lock on the queue. */
static bool attach_queue(Daemon *daemon, Fault **fault)
{
    bool follows_another = daemon->sockets->listeners->len > 0;

    for (int attempt = 1; follows_another && attempt < QUEUE_ATTEMPTS; attempt++) {
        g_autoptr(Fault) passing = NULL;
        if (queue_attach(daemon->service, &passing))
            return true;
        g_usleep(RETRY_INTERVAL);
    }
    return queue_attach(daemon->service, fault);
}

static void store_listeners(const Daemon *daemon)
{
    g_autoptr(SocketSet) copies = socket_set_new();

    frontend_copy_listeners(daemon->frontend, copies);
    systemd_store_listeners(copies);
}

static bool start_serving(Daemon *daemon, Fault **fault)
{
    daemon->frontend = frontend_new(daemon->service, socket_path(daemon), daemon->sockets, fault);
    if (!daemon->frontend || !check_activated_sockets(daemon, fault) ||
        !attach_queue(daemon, fault))
        return false;

    if (daemon->predecessor >= 0) {
        takeover_confirm(daemon->predecessor);
        close(daemon->predecessor);
        daemon->predecessor = -1;
    }
    frontend_start(daemon->frontend, daemon->sockets,
                   (TakeoverHook){ on_takeover_request, daemon });
    if (daemon->keeper == KEPT_IN_STORE)
        store_listeners(daemon);
    sd_notify(false, "READY=1");
    return true;
}

/* Runs a service until it has stopped. `has_let_go` is false if a worker had to be left behind. */
static bool serve(Daemon *daemon, bool *has_let_go, Fault **fault)
{
    Service *service = service_new(daemon->settings, daemon->first_config,
                                   daemon->options->config_path, daemon->options->pools, fault);
    if (!service)
        return false;
    daemon->service = service;
    GPtrArray *system_events = watch_system(daemon);

    bool has_started = start_serving(daemon, fault);
    if (!has_started) {
        g_clear_pointer(&daemon->frontend, frontend_free);
        service_stop(service, 0);
    }
    service_run(service);
    g_ptr_array_unref(system_events);
    if (has_started && daemon->keeper == KEPT_IN_STORE)
        frontend_release_listeners(daemon->frontend, daemon->sockets);
    g_clear_pointer(&daemon->frontend, frontend_free);
    service_settings_clear(&daemon->settings);
    daemon->settings = service_settings_copy((ServiceSettings){ service->config, service->tls });
    *has_let_go = !service->has_stuck_workers;
    service_free(service);
    daemon->service = NULL;
    return has_started;
}

/* False if the successor has failed, and the sockets are still this daemon's. */
static bool hand_over(Daemon *daemon, bool has_let_go)
{
    /* Only its exit frees the queue and the connections, and that ends the channel too. */
    if (!has_let_go) {
        takeover_send_sockets(daemon->successor, daemon->sockets, NULL);
        handover_dismiss_tls_clients(daemon->sockets);
        return true;
    }
    g_autoptr(TlsRelay) relay = tls_relay_new();
    bool is_taken = takeover_send_sockets(daemon->successor, daemon->sockets, relay) &&
                    takeover_await_confirmation(daemon->successor);
    close(daemon->successor);
    daemon->successor = -1;
    if (!is_taken) {
        g_warning("the new daemon did not start, so this one keeps its sockets");
        return false;
    }
    handover_dismiss_tls_clients(daemon->sockets);
    g_message("handed over");
    socket_set_keep_tls_clients(daemon->sockets);
    tls_relay_run(relay);
    return true;
}

static bool serve_until_done(Daemon *daemon, Fault **fault)
{
    bool has_let_go;

    do {
        if (!serve(daemon, &has_let_go, fault))
            return false;
    } while (daemon->successor >= 0 && !hand_over(daemon, has_let_go) && !daemon->is_told_to_stop);
    g_message("stopped");
    return true;
}

static bool can_listen(Daemon *daemon)
{
    g_autoptr(Fault) fault = NULL;
    return frontend_try(daemon->first_config, socket_path(daemon), daemon->sockets, &fault);
}

static void take_systemds_sockets(Daemon *daemon)
{
    daemon->keeper = systemd_take_listeners(daemon->sockets);
    if (daemon->keeper != KEPT_IN_STORE || daemon->sockets->listeners->len == 0 ||
        can_listen(daemon))
        return;

    /* A stored listener is in the way of a new one on its port, such as one for all addresses. */
    socket_set_close_tcp_listeners(daemon->sockets);
    /* Newer versions of systemd close theirs in another process, which no barrier waits for. */
    g_message("waiting for systemd to close the old TCP sockets");
    for (int attempt = 0; attempt < LISTEN_ATTEMPTS && !can_listen(daemon); attempt++)
        g_usleep(RETRY_INTERVAL);
}

/* Once the old daemon has closed its pools, a failure would have cost its pinned clients. */
static bool try_start(Daemon *daemon, Fault **fault)
{
    g_autoptr(SocketSet) copies = socket_set_new();
    g_autofree char *queue_in_use = NULL;

    if (!takeover_request(socket_path(daemon), copies, &queue_in_use, &daemon->predecessor, fault))
        return false;
    return daemon->predecessor < 0 ||
           (frontend_try(daemon->first_config, socket_path(daemon), copies, fault) &&
            queue_try(daemon->first_config, queue_in_use, fault));
}

static bool take_over(Daemon *daemon, Fault **fault)
{
    if (!daemon->options->takes_over || daemon->sockets->listeners->len > 0)
        return true;
    return try_start(daemon, fault) &&
           (daemon->predecessor < 0 ||
            takeover_accept(daemon->predecessor, daemon->sockets, fault));
}

bool daemon_run(const DaemonOptions *options, Fault **fault)
{
    g_autoptr(SocketSet) sockets = socket_set_new();
    Daemon daemon = {
        .options = options,
        .sockets = sockets,
        .predecessor = -1,
        .successor = -1,
    };

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGHUP, SIG_IGN); /* while there is no service to reload */
    /* A mistake here must not disturb the running daemon. */
    if (!service_settings_load(&daemon.settings, options->config_path, options->pools, fault))
        return false;
    daemon.first_config = config_ref(daemon.settings.config);
    take_systemds_sockets(&daemon);

    /* A channel that is still open ends with the process, when all else has been let go. */
    bool served = take_over(&daemon, fault) && serve_until_done(&daemon, fault);
    service_settings_clear(&daemon.settings);
    config_unref(daemon.first_config);
    return served;
}
