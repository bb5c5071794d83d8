#include "src/pgwire/requests.h"

#include <inttypes.h>

#include "src/pgwire/prepared.h"
#include "src/pgwire/state.h"

/* Of a message that is passed on as it comes, so much is waited for and looked at. */
enum {
    HEAD_SIZE = WIRE_BUFFER_LIMIT - WIRE_HEADER_SIZE
};

static bool is_copy_message(char type)
{
    return type == MESSAGE_COPY_DATA || type == MESSAGE_COPY_DONE || type == MESSAGE_COPY_FAIL;
}

static bool is_query(char type)
{
    return type == MESSAGE_QUERY || type == MESSAGE_FUNCTION_CALL;
}

static bool is_known(char type)
{
    static const char OTHERS[] = {
        MESSAGE_BIND,  MESSAGE_CLOSE, MESSAGE_DESCRIBE, MESSAGE_EXECUTE,
        MESSAGE_FLUSH, MESSAGE_PARSE, MESSAGE_SYNC,     MESSAGE_TERMINATE
    };

    return is_query(type) || is_copy_message(type) || memchr(OTHERS, type, sizeof OTHERS);
}

/* How much of it must have come before it can be taken. */
static size_t head_size(const WireMessage *message)
{
    if (message->type == MESSAGE_QUERY || message->type == MESSAGE_PARSE)
        return message->size;
    return is_copy_message(message->type) ? 0 : MIN(message->size, HEAD_SIZE);
}

static Fault *check_header(const WireClient *client, WireStatus status, const WireMessage *message)
{
    int64_t limit = config_server(client->server->service->config)->limits.max_record;
    Fault *fault = NULL;

    if (status == WIRE_MALFORMED || !is_known(message->type))
        return wire_error_malformed("type or length of message");
    if (head_size(message) <= MAX((uint64_t)limit, HEAD_SIZE))
        return NULL;
    fault_set(&fault, FAULT_TOO_LARGE, "the statement is larger than max_record, %" PRId64 " bytes",
              limit);
    fault_hint(&fault, "send its values as parameters or by COPY, or raise the limit");
    return fault;
}

static bool peek_message(WireClient *client, WireMessage *message)
{
    WireSocket *socket = &client->socket;
    WireStatus status = wire_peek_header(socket->input, message);
    if (status == WIRE_INCOMPLETE)
        return false;

    Fault *fault = check_header(client, status, message);
    if (fault) {
        client_fail(client, fault);
        return false;
    }
    socket->needed = WIRE_HEADER_SIZE + head_size(message);
    if (wire_peek_body(socket->input, message, head_size(message)))
        return true;
    if (socket->input_has_ended)
        client_close(client);
    return false;
}

/* As on a server: whatever follows an error in its batch, and what is left of a COPY that failed.
 */
static bool is_ignored(const WireClient *client, char type)
{
    bool is_copying_in = client->session && client->session->is_copying_in;

    if (is_copying_in)
        return type == MESSAGE_SYNC || type == MESSAGE_FLUSH;
    if (type == MESSAGE_SYNC || type == MESSAGE_TERMINATE)
        return false;
    return client->is_skipping || is_copy_message(type);
}

bool requests_take_alone(WireClient *client, bool *needs_server)
{
    WireMessage message;

    *needs_server = false;
    if (client->socket.rest_size > 0)
        return wire_socket_pass_rest(&client->socket);
    if (!wire_socket_has_room(&client->socket) || !peek_message(client, &message))
        return false;
    if (message.type == MESSAGE_TERMINATE) {
        client_close(client);
    } else if (message.type == MESSAGE_SYNC) {
        client->is_skipping = false;
        client_send_ready(client, TRANSACTION_IDLE);
    } else if (message.type != MESSAGE_FLUSH && !is_ignored(client, message.type)) {
        *needs_server = true;
        return true;
    }
    client->is_cancelled = false;
    client_drop_message(client, &message);
    return true;
}

void requests_refuse(WireClient *client, const Fault *fault)
{
    WireMessage message;

    client->is_cancelled = false;
    wire_peek_header(client->socket.input, &message);
    wire_error_write(client->socket.output, fault, false);
    client_drop_message(client, &message);
    if (is_query(message.type))
        client_send_ready(client, TRANSACTION_IDLE);
    else
        client->is_skipping = true;
}

static PendingReply *pass(WireClient *client, const WireMessage *message, char type)
{
    wire_socket_pass(&client->socket, message, 0, client->session->socket.output);
    return server_session_expect(client->session, type, REPLY_FOR_CLIENT);
}

static DroppedSettings find_dropped_settings(const WireClient *client, const char *sql,
                                             unsigned effects)
{
    if (!(effects & EFFECT_RESETS))
        return (DroppedSettings){ NULL };

    g_autoptr(GBytes) defaults = state_default_settings(client);
    return reset_dropped_settings(sql, defaults);
}

/* Passes on a Query or an Execute, and holds back what follows until its effects are known. */
static void pass_and_await(WireClient *client, const WireMessage *message, const char *sql,
                           unsigned effects)
{
    if (effects & EFFECT_DEALLOCATES && prepared_await_names(client))
        return;

    DroppedSettings dropped = find_dropped_settings(client, sql, effects);
    if (dropped.is_relied_on) {
        Fault *fault = fault_new(FAULT_BAD_REQUEST,
                                 "the statements after a RESET in one query would run without the "
                                 "settings of the pool, the tenant or the connection");
        fault_hint(&fault, "send the RESET as a query of its own");
        g_bytes_unref(dropped.settings);
        server_session_refuse(client->session, message->type, fault);
        client_drop_message(client, message);
        return;
    }
    GQueue deallocated = G_QUEUE_INIT;
    if (effects & EFFECT_DEALLOCATES)
        effects_add_deallocated_names(sql, &deallocated);
    prepared_set_placeholders(client, &deallocated);
    PendingReply *pending = pass(client, message, message->type);
    pending->deallocated = deallocated;
    pending->dropped = dropped;
    pending->discards_all = effects & EFFECT_DISCARDS_ALL;
    server_session_await_replies(client->session);
}

static void take_query(WireClient *client, const WireMessage *message)
{
    BodyReader reader = { message->body };
    const char *sql = wire_read_string(&reader);
    unsigned effects = effects_of(sql, NULL);

    client_statements_remove(&client->statements, client_statements_find(&client->statements, ""));
    client->session->unnamed_id = 0;
    state_note_statement(client, sql, effects, WIRE_NOTHING);
    pass_and_await(client, message, sql, effects);
}

static void take_execute(WireClient *client, const WireMessage *message)
{
    GHashTable *portals = client->session->portals;
    const ClientStatement *statement =
        g_hash_table_size(portals) > 0
            ? g_hash_table_lookup(portals, wire_read_string(&(BodyReader){ message->body }))
            : NULL;

    if (statement && message->body.size == message->size)
        pass_and_await(client, message, statement->sql, statement->effects);
    else
        pass(client, message, MESSAGE_EXECUTE);
}

static void take_copy_message(WireClient *client, const WireMessage *message)
{
    ServerSession *session = client->session;

    if (!is_copy_message(message->type)) {
        client_fail(client, wire_error_malformed("message during COPY"));
        return;
    }
    wire_socket_pass(&client->socket, message, 0, session->socket.output);
    if (message->type == MESSAGE_COPY_DATA)
        return;
    session->is_copying_in = false;
    /* After an Execute, the server keeps its answer until the client's Sync. */
    session->awaits_replies = !session->needs_sync;
}

static void take_message(WireClient *client, const WireMessage *message)
{
    ServerSession *session = client->session;

    switch (message->type) {
    case MESSAGE_QUERY:
        take_query(client, message);
        break;
    case MESSAGE_PARSE:
        prepared_take_parse(client, message);
        break;
    case MESSAGE_BIND:
        prepared_take_bind(client, message);
        break;
    case MESSAGE_DESCRIBE:
        prepared_take_describe(client, message);
        break;
    case MESSAGE_CLOSE:
        prepared_take_close(client, message);
        break;
    case MESSAGE_EXECUTE:
        take_execute(client, message);
        break;
    case MESSAGE_SYNC:
        client->is_skipping = false;
        pass(client, message, MESSAGE_SYNC);
        break;
    case MESSAGE_FUNCTION_CALL:
        session->effects |= EFFECT_LEAVES_STATE | EFFECT_RUNS_CODE;
        session->awaits_replies = true;
        pass(client, message, MESSAGE_QUERY);
        break;
    default:
        wire_socket_pass(&client->socket, message, 0, session->socket.output);
    }
}

/* What it has sent before is finished first, as on a server, unless that waits for the client. */
static bool take_terminate(WireClient *client)
{
    const ServerSession *session = client->session;

    if (!session->is_copying_in && session->pending.length > 0 && !session->needs_sync)
        return false;
    client_close(client);
    return true;
}

static bool relay_one(WireClient *client)
{
    ServerSession *session = client->session;
    WireMessage message;

    if (!wire_socket_has_room(&session->socket))
        return false;
    if (client->socket.rest_size > 0)
        return wire_socket_pass_rest(&client->socket);
    session->awaits_replies &= session->pending.length > 0;
    if ((session->awaits_replies && !session->is_copying_in) || !peek_message(client, &message))
        return false;
    if (message.type == MESSAGE_TERMINATE)
        return take_terminate(client);
    if (is_ignored(client, message.type))
        client_drop_message(client, &message);
    else if (session->is_copying_in)
        take_copy_message(client, &message);
    else
        take_message(client, &message);
    return true;
}

bool requests_relay(WireClient *client)
{
    bool got_further = false;

    while (client->state == CLIENT_ACTIVE && relay_one(client))
        got_further = true;
    return got_further;
}

bool requests_are_cut_short(WireClient *client)
{
    static const char TERMINATE[WIRE_HEADER_SIZE] = { MESSAGE_TERMINATE, 0, 0, 0, 4 };
    struct evbuffer *input = client->socket.input;
    size_t size = evbuffer_get_length(input);

    if (!client->socket.input_has_ended)
        return false;
    /* What is left of a login is an unfinished message, whatever bytes it ends in. */
    if (client->state < CLIENT_IDLE)
        return true;
    return size < sizeof TERMINATE || memcmp(evbuffer_pullup(input, -1) + size - sizeof TERMINATE,
                                             TERMINATE, sizeof TERMINATE) != 0;
}
