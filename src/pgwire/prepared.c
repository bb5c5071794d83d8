#include "src/pgwire/prepared.h"

#include "src/pgwire/state.h"

#define NAME_PREFIX "penstock_relay_"

/* No statement has this name, and closing it does nothing. */
#define NO_STATEMENT NAME_PREFIX "none"

typedef struct {
    char text[sizeof NAME_PREFIX + 16];
} ServerName;

/* Serial 0 stands for the unnamed statement. */
static ServerName server_name(guint64 serial)
{
    ServerName name = { "" };

    if (serial == 0)
        return name;
    char *digit = g_stpcpy(name.text, NAME_PREFIX);
    for (; serial > 0; serial /= 16)
        *digit++ = "0123456789abcdef"[serial % 16];
    return name;
}

/* The server reads a statement's constants once, under the settings of that moment. */
static TextHash context_of(const WireClient *client)
{
    g_autoptr(GBytes) settings = g_bytes_ref(client->reported);

    settings_set(&settings, "application_name", NULL);
    return text_hash_of(wire_string(client->admission->pool->name), span_of_bytes(settings));
}

static StatementKey key_of(WireClient *client, const ClientStatement *statement)
{
    StatementKey key;

    /* The context is not known yet, so the statement is kept from other clients. */
    if (client->session->has_unreported_settings) {
        g_snprintf(key.text, sizeof key.text, "%" G_GUINT64_FORMAT, statement->id);
        return key;
    }
    if (!*client->context.text)
        client->context = context_of(client);
    g_stpcpy(g_stpcpy(key.text, client->context.text), statement->text.text);
    return key;
}

static gboolean close_placeholder(void *name, void *unused G_GNUC_UNUSED, void *session)
{
    server_session_close(session, name, REPLY_IF_ERROR);
    return true;
}

static void close_evicted(ServerSession *session)
{
    for (guint i = 0; i < session->evicted->len; i++) {
        guint64 serial = g_array_index(session->evicted, guint64, i);
        server_session_close(session, server_name(serial).text, REPLY_IF_ERROR)->serial = serial;
    }
    g_array_set_size(session->evicted, 0);
    g_hash_table_foreach_remove(session->placeholders, close_placeholder, session);
}

static PendingReply *send_describe(ServerSession *session, ClientStatement *statement,
                                   guint64 serial, ReplyAudience audience)
{
    WIRE_WRITE(session->socket.output, MESSAGE_DESCRIBE, span_of("S"),
               wire_string(server_name(serial).text));

    PendingReply *pending = server_session_expect(session, MESSAGE_DESCRIBE, audience);
    pending->statement = client_statement_ref(statement);
    return pending;
}

/* Returns its serial. It enters the session's cache once it has been described. */
static guint64 send_parse(WireClient *client, ClientStatement *statement, ReplyAudience audience)
{
    ServerSession *session = client->session;
    guint64 serial = *statement->name ? ++session->last_serial : 0;

    close_evicted(session);
    WIRE_WRITE(session->socket.output, MESSAGE_PARSE, wire_string(server_name(serial).text),
               wire_string(statement->sql), span_of_bytes(statement->types));
    server_session_expect(session, MESSAGE_PARSE, audience)->statement =
        client_statement_ref(statement);
    if (!serial)
        session->unnamed_id = statement->id;
    if (!serial && audience == REPLY_FOR_CLIENT)
        return serial;

    PendingReply *description = send_describe(session, statement, serial, REPLY_IF_ERROR);
    description->serial = serial;
    description->key = key_of(client, statement);
    return serial;
}

static void refuse(WireClient *client, const WireMessage *message, Fault *taken)
{
    server_session_refuse(client->session, message->type, taken);
    client_drop_message(client, message);
}

/* Which names exist is in doubt while a Parse or a Close of an earlier batch may yet be skipped. */
static bool await_earlier_batch(ServerSession *session, const char *name)
{
    session->has_pending_names &= session->pending.length > 0;
    if (!*name || !session->has_pending_names || session->pending_names_batch == session->syncs)
        return false;
    server_session_await_replies(session);
    return true;
}

static void note_pending_name(ServerSession *session, const char *name)
{
    if (!*name)
        return;
    session->has_pending_names = true;
    session->pending_names_batch = session->syncs;
}

static Fault *check_room(const WireClient *client, const char *name, const WireMessage *message)
{
    int64_t limit = config_server(client->admission->config)->limits.max_record;
    Fault *fault = NULL;

    if (*name && client_statements_find(&client->statements, name))
        return WIRE_ERROR(SQLSTATE_DUPLICATE_STATEMENT, FAULT_SQL_ERROR,
                          "prepared statement %s already exists", QUOTED(name));
    if (!*name || client->statements.size + message->size <= (uint64_t)limit)
        return NULL;
    fault_set(&fault, FAULT_TOO_LARGE,
              "the client's prepared statements are larger than max_record");
    fault_hint(&fault, "close those that are no longer needed");
    return fault;
}

/* The client's list has the reference. */
static ClientStatement *add_statement(WireClient *client, const char *name, const char *sql,
                                      Span types)
{
    ClientStatement *statement = client_statement_new(++client->server->last_id, name, sql, types);

    client_statements_add(&client->statements, statement);
    client_statement_unref(statement);
    return statement;
}

void prepared_take_parse(WireClient *client, const WireMessage *message)
{
    BodyReader reader = { message->body };
    const char *name = wire_read_string(&reader);
    const char *sql = wire_read_string(&reader);

    if (reader.failed) {
        client_fail(client, wire_error_malformed("Parse message"));
        return;
    }
    if (await_earlier_batch(client->session, name))
        return;
    Fault *fault = check_room(client, name, message);
    if (fault) {
        refuse(client, message, fault);
        return;
    }
    ClientStatement *statement = add_statement(client, name, sql, reader.rest);
    statement->serial = send_parse(client, statement, REPLY_FOR_CLIENT);
    statement->is_unconfirmed = true;
    statement->syncs = client->session->syncs;
    note_pending_name(client->session, name);
    client_drop_message(client, message);
}

static bool is_followed_by_sync(struct evbuffer *input, const WireMessage *message)
{
    static const char SYNC[WIRE_HEADER_SIZE] = { MESSAGE_SYNC, 0, 0, 0, 4 };
    size_t size = WIRE_HEADER_SIZE + message->size;

    return evbuffer_get_length(input) == size + sizeof SYNC &&
           memcmp(evbuffer_pullup(input, -1) + size, SYNC, sizeof SYNC) == 0;
}

bool prepared_defer_parse(WireClient *client)
{
    struct evbuffer *input = client->socket.input;
    WireMessage message;

    if (wire_peek_header(input, &message) != WIRE_COMPLETE || message.type != MESSAGE_PARSE ||
        !is_followed_by_sync(input, &message) || !wire_peek_body(input, &message, SIZE_MAX))
        return false;

    BodyReader reader = { message.body };
    const char *name = wire_read_string(&reader);
    const char *sql = wire_read_string(&reader);
    g_autoptr(Fault) fault = check_room(client, name, &message);
    if (reader.failed || !*name || fault)
        return false;
    add_statement(client, name, sql, reader.rest);
    wire_write_header(client->socket.output, MESSAGE_PARSE_COMPLETE, 0);
    client_drop_message(client, &message);
    return true;
}

static bool find_on_server(WireClient *client, const ClientStatement *statement, guint64 *serial)
{
    ServerSession *session = client->session;

    *serial = 0;
    if (!*statement->name)
        return session->unnamed_id == statement->id;

    const CachedPlan *plan = statement_cache_find(session->plans, key_of(client, statement).text);
    if (plan && g_str_equal(plan->signature.text, statement->signature.text))
        *serial = plan->serial;
    return *serial != 0;
}

/* Whether the message can go now. If not, it has been refused, or awaits the server's replies. */
static bool make_ready(WireClient *client, const WireMessage *message, ClientStatement *statement,
                       guint64 *serial)
{
    ServerSession *session = client->session;

    /* Within one batch, a Parse that fails takes this message with it. */
    if (statement->is_unconfirmed && statement->syncs == session->syncs) {
        *serial = statement->serial;
        return true;
    }
    if (statement->is_outdated) {
        statement->is_outdated = false;
        refuse(client, message,
               WIRE_ERROR(SQLSTATE_NOT_SUPPORTED, FAULT_SQL_ERROR, STALE_PLAN_MESSAGE));
        return false;
    }
    if (!statement->is_unconfirmed) {
        if (find_on_server(client, statement, serial))
            return true;
        send_parse(client, statement, REPLY_IF_ERROR);
    }
    server_session_await_replies(session);
    return false;
}

/* For a statement that the client may have made by SQL. The unnamed one would be another's. */
static void pass_unknown(WireClient *client, const WireMessage *message, const char *name)
{
    ServerSession *session = client->session;

    if (!*name || g_str_has_prefix(name, NAME_PREFIX)) {
        refuse(client, message,
               *name ? WIRE_ERROR(SQLSTATE_NO_SUCH_STATEMENT, FAULT_SQL_ERROR,
                                  "prepared statement %s does not exist", QUOTED(name))
                     : WIRE_ERROR(SQLSTATE_NO_SUCH_STATEMENT, FAULT_SQL_ERROR,
                                  "unnamed prepared statement does not exist"));
        return;
    }
    close_evicted(session);
    state_note_statement(client, "", EFFECT_LEAVES_STATE | EFFECT_RUNS_CODE | EFFECT_EXECUTES,
                         WIRE_NOTHING);
    server_session_expect(session, message->type, REPLY_FOR_CLIENT);
    wire_socket_pass(&client->socket, message, 0, session->socket.output);
}

static void note_portal(ServerSession *session, const char *portal, ClientStatement *statement)
{
    if (statement->effects & (EFFECT_RESETS | EFFECT_DEALLOCATES | EFFECT_COPIES))
        g_hash_table_insert(session->portals, g_strdup(portal), client_statement_ref(statement));
    else if (g_hash_table_size(session->portals) > 0)
        g_hash_table_remove(session->portals, portal);
}

void prepared_take_bind(WireClient *client, const WireMessage *message)
{
    ServerSession *session = client->session;
    BodyReader reader = { message->body };
    const char *portal = wire_read_string(&reader);
    const char *name = wire_read_string(&reader);
    ClientStatement *statement = client_statements_find(&client->statements, name);
    guint64 serial;

    if (reader.failed) {
        client_fail(client, wire_error_malformed("Bind message"));
        return;
    }
    if (await_earlier_batch(session, name))
        return;
    if (!statement) {
        pass_unknown(client, message, name);
        return;
    }
    if (!make_ready(client, message, statement, &serial))
        return;
    state_note_statement(client, statement->sql, statement->effects, reader.rest);
    note_portal(session, portal, statement);

    ServerName own = server_name(serial);
    size_t names_size = message->body.size - reader.rest.size;
    wire_write_header(session->socket.output, MESSAGE_BIND,
                      message->size - strlen(name) + strlen(own.text));
    evbuffer_add(session->socket.output, portal, strlen(portal) + 1);
    evbuffer_add(session->socket.output, own.text, strlen(own.text) + 1);
    wire_socket_pass(&client->socket, message, WIRE_HEADER_SIZE + names_size,
                     session->socket.output);
    server_session_expect(session, MESSAGE_BIND, REPLY_FOR_CLIENT);
}

/* The statement that a Describe or a Close names. NULL if there is no more to do for now. */
static const char *read_statement_name(WireClient *client, const WireMessage *message)
{
    BodyReader reader = { message->body };
    bool is_statement = wire_read_number(&reader, 1) == 'S';
    const char *name = wire_read_string(&reader);

    if (reader.failed) {
        client_fail(client, wire_error_malformed("Describe or Close message"));
        return NULL;
    }
    if (is_statement)
        return await_earlier_batch(client->session, name) ? NULL : name;
    server_session_expect(client->session, message->type, REPLY_FOR_CLIENT);
    wire_socket_pass(&client->socket, message, 0, client->session->socket.output);
    return NULL;
}

void prepared_take_describe(WireClient *client, const WireMessage *message)
{
    const char *name = read_statement_name(client, message);
    ClientStatement *statement = name ? client_statements_find(&client->statements, name) : NULL;
    guint64 serial;

    if (name && !statement) {
        pass_unknown(client, message, name);
    } else if (name && make_ready(client, message, statement, &serial)) {
        send_describe(client->session, statement, serial, REPLY_FOR_CLIENT);
        client_drop_message(client, message);
    }
}

void prepared_take_close(WireClient *client, const WireMessage *message)
{
    const char *name = read_statement_name(client, message);
    if (!name)
        return;

    ClientStatement *statement = client_statements_find(&client->statements, name);
    bool may_be_by_sql = !statement && *name && !g_str_has_prefix(name, NAME_PREFIX);
    PendingReply *pending = server_session_close(
        client->session, may_be_by_sql ? name : NO_STATEMENT, REPLY_FOR_CLIENT);
    if (statement)
        pending->statement = client_statement_ref(statement);
    if (may_be_by_sql)
        client->session->effects |= EFFECT_FREES_STATE;
    note_pending_name(client->session, name);
    client_statements_remove(&client->statements, statement);
    client_drop_message(client, message);
}

bool prepared_await_names(WireClient *client)
{
    return await_earlier_batch(client->session, NO_STATEMENT);
}

void prepared_set_placeholders(WireClient *client, const GQueue *names)
{
    ServerSession *session = client->session;
    bool was_synced = !session->needs_sync;

    if (names->length == 0 && g_hash_table_size(session->placeholders) == 0)
        return;
    close_evicted(session);
    for (const GList *link = names->head; link; link = link->next) {
        const char *name = link->data;
        if (!*name || !client_statements_find(&client->statements, name) ||
            !g_hash_table_add(session->placeholders, g_strdup(name)))
            continue;
        server_session_close(session, name, REPLY_IF_ERROR);
        WIRE_WRITE(session->socket.output, MESSAGE_PARSE, wire_string(name), wire_string(""),
                   WIRE_INT16(0));
        server_session_expect(session, MESSAGE_PARSE, REPLY_IF_ERROR);
    }
    if (was_synced && session->needs_sync)
        server_session_sync(session, REPLY_IF_ERROR);
}

void prepared_note_parsed(const PendingReply *pending)
{
    /* One that has a name stays so until it is in the cache. */
    if (pending->statement && !*pending->statement->name)
        pending->statement->is_unconfirmed = false;
}

void prepared_note_described(WireClient *client, const PendingReply *pending, Span columns)
{
    ServerSession *session = client->session;
    ClientStatement *statement = pending->statement;
    bool is_own = pending->audience != REPLY_FOR_CLIENT;

    if (!statement || !session->parameter_types || (*statement->signature.text && !is_own))
        return;

    TextHash signature = signature_of(span_of_bytes(session->parameter_types), columns);
    if (!*statement->signature.text) {
        statement->signature = signature;
        g_bytes_unref(statement->types);
        statement->types = g_bytes_ref(session->parameter_types);
    }
    statement->is_unconfirmed = false;
    statement->is_outdated = !g_str_equal(statement->signature.text, signature.text);
    if (pending->serial)
        statement_cache_add(
            session->plans, pending->key.text,
            g_memdup2(&(CachedPlan){ pending->serial, signature }, sizeof(CachedPlan)));
    else if (statement->is_outdated)
        session->unnamed_id = 0;
}

static void note_deallocated(WireClient *client, PendingReply *pending)
{
    g_autofree char *name = g_queue_pop_head(&pending->deallocated);

    /* If the name was not one of the client's, it may have been one of the relay's. */
    if (name && g_hash_table_remove(client->session->placeholders, name))
        client_statements_remove(&client->statements,
                                 client_statements_find(&client->statements, name));
    else
        statement_cache_clear(client->session->plans);
}

void prepared_note_command(WireClient *client, PendingReply *pending, const char *tag)
{
    if (g_str_equal(tag, "DEALLOCATE")) {
        note_deallocated(client, pending);
    } else if (g_str_equal(tag, "DEALLOCATE ALL") || g_str_equal(tag, "DISCARD ALL")) {
        client_statements_remove_named(&client->statements);
        g_hash_table_remove_all(client->session->placeholders);
        statement_cache_clear(client->session->plans);
    }
}

void prepared_undo(WireClient *client, const PendingReply *pending)
{
    ServerSession *session = client->session;
    ClientStatement *statement = pending->statement;

    if (pending->serial)
        g_array_append_val(session->evicted, pending->serial);
    if (!statement)
        return;
    if (pending->type == MESSAGE_CLOSE && *statement->name)
        client_statements_add(&client->statements, statement);
    if (pending->type == MESSAGE_PARSE && pending->audience == REPLY_FOR_CLIENT)
        client_statements_remove(&client->statements, statement);
    if (pending->type == MESSAGE_PARSE && !*statement->name)
        session->unnamed_id = 0;
    if (pending->type == MESSAGE_PARSE || pending->serial)
        statement->is_unconfirmed = false;
}
