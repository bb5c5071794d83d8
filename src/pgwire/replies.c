#include "src/pgwire/replies.h"

#include "src/pgwire/prepared.h"

enum {
    MOST_OWN_COLUMNS = 4 /* in the rows of the relay's own queries */
};

static void give_row(ServerSession *session, RowHandler *handler, Span body)
{
    char *values[MOST_OWN_COLUMNS + 1] = { NULL };
    BodyReader reader = { body };

    wire_read_number(&reader, 2);
    for (size_t i = 0; i < MOST_OWN_COLUMNS; i++) {
        uint32_t size = wire_read_number(&reader, 4);
        Span value = size == WIRE_NULL ? WIRE_NOTHING : wire_read_bytes(&reader, size);
        values[i] = g_strndup(value.data, value.size);
    }
    handler(session, values);
    for (size_t i = 0; i < MOST_OWN_COLUMNS; i++)
        g_free(values[i]);
}

static void finish_pending(ServerSession *session)
{
    pending_reply_free(g_queue_pop_head(&session->pending));
}

/* After an error in the extended protocol, the server skips to the next Sync. */
static void skip_batch(WireClient *client)
{
    ServerSession *session = client->session;
    GQueue skipped = G_QUEUE_INIT;
    const PendingReply *next;

    while ((next = g_queue_peek_head(&session->pending)) && next->type != MESSAGE_SYNC)
        g_queue_push_head(&skipped, g_queue_pop_head(&session->pending));
    for (const GList *link = skipped.head; link; link = link->next)
        prepared_undo(client, link->data);
    g_queue_clear_full(&skipped, (GDestroyNotify)pending_reply_free);
    if (!next)
        client->is_skipping = session->needs_sync = true;
}

/* Returns whether the client is to see the message as it is. */
static bool take_error(WireClient *client, PendingReply *pending, Span body)
{
    ServerSession *session = client->session;
    bool is_fatal;
    Fault *fault = wire_error_read(body, &is_fatal);

    if (is_fatal || !pending || pending->audience == REPLY_FOR_RELAY) {
        session->socket.input_has_ended |= is_fatal || !pending;
        fault_free(session->fault);
        session->fault = fault;
        return false;
    }
    /* A function may have deallocated the relay's statements. */
    if (g_str_equal(fault->sqlstate, SQLSTATE_NO_SUCH_STATEMENT) && !pending->refusal)
        statement_cache_clear(session->plans);
    if (g_str_equal(fault->sqlstate, SQLSTATE_NO_SUCH_FUNCTION))
        routines_forget_calls(session->routines);
    fault_free(fault);

    bool is_replaced = pending->refusal != NULL;
    if (is_replaced)
        wire_error_write(client->socket.output, pending->refusal, false);
    g_clear_pointer(&pending->dropped.settings, g_bytes_unref);
    client->has_failed = true;
    session->is_copying_in = false;
    if (pending->type != MESSAGE_QUERY && pending->type != MESSAGE_SYNC)
        skip_batch(client);
    return !is_replaced;
}

/* Returns whether there were any. Nothing of the client's has been sent since. */
static bool restore_settings(ServerSession *session, const PendingReply *pending)
{
    const DroppedSettings *dropped = &pending->dropped;

    if (!dropped->settings || g_bytes_get_size(dropped->settings) == 0)
        return false;

    g_autofree char *sql = settings_sql(dropped->settings, dropped->for_transaction);
    server_session_execute(session, sql);
    return true;
}

static void finish_execute(ServerSession *session, const PendingReply *pending)
{
    if (restore_settings(session, pending)) {
        /* DISCARD ALL has committed, so a later error must not undo this either. */
        if (pending->discards_all)
            server_session_sync(session, REPLY_FOR_RELAY);
        server_session_await_replies(session);
        session->needs_sync = session->has_bound = true;
    }
    finish_pending(session);
}

static void take_ready(WireClient *client, const PendingReply *pending, Span body)
{
    ServerSession *session = client->session;

    session->status = (char)wire_read_number(&(BodyReader){ body }, 1);
    if (restore_settings(session, pending)) {
        server_session_sync(session, REPLY_FOR_CLIENT);
    } else if (pending->audience == REPLY_FOR_CLIENT) {
        client_report_settings(client, session->reported);
        client_send_ready(client, session->status);
        session->has_unreported_settings &= session->pending.length > 1;
    }
    finish_pending(session);
}

static void take_answer(WireClient *client, PendingReply *pending, const WireMessage *message)
{
    ServerSession *session = client->session;
    Span body = message->body;

    switch (message->type) {
    case MESSAGE_DATA_ROW:
        if (pending->on_row)
            give_row(session, pending->on_row, body);
        break;
    case MESSAGE_PARSE_COMPLETE:
        prepared_note_parsed(pending);
        finish_pending(session);
        break;
    case MESSAGE_BIND_COMPLETE:
    case MESSAGE_CLOSE_COMPLETE:
        finish_pending(session);
        break;
    case MESSAGE_PARAMETER_TYPES:
        g_bytes_unref(session->parameter_types);
        session->parameter_types = g_bytes_new(body.data, body.size);
        break;
    case MESSAGE_ROW_DESCRIPTION:
    case MESSAGE_NO_DATA:
        if (pending->type != MESSAGE_DESCRIBE)
            break;
        prepared_note_described(client, pending, body);
        finish_pending(session);
        break;
    case MESSAGE_COMMAND_COMPLETE:
    case MESSAGE_EMPTY_QUERY:
    case MESSAGE_PORTAL_SUSPENDED:
        prepared_note_command(client, pending, wire_read_string(&(BodyReader){ body }));
        if (pending->discards_all)
            session->effects &= ~(unsigned)EFFECT_READS_SEQUENCES;
        if (pending->type == MESSAGE_EXECUTE)
            finish_execute(session, pending);
        break;
    case MESSAGE_COPY_IN:
        session->is_copying_in = true;
        break;
    case MESSAGE_READY:
        take_ready(client, pending, body);
        break;
    default:
        break;
    }
}

/* The client is told of it with the next ReadyForQuery, as a server has done since version 14. */
static void take_parameter(ServerSession *session, Span body)
{
    BodyReader reader = { body };
    const char *name = wire_read_string(&reader);

    settings_set(&session->reported, name, wire_read_string(&reader));
}

/* A client tells its own notifications by the process id that it was given. */
static void pass_notification(WireClient *client, Span body)
{
    BodyReader reader = { body };
    uint32_t sender = wire_read_number(&reader, 4);

    if (sender == client->session->process_id)
        sender = client->process_id;
    if (client->is_greeted)
        WIRE_WRITE(client->socket.output, MESSAGE_NOTIFICATION, WIRE_INT32(sender), reader.rest);
}

/* Returns whether the client is to see it as it is. */
static bool take_message(WireClient *client, PendingReply *pending, const WireMessage *message)
{
    ReplyAudience audience = pending ? pending->audience : REPLY_FOR_CLIENT;

    switch (message->type) {
    case MESSAGE_NOTIFICATION:
        pass_notification(client, message->body);
        return false;
    case MESSAGE_NOTICE:
        /* A statement that is parsed again would repeat its warnings. */
        return client->is_greeted && audience == REPLY_FOR_CLIENT;
    case MESSAGE_PARAMETER_STATUS:
        take_parameter(client->session, message->body);
        return false;
    case MESSAGE_ERROR:
        return take_error(client, pending, message->body);
    default:
        if (pending)
            take_answer(client, pending, message);
        return pending && audience == REPLY_FOR_CLIENT && message->type != MESSAGE_READY;
    }
}

/* These may be of any size, so they are passed on as they come. */
static bool is_streamed(char type, const PendingReply *pending)
{
    if (type == MESSAGE_DATA_ROW)
        return !pending || !pending->on_row;
    return type == MESSAGE_COPY_DATA || type == MESSAGE_FUNCTION_RESULT || type == MESSAGE_NOTICE;
}

static bool relay_one(WireClient *client)
{
    ServerSession *session = client->session;
    WireSocket *socket = &session->socket;
    PendingReply *pending = g_queue_peek_head(&session->pending);
    WireMessage message;

    if (!wire_socket_has_room(&client->socket))
        return false;
    if (socket->rest_size > 0)
        return wire_socket_pass_rest(socket);

    WireStatus status = wire_peek_header(socket->input, &message);
    socket->input_has_ended |= status == WIRE_MALFORMED;
    if (status != WIRE_COMPLETE)
        return false;
    size_t wanted = is_streamed(message.type, pending) ? 0 : message.size;
    socket->needed = WIRE_HEADER_SIZE + wanted;
    if (!wire_peek_body(socket->input, &message, wanted))
        return false;

    bool is_shown = take_message(client, pending, &message);
    wire_socket_pass(socket, &message, 0, is_shown ? client->socket.output : NULL);
    return true;
}

bool replies_relay(WireClient *client)
{
    bool got_further = false;

    while (relay_one(client))
        got_further = true;
    return got_further;
}

bool replies_have_ended(const WireClient *client)
{
    return client->session->socket.input_has_ended && wire_socket_has_room(&client->socket);
}
