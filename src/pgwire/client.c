#include "src/pgwire/client.h"

#include <sys/random.h>

#include "src/core/event_timer.h"

/* No process has such an id, so pg_terminate_backend cannot be sent to the wrong one. */
enum {
    LOWEST_PROCESS_ID = 1 << 30
};

static void count_client(const WireClient *client, int change)
{
    PeerCount *clients = &client->server->service->clients;

    if (client->peer.surplus) {
        clients->surplus += change;
    } else {
        clients->connected += change;
        clients->without_spool += change;
    }
}

static void choose_key(WireClient *client)
{
    WireServer *server = client->server;

    do
        client->process_id = LOWEST_PROCESS_ID + (uint32_t)(++server->last_id % LOWEST_PROCESS_ID);
    while (g_hash_table_contains(server->clients, GUINT_TO_POINTER(client->process_id)));
    if (getrandom(&client->secret, sizeof client->secret, 0) != sizeof client->secret)
        g_error("the system gives no random numbers");
}

WireClient *client_new(WireServer *server, ClientSocket socket, const Peer *peer)
{
    WireClient *client = g_new(WireClient, 1);

    *client = (WireClient){
        .server = server,
        .peer = *peer,
        .startup_settings = settings_new(),
        .reported = settings_new(),
    };
    wire_socket_init(&client->socket, socket, NULL);
    choose_key(client);
    g_hash_table_insert(server->clients, GUINT_TO_POINTER(client->process_id), client);
    count_client(client, 1);
    client_set_deadline(client);
    return client;
}

void client_set_key(WireClient *client, uint32_t process_id, uint32_t secret)
{
    g_hash_table_remove(client->server->clients, GUINT_TO_POINTER(client->process_id));
    client->process_id = process_id;
    client->secret = secret;
    g_hash_table_insert(client->server->clients, GUINT_TO_POINTER(process_id), client);
}

ClientSocket client_release(WireClient *client)
{
    ClientSocket socket = client->socket.socket;

    count_client(client, -1);
    g_hash_table_remove(client->server->clients, GUINT_TO_POINTER(client->process_id));
    wire_socket_unwatch(&client->socket);
    wire_socket_clear(&client->socket);
    peer_clear(&client->peer);
    g_clear_pointer(&client->deadline, event_free);
    g_free(client->user);
    g_free(client->database);
    g_free(client->token);
    g_clear_pointer(&client->scram, scram_free);
    g_bytes_unref(client->startup_settings);
    g_bytes_unref(client->settings);
    g_bytes_unref(client->reported);
    client_statements_clear(&client->statements);
    g_free(client);
    return socket;
}

void client_free(WireClient *client)
{
    ClientSocket socket = client_release(client);

    client_socket_close(&socket);
}

static void on_deadline(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    WireClient *client = data;

    client->socket.output_has_ended = true;
    client_close(client);
}

void client_set_deadline(WireClient *client)
{
    const Service *service = client->server->service;
    GTimeSpan timeout = config_server(service->first_config)->client_timeout;

    if (client->deadline)
        return;
    client->deadline = evtimer_new(service->loop, on_deadline, client);
    event_timer_start(client->deadline, timeout > 0 ? timeout : NO_LIMIT);
}

void client_close(WireClient *client)
{
    client->state = CLIENT_CLOSING;
    wire_socket_wake(&client->socket);
}

void client_fail(WireClient *client, Fault *taken)
{
    g_autoptr(Fault) fault = taken;

    if (client->state == CLIENT_CLOSING)
        return;
    LogLevel level = fault_blame(fault) == BLAME_CIRCUMSTANCE ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO;
    if (log_wants(level)) {
        LogEntry entry = log_entry(level, "disconnecting a PostgreSQL client");
        log_add_text(&entry, "user", client->user);
        log_add_text(&entry, "database", client->database);
        log_add_fault(&entry, fault);
        log_write(&entry);
    }
    /* In the middle of a row, it would be read as a part of that. */
    if (!client->session || client->session->socket.rest_size == 0)
        wire_error_write(client->socket.output, fault, true);
    client->has_failed = true;
    client_close(client);
}

void client_report_settings(WireClient *client, GBytes *reported)
{
    if (g_bytes_equal(client->reported, reported))
        return;
    for (SettingCursor each = settings_start(reported); settings_next(&each);) {
        if (g_strcmp0(settings_get(client->reported, each.name), each.value) != 0)
            WIRE_WRITE(client->socket.output, MESSAGE_PARAMETER_STATUS, wire_string(each.name),
                       wire_string(each.value));
    }
    g_bytes_unref(client->reported);
    client->reported = g_bytes_ref(reported);
    client->context = (TextHash){ "" };
}

void client_send_ready(WireClient *client, char status)
{
    WIRE_WRITE(client->socket.output, MESSAGE_READY, { &status, 1 });
}
