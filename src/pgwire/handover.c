#include "src/pgwire/handover.h"

#include "src/pgwire/client.h"
#include "src/pgwire/relay.h"

/*
 * A saved session is a dictionary, and a daemon ignores the keys that it does not know. The version
 * must rise if a key changes its type or its meaning, as "signature" would with signature_of. Every
 * version keeps the keys "version", "state" and "output", so that any daemon can dismiss a client.
 */
enum {
    SESSION_VERSION = 1,
    LARGEST_SESSION = 1 << 30, /* one system call sends it */
};

/* The states in which a client can be saved. */
static const char *const STATE_NAMES[] = {
    [CLIENT_STARTING] = "starting",
    [CLIENT_SCRAM_FIRST] = "scram_first",
    [CLIENT_SCRAM_FINAL] = "scram_final",
    [CLIENT_IDLE] = "idle",
};

/* These four leave out what is NULL. No text is known to be UTF-8. */

static void put_text(GVariantDict *saved, const char *key, const char *text)
{
    if (text)
        g_variant_dict_insert(saved, key, "^ay", text);
}

static void put_bytes(GVariantDict *saved, const char *key, GBytes *bytes)
{
    if (bytes)
        g_variant_dict_insert_value(
            saved, key, g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, true));
}

static const char *get_text(GVariant *saved, const char *key, const char *otherwise)
{
    g_variant_lookup(saved, key, "^&ay", &otherwise);
    return otherwise;
}

/* Copies them, since a part would keep the whole saved session in memory. */
static void get_bytes(GVariant *saved, const char *key, GBytes **bytes)
{
    g_autoptr(GVariant) value = g_variant_lookup_value(saved, key, G_VARIANT_TYPE_BYTESTRING);

    if (!value)
        return;
    g_bytes_unref(*bytes);
    *bytes = g_bytes_new(g_variant_get_data(value), g_variant_get_size(value));
}

static bool get_flag(GVariant *saved, const char *key)
{
    gboolean flag = false;

    g_variant_lookup(saved, key, "b", &flag);
    return flag;
}

static uint32_t get_number(GVariant *saved, const char *key)
{
    uint32_t number = 0;

    g_variant_lookup(saved, key, "u", &number);
    return number;
}

static void put_buffer(GVariantDict *saved, const char *key, struct evbuffer *buffer)
{
    g_autoptr(GBytes) bytes = g_bytes_new(evbuffer_pullup(buffer, -1), evbuffer_get_length(buffer));

    put_bytes(saved, key, bytes);
}

static void get_buffer(GVariant *saved, const char *key, struct evbuffer *buffer)
{
    g_autoptr(GVariant) value = g_variant_lookup_value(saved, key, G_VARIANT_TYPE_BYTESTRING);

    if (value && g_variant_get_size(value) > 0)
        evbuffer_add(buffer, g_variant_get_data(value), g_variant_get_size(value));
}

static void save_statement(void *name, void *data, void *list)
{
    const ClientStatement *statement = data;
    GVariantDict saved = G_VARIANT_DICT_INIT(NULL);

    put_text(&saved, "name", name);
    put_text(&saved, "sql", statement->sql);
    put_bytes(&saved, "types", statement->types);
    put_text(&saved, "signature", statement->signature.text);
    g_variant_dict_insert(&saved, "is_outdated", "b", statement->is_outdated);
    g_variant_builder_add_value(list, g_variant_dict_end(&saved));
}

static void restore_statement(WireClient *client, GVariant *saved)
{
    g_autoptr(GBytes) types = g_bytes_new(NULL, 0);

    get_bytes(saved, "types", &types);
    ClientStatement *statement =
        client_statement_new(++client->server->last_id, get_text(saved, "name", ""),
                             get_text(saved, "sql", ""), span_of_bytes(types));
    g_strlcpy(statement->signature.text, get_text(saved, "signature", ""),
              sizeof statement->signature.text);
    statement->is_outdated = get_flag(saved, "is_outdated");
    client_statements_add(&client->statements, statement);
    client_statement_unref(statement);
}

static GVariant *save_statements(const ClientStatements *statements)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));

    if (statements->by_name)
        g_hash_table_foreach(statements->by_name, save_statement, &list);
    return g_variant_builder_end(&list);
}

static void restore_statements(WireClient *client, GVariant *saved)
{
    g_autoptr(GVariant) list =
        g_variant_lookup_value(saved, "statements", G_VARIANT_TYPE("aa{sv}"));

    for (gsize i = 0; list && i < g_variant_n_children(list); i++) {
        g_autoptr(GVariant) statement = g_variant_get_child_value(list, i);
        restore_statement(client, statement);
    }
}

static GBytes *save_session(const WireClient *client)
{
    GVariantDict saved = G_VARIANT_DICT_INIT(NULL);

    g_variant_dict_insert(&saved, "version", "u", SESSION_VERSION);
    put_text(&saved, "state", STATE_NAMES[client->state]);
    put_text(&saved, "user", client->user);
    put_text(&saved, "database", client->database);
    put_text(&saved, "token", client->token);
    if (client->state == CLIENT_SCRAM_FINAL)
        g_variant_dict_insert_value(&saved, "scram", scram_save(client->scram));
    g_variant_dict_insert(&saved, "process_id", "u", client->process_id);
    g_variant_dict_insert(&saved, "secret", "u", client->secret);

    put_bytes(&saved, "startup_settings", client->startup_settings);
    put_bytes(&saved, "settings", client->settings);
    put_bytes(&saved, "reported", client->reported);
    g_variant_dict_insert_value(&saved, "statements", save_statements(&client->statements));
    g_variant_dict_insert(&saved, "is_greeted", "b", client->is_greeted);
    g_variant_dict_insert(&saved, "is_skipping", "b", client->is_skipping);
    g_variant_dict_insert(&saved, "is_cancelled", "b", client->is_cancelled);

    put_buffer(&saved, "input", client->socket.input);
    put_buffer(&saved, "output", client->socket.output);
    g_variant_dict_insert(&saved, "input_to_drop", "u", (uint32_t)client->socket.rest_size);

    g_autoptr(GVariant) session = g_variant_ref_sink(g_variant_dict_end(&saved));
    return g_variant_get_data_as_bytes(session);
}

static void restore_session(WireClient *client, GVariant *saved)
{
    client->user = g_strdup(get_text(saved, "user", NULL));
    client->database = g_strdup(get_text(saved, "database", NULL));
    client->token = g_strdup(get_text(saved, "token", NULL));
    client_set_key(client, get_number(saved, "process_id"), get_number(saved, "secret"));

    get_bytes(saved, "startup_settings", &client->startup_settings);
    get_bytes(saved, "settings", &client->settings);
    get_bytes(saved, "reported", &client->reported);
    restore_statements(client, saved);
    client->is_greeted = get_flag(saved, "is_greeted");
    client->is_skipping = get_flag(saved, "is_skipping");
    client->is_cancelled = get_flag(saved, "is_cancelled");

    get_buffer(saved, "input", client->socket.input);
    get_buffer(saved, "output", client->socket.output);
    client->socket.rest_size = get_number(saved, "input_to_drop");
}

static bool was_in_state(GVariant *saved, ClientState state)
{
    return g_str_equal(get_text(saved, "state", ""), STATE_NAMES[state]);
}

static void restore_state(WireClient *client, GVariant *saved)
{
    g_autoptr(GVariant) scram = g_variant_lookup_value(saved, "scram", NULL);

    if (was_in_state(saved, CLIENT_IDLE)) {
        g_clear_pointer(&client->deadline, event_free);
        client->state = CLIENT_IDLE;
    } else if (was_in_state(saved, CLIENT_SCRAM_FIRST)) {
        client->scram = scram_new(client->server->scram_keys, client->user, client->token,
                                  client->socket.socket.tls);
        client->state = CLIENT_SCRAM_FIRST;
    } else if (scram && (client->scram = scram_restore(scram))) {
        client->state = CLIENT_SCRAM_FINAL;
    } else if (!was_in_state(saved, CLIENT_STARTING)) {
        client_fail(client, client_stopping_fault());
    }
}

static GVariant *open_session(const HeldClient *held)
{
    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE_VARDICT, held->state, false));
}

/* The caller closes the socket. */
static void dismiss(const HeldClient *held)
{
    g_autoptr(GVariant) saved = open_session(held);
    g_autoptr(Fault) fault = client_stopping_fault();
    WireSocket socket;

    if (was_in_state(saved, CLIENT_STARTING))
        return;
    wire_socket_init(&socket, held->socket, NULL);
    get_buffer(saved, "output", socket.output);
    wire_error_write(socket.output, fault, true);
    /* One attempt, since nothing waits for a client that does not read. */
    size_t size = evbuffer_get_length(socket.output);
    client_socket_write(&socket.socket, (Span){ (char *)evbuffer_pullup(socket.output, -1), size });
    client_socket_end_output(&socket.socket);
    wire_socket_clear(&socket);
}

void handover_dismiss_tls_clients(SocketSet *set)
{
    for (guint i = 0; i < set->postgres_clients->len; i++) {
        const HeldClient *held = &g_array_index(set->postgres_clients, HeldClient, i);
        if (held->socket.tls)
            dismiss(held);
    }
}

void handover_release_clients(WireServer *server, SocketSet *set)
{
    g_autoptr(GList) clients = g_hash_table_get_values(server->clients);

    for (const GList *link = clients; link; link = link->next) {
        WireClient *client = link->data;
        if (client->state >= G_N_ELEMENTS(STATE_NAMES))
            continue;
        g_autoptr(GBytes) session = save_session(client);
        if (g_bytes_get_size(session) > LARGEST_SESSION)
            continue;
        HeldClient held = { .transport = client->peer.transport, .state = g_bytes_ref(session) };
        held.socket = client_release(client);
        g_array_append_val(set->postgres_clients, held);
    }
}

static void resume_client(WireServer *server, HeldClient taken)
{
    g_autoptr(GVariant) saved = open_session(&taken);
    Peer peer = { .transport = taken.transport };

    if (get_number(saved, "version") == SESSION_VERSION &&
        peer_identify(&peer, taken.socket.descriptor)) {
        WireClient *client = client_new(server, taken.socket, &peer);
        wire_socket_watch(&client->socket, server->service->loop, relay_advance, client);
        restore_session(client, saved);
        restore_state(client, saved);
        wire_socket_wake(&client->socket);
    } else {
        dismiss(&taken);
        client_socket_close(&taken.socket);
    }
    g_bytes_unref(taken.state);
}

void handover_resume_clients(WireServer *server, SocketSet *set)
{
    gsize count;
    g_autofree HeldClient *clients = g_array_steal(set->postgres_clients, &count);

    for (gsize i = 0; i < count; i++)
        resume_client(server, clients[i]);
}
