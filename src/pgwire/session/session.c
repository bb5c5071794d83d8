#include "src/pgwire/session/session.h"

#include "pool/driver/scope.h"

enum {
    PLANS_KEPT = 256
};

#define OWN_NAME "penstock_relay"
#define REFUSED "refused by Penstock"

/* All that a server reports, up to version 18. libpq has them only by name. */
static const char *const REPORTED[] = {
    "application_name",
    "client_encoding",
    "DateStyle",
    "default_transaction_read_only",
    "in_hot_standby",
    "integer_datetimes",
    "IntervalStyle",
    "is_superuser",
    "scram_iterations",
    "search_path",
    "server_encoding",
    "server_version",
    "session_authorization",
    "standard_conforming_strings",
    "TimeZone",
};

static void unwatch(RelayState *state)
{
    ServerSession *session = (ServerSession *)state;

    wire_socket_unwatch(&session->socket);
    session->unnamed_id = 0; /* a ping drops it */
}

static void session_free(RelayState *state)
{
    ServerSession *session = (ServerSession *)state;

    wire_socket_clear(&session->socket);
    g_bytes_unref(session->reported);
    g_bytes_unref(session->baseline);
    g_bytes_unref(session->applied);
    g_free(session->own_prepared);
    g_free(session->found_prepared);
    routines_free(session->routines);
    statement_cache_free(session->plans);
    g_array_unref(session->evicted);
    g_hash_table_unref(session->placeholders);
    g_bytes_unref(session->parameter_types);
    g_hash_table_unref(session->setting_names);
    g_hash_table_unref(session->portals);
    g_free(session);
}

static void evict_plan(void *plan, void *session)
{
    g_array_append_val(((ServerSession *)session)->evicted, ((CachedPlan *)plan)->serial);
    g_free(plan);
}

static ServerSession *session_new(Connection *connection, const RelaySocket *socket)
{
    ServerSession *session = g_new(ServerSession, 1);

    *session = (ServerSession){
        .base = { unwatch, session_free },
        .connection = connection,
        .process_id = socket->process_id,
        .reported = settings_new(),
        .routines = routines_new(),
        .plans = statement_cache_new(PLANS_KEPT, evict_plan, session),
        .evicted = g_array_new(false, false, sizeof(guint64)),
        .placeholders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .status = TRANSACTION_IDLE,
        .setting_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .portals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                         (GDestroyNotify)client_statement_unref),
    };
    wire_socket_init(&session->socket, (ClientSocket){ socket->descriptor, socket->tls },
                     socket->is_wrapped ? connection : NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(REPORTED); i++)
        settings_set(&session->reported, REPORTED[i],
                     connection->driver->relays->parameter(connection, REPORTED[i]));
    return session;
}

bool server_session_begin(Connection *connection, const Login *login, Fault **fault)
{
    const RelaySupport *relays = connection->driver->relays;
    RelaySocket socket;

    connection_set_scope(connection, NULL);
    if (connection->relay)
        return true;
    if (!relays) {
        fault_set(fault, FAULT_BAD_CONFIG,
                  "the pool uses the %s driver, and PostgreSQL's protocol needs a postgresql: URL",
                  connection->driver->name);
        return fault_hint(fault, "send SQL to this pool over HTTP, or with penstock sql");
    }
    GTimeSpan timeout = login->connect_timeout;
    connection->deadline = timeout > 0 ? g_get_monotonic_time() + timeout : 0;
    if (relays->begin(connection, login->init_sql, &socket, fault))
        connection->relay = &session_new(connection, &socket)->base;
    connection->deadline = 0;
    return connection->relay != NULL;
}

/* A server has nothing to say to an idle session, except that it is ending it. */
static void on_idle_event(void *data)
{
    ServerSession *session = data;

    if (!session->socket.input_has_ended && evbuffer_get_length(session->socket.input) == 0)
        return;
    session->connection->broken = true;
    wire_socket_unwatch(&session->socket);
}

void server_session_leave(ServerSession *session, struct event_base *loop)
{
    g_queue_clear_full(&session->pending, (GDestroyNotify)pending_reply_free);
    session->effects = 0;
    g_hash_table_remove_all(session->setting_names);
    g_hash_table_remove_all(session->portals);
    fault_clear(&session->fault);
    session->question = QUESTION_NONE;
    session->holds_state = false;
    g_clear_pointer(&session->found_settings, g_bytes_unref);
    wire_socket_watch(&session->socket, loop, on_idle_event, session);
    wire_socket_expect(&session->socket);
}

PendingReply *server_session_expect(ServerSession *session, char type, ReplyAudience audience)
{
    PendingReply *pending = g_new(PendingReply, 1);
    bool ends_batch = type == MESSAGE_SYNC || type == MESSAGE_QUERY;

    *pending = (PendingReply){ .type = type, .audience = audience };
    g_queue_push_tail(&session->pending, pending);
    session->needs_sync = !ends_batch;
    session->has_bound = !ends_batch && (session->has_bound || type == MESSAGE_BIND);
    session->syncs += ends_batch;
    return pending;
}

void pending_reply_free(PendingReply *pending)
{
    fault_free(pending->refusal);
    client_statement_unref(pending->statement);
    g_bytes_unref(pending->dropped.settings);
    g_queue_clear_full(&pending->deallocated, g_free);
    g_free(pending);
}

void server_session_await_replies(ServerSession *session)
{
    session->awaits_replies = true;
    if (session->needs_sync)
        wire_write_header(session->socket.output, MESSAGE_FLUSH, 0);
}

bool server_session_is_at_rest(const ServerSession *session)
{
    const WireSocket *socket = &session->socket;

    return session->pending.length == 0 && !session->needs_sync && socket->rest_size == 0 &&
           evbuffer_get_length(socket->input) == 0 && !wire_socket_has_unsent(socket);
}

PendingReply *server_session_query(ServerSession *session, const char *sql, ReplyAudience audience)
{
    session->unnamed_id = 0;
    WIRE_WRITE(session->socket.output, MESSAGE_QUERY, wire_string(sql));
    return server_session_expect(session, MESSAGE_QUERY, audience);
}

PendingReply *server_session_close(ServerSession *session, const char *statement,
                                   ReplyAudience audience)
{
    WIRE_WRITE(session->socket.output, MESSAGE_CLOSE, span_of("S"), wire_string(statement));
    return server_session_expect(session, MESSAGE_CLOSE, audience);
}

PendingReply *server_session_sync(ServerSession *session, ReplyAudience audience)
{
    wire_write_header(session->socket.output, MESSAGE_SYNC, 0);
    return server_session_expect(session, MESSAGE_SYNC, audience);
}

static PendingReply *bind_own_portal(ServerSession *session, const char *statement,
                                     ReplyAudience audience)
{
    WIRE_WRITE(session->socket.output, MESSAGE_BIND, wire_string(OWN_NAME), wire_string(statement),
               WIRE_INT16(0), WIRE_INT16(0), WIRE_INT16(0));
    return server_session_expect(session, MESSAGE_BIND, audience);
}

void server_session_execute(ServerSession *session, const char *sql)
{
    struct evbuffer *output = session->socket.output;

    WIRE_WRITE(output, MESSAGE_PARSE, wire_string(OWN_NAME), wire_string(sql), WIRE_INT16(0));
    server_session_expect(session, MESSAGE_PARSE, REPLY_FOR_RELAY);
    bind_own_portal(session, OWN_NAME, REPLY_FOR_RELAY);
    WIRE_WRITE(output, MESSAGE_EXECUTE, wire_string(OWN_NAME), WIRE_INT32(0));
    server_session_expect(session, MESSAGE_EXECUTE, REPLY_FOR_RELAY);
    WIRE_WRITE(output, MESSAGE_CLOSE, span_of("P"), wire_string(OWN_NAME));
    server_session_expect(session, MESSAGE_CLOSE, REPLY_FOR_RELAY);
    server_session_close(session, OWN_NAME, REPLY_FOR_RELAY);
}

void server_session_refuse(ServerSession *session, char type, Fault *taken)
{
    PendingReply *pending = type == MESSAGE_QUERY
                                ? server_session_query(session, REFUSED, REPLY_FOR_CLIENT)
                                : bind_own_portal(session, REFUSED, REPLY_FOR_CLIENT);
    pending->refusal = taken;
    server_session_await_replies(session);
}
