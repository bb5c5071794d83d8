#include "src/pgwire/startup.h"

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/sql_lexer.h"
#include "src/pgwire/cancel.h"

enum {
    PROTOCOL_3 = 3 << 16,
    CANCEL_REQUEST = 1234 << 16 | 5678,
    TLS_REQUEST = 1234 << 16 | 5679,
    GSS_REQUEST = 1234 << 16 | 5680,

    PACKET_HEADER_SIZE = 8,
    LARGEST_PACKET = 10000, /* the server's limit */

    AUTHENTICATION_OK = 0,
    AUTHENTICATION_SASL = 10,
    AUTHENTICATION_SASL_CONTINUE = 11,
    AUTHENTICATION_SASL_FINAL = 12,
};

#define PROTOCOL_OPTION_PREFIX "_pq_."

static void send_authentication(WireClient *client, uint32_t step, Span data)
{
    WIRE_WRITE(client->socket.output, MESSAGE_AUTHENTICATION, WIRE_INT32(step), data);
}

static void finish_login(WireClient *client)
{
    send_authentication(client, AUTHENTICATION_OK, WIRE_NOTHING);
    g_clear_pointer(&client->scram, scram_free);
    g_clear_pointer(&client->deadline, event_free);
    client->settings = g_bytes_ref(client->startup_settings);
    client->state = CLIENT_IDLE;
}

static const char *find_token(const Config *config, const char *user)
{
    const GPtrArray *clients = config_clients(config);

    for (guint i = 0; i < clients->len; i++) {
        const ClientConfig *client = clients->pdata[i];
        if (g_str_equal(client->name, user))
            return client->token;
    }
    return NULL;
}

/* Admission then finds the client, by its token or by its uid, before each transaction. */
static void start_login(WireClient *client)
{
    static const char PLAIN[] = SCRAM_MECHANISM "\0";
    static const char BOUND[] = SCRAM_BOUND_MECHANISM "\0" SCRAM_MECHANISM "\0";
    WireServer *server = client->server;

    client->token = g_strdup(find_token(server->service->config, client->user));
    if (!client->token && client->peer.transport == TRANSPORT_UNIX) {
        finish_login(client);
        return;
    }
    client->scram =
        scram_new(server->scram_keys, client->user, client->token, client->socket.socket.tls);
    send_authentication(client, AUTHENTICATION_SASL,
                        scram_offers_binding(client->scram) ? (Span){ BOUND, sizeof BOUND }
                                                            : (Span){ PLAIN, sizeof PLAIN });
    client->state = CLIENT_SCRAM_FIRST;
}

static void take_password(WireClient *client, Span body)
{
    bool is_first = client->state == CLIENT_SCRAM_FIRST;
    BodyReader reader = { body };
    const char *mechanism = is_first ? wire_read_string(&reader) : NULL;
    g_autofree char *answer =
        is_first ? scram_answer_first(client->scram, mechanism,
                                      wire_read_bytes(&reader, wire_read_number(&reader, 4)))
                 : scram_answer_final(client->scram, body);

    if (!answer) {
        Fault *fault =
            WIRE_ERROR(SQLSTATE_INVALID_PASSWORD, FAULT_UNAUTHORIZED,
                       "password authentication failed for user %s", QUOTED(client->user));
        fault_hint(&fault,
                   "give the name of a [client] as the user, and its token as the password");
        client_fail(client, fault);
    } else if (is_first) {
        send_authentication(client, AUTHENTICATION_SASL_CONTINUE, span_of(answer));
        client->state = CLIENT_SCRAM_FINAL;
    } else {
        send_authentication(client, AUTHENTICATION_SASL_FINAL, span_of(answer));
        finish_login(client);
    }
}

static void add_setting(WireClient *client, const char *name, const char *value)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    settings_set(&client->startup_settings, lower, value);
}

static Fault *add_options(WireClient *client, const char *options)
{
    while (*options) {
        g_autofree char *name = NULL;
        g_autofree char *value = NULL;
        if (!postgres_read_option(&options, &name, &value)) {
            Fault *fault =
                fault_new(FAULT_BAD_REQUEST, "%s in the options is not a setting", QUOTED(options));
            fault_hint(&fault, "write each as -c name=value");
            return fault;
        }
        add_setting(client, name, value);
    }
    return NULL;
}

static Fault *read_parameters(WireClient *client, GBytes *parameters)
{
    const char *options = settings_get(parameters, "options");
    const char *replication = settings_get(parameters, "replication");
    const char *database = settings_get(parameters, "database");

    client->user = g_strdup(settings_get(parameters, "user"));
    client->database = g_strdup(database && *database ? database : client->user);
    if (!client->user)
        return fault_new(FAULT_UNAUTHORIZED, "the startup packet names no user");
    if (replication && !word_is_among(span_of(replication), "false off no 0"))
        return fault_new(FAULT_BAD_REQUEST, "a replication connection cannot be pooled");

    Fault *fault = add_options(client, options ? options : "");
    for (SettingCursor each = settings_start(parameters); settings_next(&each);) {
        if (!word_is_among(span_of(each.name), "user database options replication") &&
            !g_str_has_prefix(each.name, PROTOCOL_OPTION_PREFIX))
            add_setting(client, each.name, each.value);
    }
    return fault;
}

/* A newer client is told to speak 3.0, without its extensions. */
static void negotiate_version(WireClient *client, uint32_t version, GBytes *parameters)
{
    g_autoptr(GString) unknown = g_string_new(NULL);
    uint32_t count = 0;

    for (SettingCursor each = settings_start(parameters); settings_next(&each);) {
        if (!g_str_has_prefix(each.name, PROTOCOL_OPTION_PREFIX))
            continue;
        g_string_append_c(g_string_append(unknown, each.name), '\0');
        count++;
    }
    if (version != PROTOCOL_3 || count > 0)
        WIRE_WRITE(client->socket.output, MESSAGE_NEGOTIATE_VERSION, WIRE_INT32(PROTOCOL_3),
                   WIRE_INT32(count), { unknown->str, unknown->len });
}

static Fault *check_room_and_transport(const WireClient *client)
{
    const Service *service = client->server->service;
    Fault *fault = NULL;

    if (service->phase != PHASE_SERVING)
        return wire_error_with_sqlstate(SQLSTATE_CANNOT_CONNECT_NOW, service_stopping_fault());
    if (!admission_check_room(service, &client->peer, &fault))
        return wire_error_with_sqlstate(SQLSTATE_TOO_MANY_CONNECTIONS, fault);
    if (access_allows_transport(config_server(service->config), client->peer.transport))
        return NULL;
    fault_set(&fault, FAULT_UNAUTHORIZED, "this port is off loopback, so it needs TLS");
    fault_hint(&fault, "connect with sslmode=require, and set tls_certificate and tls_key in "
                       "[server]; or set allow_plaintext = true if the network is private");
    return fault;
}

static void take_startup(WireClient *client, uint32_t version, Span body)
{
    g_autoptr(GBytes) parameters = g_bytes_new(body.data, body.size);
    Fault *fault = NULL;

    if (version >> 16 != PROTOCOL_3 >> 16)
        fault = fault_new(FAULT_BAD_REQUEST, "version %u of the protocol is not supported",
                          version >> 16);
    if (!fault)
        fault = read_parameters(client, parameters);
    if (!fault)
        fault = check_room_and_transport(client);
    if (fault) {
        client_fail(client, fault);
        return;
    }
    negotiate_version(client, version, parameters);
    start_login(client);
}

static void answer_encryption_request(WireClient *client, bool wants_tls)
{
    WireSocket *socket = &client->socket;
    SSL_CTX *tls = client->server->service->tls;
    bool agrees = wants_tls && tls && client->peer.transport != TRANSPORT_UNIX;

    /* What has come in clear would pass for a part of the encrypted stream. */
    if (socket->socket.tls || evbuffer_get_length(socket->input) > PACKET_HEADER_SIZE) {
        client_fail(client, wire_error_malformed("request for encryption"));
        return;
    }
    evbuffer_add(socket->output, agrees ? "S" : "N", 1);
    wire_socket_send(socket);
    if (wire_socket_has_unsent(socket) ||
        (agrees && !client_socket_start_tls(&socket->socket, tls)))
        client_close(client);
    else if (agrees)
        client->peer.transport = TRANSPORT_TLS;
}

/* Unlike all later messages, a packet has no type before its length. */
static bool take_packet(WireClient *client)
{
    struct evbuffer *input = client->socket.input;
    const char *start = (char *)evbuffer_pullup(input, PACKET_HEADER_SIZE);
    if (!start)
        return false;

    BodyReader reader = { { start, PACKET_HEADER_SIZE } };
    size_t size = wire_read_number(&reader, 4);
    uint32_t code = wire_read_number(&reader, 4);
    if (size < PACKET_HEADER_SIZE || size > LARGEST_PACKET) {
        client_fail(client, wire_error_malformed("length of startup packet"));
        return true;
    }
    if (!(start = (char *)evbuffer_pullup(input, (ssize_t)size)))
        return false;

    Span body = { start + PACKET_HEADER_SIZE, size - PACKET_HEADER_SIZE };
    if (code == TLS_REQUEST || code == GSS_REQUEST)
        answer_encryption_request(client, code == TLS_REQUEST);
    else if (code == CANCEL_REQUEST)
        cancel_take_request(client, body);
    else
        take_startup(client, code, body);
    evbuffer_drain(input, size);
    return true;
}

bool startup_take_message(WireClient *client)
{
    WireMessage message;

    if (client->state == CLIENT_STARTING)
        return take_packet(client);

    WireStatus status = wire_peek_header(client->socket.input, &message);
    if (status == WIRE_INCOMPLETE)
        return false;
    if (status == WIRE_MALFORMED || message.type != MESSAGE_PASSWORD ||
        message.size > LARGEST_PACKET) {
        client_fail(client, wire_error_malformed("answer to the request for a password"));
        return true;
    }
    if (!wire_peek_body(client->socket.input, &message, LARGEST_PACKET))
        return false;
    take_password(client, message.body);
    client_drop_message(client, &message);
    return true;
}
