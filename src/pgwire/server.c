#include "src/core/event_timer.h"
#include "src/pgwire/activity.h"
#include "src/pgwire/borrow.h"
#include "src/pgwire/greeting.h"
#include "src/pgwire/relay.h"

static bool waits_for_client(const WireClient *client)
{
    const ServerSession *session = client->session;

    if (!wire_socket_has_room(&client->socket))
        return true;
    if (wire_socket_has_unsent(&session->socket))
        return false;
    return session->pending.length == 0 || session->is_copying_in || client->socket.rest_size > 0;
}

static Fault *check_abandoned(WireClient *client, gint64 now)
{
    const Service *service = client->server->service;
    GTimeSpan timeout = checkout_config(client->checkout)->abandoned_timeout;
    Fault *fault = NULL;

    if (service->phase != PHASE_SERVING && (timeout <= 0 || timeout > DRAINING_IDLE_TIME))
        timeout = DRAINING_IDLE_TIME;
    if (timeout <= 0 || now - client->last_heard < timeout)
        return NULL;
    if (waits_for_client(client)) {
        fault = WIRE_ERROR(SQLSTATE_IDLE_IN_TRANSACTION, FAULT_TIMEOUT,
                           "the client has held a connection in silence for abandoned_timeout");
        fault_hint(&fault, "its transaction is rolled back");
    } else if (client->session->needs_sync && client->socket.rest_size == 0) {
        /* The server may have finished, and be keeping its replies for a Sync. */
        wire_write_header(client->session->socket.output, MESSAGE_FLUSH, 0);
        wire_socket_wake(&client->socket);
    }
    return fault;
}

/* asyncpg prepares with a Flush, and sends no Sync until it has something to run. */
static void end_idle_batch(WireClient *client, gint64 now)
{
    ServerSession *session = client->session;

    if (!session->needs_sync || session->has_bound || session->pending.length > 0 ||
        session->status != TRANSACTION_IDLE || client->is_skipping ||
        client->socket.rest_size > 0 || now - client->last_heard < PATROL_INTERVAL / 2)
        return;
    server_session_sync(session, REPLY_FOR_RELAY);
    wire_socket_wake(&client->socket);
}

static Fault *check_borrower(WireClient *client, gint64 now)
{
    ServicePhase phase = client->server->service->phase;

    if (phase >= PHASE_STOPPING || (phase == PHASE_DRAINING && client->state == CLIENT_PINNED))
        return client_stopping_fault();
    if (client->state == CLIENT_PINNED)
        return borrow_check_pinned(client);
    if (client->state == CLIENT_ACTIVE)
        end_idle_batch(client, now);
    return client->session && client->state != CLIENT_CLOSING ? check_abandoned(client, now) : NULL;
}

/* One timer for all is cheaper than one for each transaction. */
static void on_patrol(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    WireServer *server = data;
    gint64 now = g_get_monotonic_time();

    for (const GList *link = server->borrowers.head; link; link = link->next) {
        Fault *fault = check_borrower(link->data, now);
        if (fault)
            client_fail(link->data, fault);
    }
    if (server->borrowers.length > 0)
        event_timer_start(server->patrol, PATROL_INTERVAL);
}

WireServer *wire_server_new(Service *service)
{
    WireServer *server = g_new(WireServer, 1);
    *server = (WireServer){
        .service = service,
        .scram_keys = scram_keys_new(),
        .linger = linger_new(service->loop),
        .clients = g_hash_table_new(NULL, NULL),
        .greetings = greetings_new(),
        .routines =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)routines_free),
        .patrol = evtimer_new(service->loop, on_patrol, server),
    };
    service->wire_server = server;
    service->wire_hooks = &wire_activity_hooks;
    return server;
}

void wire_server_free(WireServer *server)
{
    g_autoptr(GList) clients = g_hash_table_get_values(server->clients);
    g_autoptr(Fault) fault = client_stopping_fault();

    for (const GList *link = clients; link; link = link->next) {
        WireClient *client = link->data;
        if (client->is_greeted && client->state != CLIENT_CLOSING)
            wire_error_write(client->socket.output, fault, true);
        wire_socket_send(&client->socket);
        /* After a stop that has given up on a worker, that may still use the client. */
        if (!client->borrower_link.data && client->cancels == 0)
            client_free(client);
    }
    server->service->wire_hooks = NULL;
    scram_keys_free(server->scram_keys);
    linger_free(server->linger);
    g_hash_table_unref(server->clients);
    g_hash_table_unref(server->greetings);
    g_hash_table_unref(server->routines);
    event_free(server->patrol);
    g_free(server);
}

void wire_server_adopt(void *data, int descriptor, Transport transport, bool surplus)
{
    WireServer *server = data;
    Peer peer = { .transport = transport, .surplus = surplus };
    ClientSocket socket = { descriptor };

    if (!peer_identify(&peer, descriptor)) {
        client_socket_close(&socket);
        return;
    }
    WireClient *client = client_new(server, socket, &peer);
    wire_socket_watch(&client->socket, server->service->loop, relay_advance, client);
}

void wire_server_hold(WireServer *server, bool is_holding)
{
    GHashTableIter each;

    server->is_holding = is_holding;
    g_hash_table_iter_init(&each, server->clients);
    for (void *data; !is_holding && g_hash_table_iter_next(&each, NULL, &data);) {
        WireClient *client = data;
        wire_socket_wake(&client->socket);
    }
}

bool wire_server_has_transactions(const WireServer *server)
{
    for (const GList *link = server->borrowers.head; link; link = link->next) {
        const WireClient *client = link->data;
        if (client->state != CLIENT_PINNED)
            return true;
    }
    return false;
}
