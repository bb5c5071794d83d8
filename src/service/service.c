#include "src/service/service.h"

#include <stdio.h>
#include <unistd.h>

#include "src/core/event_timer.h"
#include "src/service/client_transaction.h"
#include "src/service/group_commit.h"
#include "src/service/metrics.h"
#include "src/service/queue_hooks.h"
#include "src/service/stream_failures.h"

static const GTimeSpan DRAIN_CHECK_INTERVAL = 2 * G_TIME_SPAN_MILLISECOND;

/* How long workers get to finish after drain_timeout. A login, for one, cannot be interrupted. */
static const GTimeSpan LAST_GRACE = 3 * G_TIME_SPAN_SECOND;

static void cancel_everything(Service *service)
{
    service->phase = PHASE_STOPPING;
    /* Cancelling one request may end others. */
    g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func((GDestroyNotify)request_unref);
    for (GList *link = service->admitted.head; link; link = link->next)
        g_ptr_array_add(requests, request_ref(link->data));
    for (guint i = 0; i < requests->len; i++)
        request_cancel(requests->pdata[i]);
    client_transactions_limit_idle_time(service->transactions, 0);
}

static bool is_idle(const Service *service)
{
    /* Once time is up, a client that is slow to send or to read is no longer waited for. */
    for (const GList *link = service->admitted.head; link; link = link->next) {
        if (service->phase == PHASE_DRAINING || request_is_in_progress(link->data))
            return false;
    }
    return client_transactions_count(service->transactions) + service->relayed == 0;
}

static bool awaits_only_logins(const Service *service)
{
    PoolStats left = tenant_manager_stats(service->tenant_manager);
    return service->phase == PHASE_CLOSING &&
           left.active + left.idle + left.testing + left.closing == 0;
}

static void check_drain(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Service *service = data;
    gint64 now = g_get_monotonic_time();

    if (service->phase != PHASE_CLOSING && is_idle(service)) {
        service->phase = PHASE_CLOSING;
        tenant_manager_drain(service->tenant_manager);
    } else if (service->phase == PHASE_DRAINING && now >= service->drain_deadline) {
        g_warning("cancelling the %u requests and %u transactions that are left",
                  service->admitted.length,
                  client_transactions_count(service->transactions) + service->relayed);
        cancel_everything(service);
    }
    if (awaits_only_logins(service))
        service->drain_deadline = MIN(service->drain_deadline, now);

    /* A command goes on after its service has stopped, so it must leave no worker behind. */
    service->has_stuck_workers = !service->is_local && now - LAST_GRACE >= service->drain_deadline;
    if (service->has_stuck_workers)
        event_base_loopbreak(service->loop);
    else
        event_timer_start(service->drain_check, DRAIN_CHECK_INTERVAL);
}

void service_stop(Service *service, GTimeSpan patience)
{
    if (patience != NO_LIMIT)
        service->drain_deadline = MIN(service->drain_deadline, g_get_monotonic_time() + patience);
    if (service->phase != PHASE_SERVING)
        return;
    service->phase = PHASE_DRAINING;
    client_transactions_limit_idle_time(service->transactions, DRAINING_IDLE_TIME);
    event_timer_start(service->drain_check, 0);
}

static void start_log(const Service *service)
{
    const ServerSettings *server = config_server(service->config);
    log_start(service->is_local ? LOG_LEVEL_NONE : server->log_level, server->log_format);
}

static void limit_clients(Service *service)
{
    service->clients.limit = tenant_manager_limits(service->tenant_manager).max_clients;
    service->clients.wanted = config_server(service->config)->max_clients;
}

static Service *start_service(Config *config, Config *first_config, bool is_local, Fault **fault)
{
    struct event_base *loop = event_base_new();
    CompletionQueue *completions = completion_queue_new(loop, fault);
    if (!completions) {
        event_base_free(loop);
        return NULL;
    }

    Service *service = g_new(Service, 1);
    *service = (Service){
        .loop = loop,
        .completions = completions,
        .transactions = client_transactions_new(loop),
        .commit_queues = group_commit_queues_new(),
        .metrics = metrics_new(),
        .config = config_ref(config),
        .first_config = config_ref(first_config),
        .is_local = is_local,
        .unlimited_space = { .max_on_disk = NO_LIMIT, .max_in_memory = NO_LIMIT },
        .drain_check = evtimer_new(loop, check_drain, service),
        .drain_deadline = G_MAXINT64,
        .next_id = (uint64_t)g_random_int() << 32,
    };
    start_log(service);
    service->tenant_manager = tenant_manager_new(loop, completions, config);
    limit_clients(service);
    return service;
}

bool service_settings_load(ServiceSettings *settings, const char *config_path,
                           const char *const *pools, Fault **fault)
{
    g_autoptr(Config) config = config_load(config_path, pools, fault);
    if (!config)
        return false;

    const ServerSettings *server = config_server(config);
    SSL_CTX *tls = NULL;
    if (server->tls_key &&
        !(tls = tls_context_new(server->tls_certificate, server->tls_key, fault)))
        return false;
    *settings = (ServiceSettings){ g_steal_pointer(&config), tls };
    return true;
}

ServiceSettings service_settings_copy(ServiceSettings settings)
{
    config_ref(settings.config);
    if (settings.tls)
        SSL_CTX_up_ref(settings.tls);
    return settings;
}

void service_settings_clear(ServiceSettings *settings)
{
    g_clear_pointer(&settings->config, config_unref);
    g_clear_pointer(&settings->tls, SSL_CTX_free);
}

Service *service_new(ServiceSettings settings, Config *first_config, const char *config_path,
                     const char *const *pools, Fault **fault)
{
    Service *service = start_service(settings.config, first_config, false, fault);
    if (!service)
        return NULL;
    if (settings.tls && SSL_CTX_up_ref(settings.tls))
        service->tls = settings.tls;
    service->config_path = g_strdup(config_path);
    service->extra_pools = g_strdupv((char **)pools);
    return service;
}

Service *service_new_local(Config *config, Fault **fault)
{
    return start_service(config, config, true, fault);
}

void service_run(Service *service)
{
    event_base_loop(service->loop, EVLOOP_NO_EXIT_ON_EMPTY);
}

/* Runs before the libraries' exit handlers, which would free what a worker is still using. */
static void exit_at_once(int status, void *unused G_GNUC_UNUSED)
{
    fflush(NULL);
    _exit(status);
}

void service_free(Service *service)
{
    if (service->has_stuck_workers) {
        g_warning("no longer waiting for databases that do not answer");
        on_exit(exit_at_once, NULL);
        return;
    }
    completion_queue_free(service->completions);
    if (service->queue)
        service->queue_hooks->close(service->queue);
    g_hash_table_unref(service->commit_queues);
    client_transactions_free(service->transactions);
    stream_failures_clear(&service->stream_failures);
    metrics_free(service->metrics);
    tenant_manager_free(service->tenant_manager);
    event_free(service->drain_check);
    event_base_free(service->loop);
    config_unref(service->config);
    config_unref(service->first_config);
    SSL_CTX_free(service->tls);
    g_free(service->config_path);
    g_strfreev(service->extra_pools);
    g_free(service);
}

static void warn_if_changed(WriteResult *result, const char *name, bool changed)
{
    if (!changed)
        return;
    write_result_warn(result, "the new %s takes effect only after a restart", name);
    g_warning("the new %s takes effect only after a restart", name);
}

static void warn_of_fixed_settings(WriteResult *result, const ServerSettings *running,
                                   const ServerSettings *loaded)
{
    warn_if_changed(result, "socket", g_strcmp0(running->socket, loaded->socket));
    warn_if_changed(result, "socket_mode",
                    running->socket_permissions != loaded->socket_permissions);
    warn_if_changed(result, "socket_group", running->socket_gid != loaded->socket_gid);
    warn_if_changed(result, "listen", g_strcmp0(running->listen, loaded->listen));
    warn_if_changed(result, "postgres_socket",
                    g_strcmp0(running->postgres_socket, loaded->postgres_socket));
    warn_if_changed(result, "postgres_listen",
                    g_strcmp0(running->postgres_listen, loaded->postgres_listen));
    warn_if_changed(result, "tls_certificate", !running->tls_key != !loaded->tls_key);
    warn_if_changed(result, "spool_dir", g_strcmp0(running->spool_dir, loaded->spool_dir));
    warn_if_changed(result, "queue_dir", g_strcmp0(running->queue_dir, loaded->queue_dir));
    warn_if_changed(result, "max_header", running->max_header != loaded->max_header);
    warn_if_changed(result, "client_timeout", running->client_timeout != loaded->client_timeout);
}

/* Only a restart turns TLS on or off. Connected clients keep the certificate that they were shown.
 */
static void renew_certificate(Service *service, SSL_CTX *taken)
{
    if (!service->tls || !taken) {
        SSL_CTX_free(taken);
        return;
    }
    SSL_CTX_free(service->tls);
    service->tls = taken;
}

bool service_reload(Service *service, WriteResult *result, Fault **fault)
{
    if (service->phase != PHASE_SERVING)
        return fault_pass(fault, service_stopping_fault());
    ServiceSettings loaded;
    bool is_valid = service_settings_load(&loaded, service->config_path,
                                          (const char *const *)service->extra_pools, fault);
    metrics_count_reload(service->metrics, is_valid);
    if (!is_valid)
        return false;

    Config *config = loaded.config;
    renew_certificate(service, loaded.tls);
    config_unref(service->config);
    service->config = config;
    start_log(service);
    tenant_manager_reload(service->tenant_manager, config);
    limit_clients(service);
    warn_of_fixed_settings(result, config_server(service->first_config), config_server(config));
    g_message("reloaded the configuration");
    return true;
}
