#include "src/cli/client/client.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "pool/driver/connection.h"
#include "src/cli/client/transfer.h"
#include "src/cli/input_file.h"
#include "src/config/config.h"
#include "src/http/daemon.h"

#define FIRST_PAUSE (100 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE (3 * G_TIME_SPAN_SECOND)

struct Client {
    char *database;
    Server *embedded; /* or NULL, and then: */
    const char *socket;
    char *token;
};

const Option client_flags[] = {
    { "socket", OPTION_TEXT,
      .help = "the daemon's socket (default: $PENSTOCK_SOCKET, or " DEFAULT_SOCKET ")",
      .placeholder = "PATH" },
    { "token_file", OPTION_TEXT, .help = "holds the token by which the daemon knows this client",
      .placeholder = "FILE" },
    { "json", OPTION_BOOLEAN, .help = "print the reply as JSON" },
    { NULL },
};

/* Messages name the pool, so it is called after its database. */
static char *name_pool(const Url *url)
{
    g_autofree char *base = g_path_get_basename(url->database ? url->database : "");
    g_strcanon(base, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
    bool is_valid = g_ascii_isalnum(base[0]) && strlen(base) <= LONGEST_DATABASE_NAME;
    return g_strdup(is_valid ? base : "database");
}

static bool embed_server(Client *client, const char *text, Fault **fault)
{
    g_autoptr(Url) url = url_parse(text, fault);
    if (!url)
        return false;
    client->database = name_pool(url);
    g_autofree char *pool = g_strconcat(client->database, "=", text, NULL);
    client->embedded = server_embed((const char *[]){ pool, NULL }, fault);
    return client->embedded;
}

static bool check_file_exists(const char *database, Fault **fault)
{
    g_autoptr(Url) url = url_parse(database, NULL);
    if (!url || !url_is_file(url))
        return true;
    Login login = { .url = database, .connect_timeout = NO_LIMIT, .must_exist = true };
    g_autoptr(Fault) cause = NULL;
    g_autoptr(Connection) connection = connection_open(&login, &cause);
    return connection || cause->code != FAULT_UNKNOWN_DATABASE ||
           fault_pass(fault, g_steal_pointer(&cause));
}

static bool read_token(Client *client, const char *path, Fault **fault)
{
    if (!(client->token = read_text_file(path, fault)))
        return false;
    if (strpbrk(g_strstrip(client->token), "\r\n"))
        return fault_set(fault, FAULT_BAD_REQUEST, "%s holds more than one line", path);
    return true;
}

Client *client_new(const Arguments *arguments, const char *database, Fault **fault)
{
    g_autoptr(Client) client = g_new0(Client, 1);
    if (database && strchr(database, ':'))
        return embed_server(client, database, fault) ? g_steal_pointer(&client) : NULL;

    const char *socket = arguments_value(arguments, "socket");
    const char *token_file = arguments_value(arguments, "token_file");
    client->database = g_strdup(database);
    client->socket = socket ? socket : g_getenv("PENSTOCK_SOCKET");
    if (!client->socket || !*client->socket)
        client->socket = DEFAULT_SOCKET;
    if (token_file && !read_token(client, token_file, fault))
        return NULL;
    return g_steal_pointer(&client);
}

Client *client_new_for_reading(const Arguments *arguments, const char *database, Fault **fault)
{
    return check_file_exists(database, fault) ? client_new(arguments, database, fault) : NULL;
}

void client_free(Client *client)
{
    g_clear_pointer(&client->embedded, server_stop);
    g_free(client->database);
    g_free(client->token);
    g_free(client);
}

SessionRequest *client_request(const Client *client, const char *method, const char *format,
                               const char *name)
{
    SessionRequest *request = session_request_new(method, format, name);
    session_request_set(request, "database.name", client->database);
    return request;
}

static int fail_to_connect(const Client *client, int error, Fault **fault)
{
    bool may_come = error == ENOENT || error == ECONNREFUSED || error == EAGAIN;
    fault_set(fault, may_come ? FAULT_UNAVAILABLE : FAULT_BAD_REQUEST,
              "cannot reach a daemon at %s: %s", client->socket, g_strerror(error));
    if (client->database && g_file_test(client->database, G_FILE_TEST_IS_REGULAR))
        fault_hint(fault, "a SQLite file is named by a URL, such as sqlite:%s", client->database);
    else if (error == EACCES)
        fault_hint(fault, "the daemon's socket_mode and socket_group say who may connect");
    else if (may_come)
        fault_hint(fault, "start one with penstock serve, or say where it is with --socket%s",
                   client->database ? "; a database's URL needs no daemon" : "");
    return -1;
}

static int connect_to_daemon(const Client *client, Fault **fault)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (g_strlcpy(address.sun_path, client->socket, sizeof address.sun_path) >=
        sizeof address.sun_path)
        return fail_to_connect(client, ENAMETOOLONG, fault);

    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection >= 0 && connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        return connection;
    int error = errno;
    if (connection >= 0)
        close(connection);
    return fail_to_connect(client, error, fault);
}

static Reply *attempt(const Client *client, const SessionRequest *request, RowsSeen *rows)
{
    g_autoptr(Fault) fault = NULL;
    int connection = client->embedded ? server_connect(client->embedded, &fault)
                                      : connect_to_daemon(client, &fault);
    if (connection >= 0)
        return transfer_run(connection, request, client->token, rows);
    bool may_pass = fault_blame(fault) == BLAME_CIRCUMSTANCE;
    return reply_from_outcome(may_pass ? OUTCOME_RETRY : OUTCOME_FAILURE, fault);
}

/* An error after the first rows cannot be in the reply, but the server keeps it for a while. */
static Reply *explain_cut(const Client *client, const char *id, Reply *taken)
{
    RowsSeen none;
    g_autoptr(SessionRequest) question = session_request_new("GET", "/v1/requests/%s", id);
    g_autoptr(Reply) answer = attempt(client, question, &none);
    const JsonNode *error = json_find(reply_json(answer), "cut_short");
    if (!error)
        return taken;

    g_autoptr(Fault) cause = fault_from_json(error);
    fault_prefix(&cause, "the rows were cut short: ");
    reply_free(taken);
    return reply_from_outcome(OUTCOME_FAILURE, cause);
}

/* Says false if the request was given up meanwhile. */
static bool pause_for(const SessionRequest *request, GTimeSpan pause)
{
    for (; pause > 0; pause -= FIRST_PAUSE) {
        if (request->tick && !request->tick(request->context, 0))
            return false;
        g_usleep((gulong)MIN(pause, FIRST_PAUSE));
    }
    return true;
}

static void say_why_once(const Reply *reply, char **last_cause)
{
    const char *cause = json_find_text(json_find(reply_json(reply), "error"), "message");
    if (g_strcmp0(cause, *last_cause) != 0)
        say("%s; trying again", cause);
    g_free(*last_cause);
    *last_cause = g_strdup(cause);
}

Reply *client_send(const Client *client, const SessionRequest *request)
{
    g_autofree char *last_cause = NULL;
    gint64 first_failure = 0;

    for (GTimeSpan pause = FIRST_PAUSE;; pause = MIN(2 * pause, LONGEST_PAUSE)) {
        RowsSeen rows = ROWS_NONE;
        Reply *reply = attempt(client, request, &rows);
        if (rows == ROWS_CUT_SHORT)
            return explain_cut(client, request->id, reply);
        gint64 now = g_get_monotonic_time();
        first_failure = first_failure ? first_failure : now;
        GTimeSpan left =
            request->retry_for == NO_LIMIT ? G_MAXINT64 : first_failure + request->retry_for - now;
        if (reply_outcome(reply) != OUTCOME_RETRY || rows != ROWS_NONE || left <= 0)
            return reply;

        say_why_once(reply, &last_cause);
        /* Jitter, so that the clients of a daemon that restarts do not all return at once. */
        GTimeSpan jittered = g_random_int_range((gint32)pause / 2, (gint32)pause);
        if (!pause_for(request, MIN(left, jittered)))
            return reply;
        reply_free(reply);
    }
}
