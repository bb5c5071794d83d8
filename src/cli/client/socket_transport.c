#include "src/cli/client/socket_transport.h"

#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/un.h>
#include <unistd.h>

#include "src/pipeline/transport.h"

enum {
    HTTP_OK = 200,
    HTTP_URI_TOO_LONG = 414,
    HTTP_HEADERS_TOO_LARGE = 431,
};

typedef struct {
    const char *path;
    char *token;
    Server *embedded;
} DaemonSocket;

typedef struct {
    Attempt *attempt;
    CURL *curl;
    int connection;
    int placeholder; /* curl's to close */
} Transfer;

static const struct {
    const char *method, *path;
} routes[] = {
    [OPERATION_RECORDS] = { "POST", "/v1/records" },
    [OPERATION_SQL] = { "POST", "/v1/sql" },
    [OPERATION_CREATE_TABLE] = { "POST", "/v1/create_table" },
    [OPERATION_SEQUENCES] = { "POST", "/v1/sequences" },
    [OPERATION_QUERY] = { "POST", "/v1/query" },
    [OPERATION_DEFAULTS] = { "GET", "/v1/defaults" },
    [OPERATION_TABLES] = { "GET", "/v1/tables" },
    [OPERATION_TABLE] = { "GET", "/v1/tables/*" },
    [OPERATION_LEDGER] = { "GET", "/v1/ledger" },
    [OPERATION_LEDGER_ENTRIES] = { "POST", "/v1/ledger/entries" },
    [OPERATION_BEGIN] = { "POST", "/v1/transactions" },
    [OPERATION_COMMIT] = { "POST", "/v1/transactions/*/commit" },
    [OPERATION_ROLLBACK] = { "POST", "/v1/transactions/*/rollback" },
    [OPERATION_PROGRESS] = { "GET", "/v1/requests/*" },
    [OPERATION_POOLS] = { "GET", "/v1/pools" },
    [OPERATION_PAUSE] = { "POST", "/v1/pools/*/pause" },
    [OPERATION_RESUME] = { "POST", "/v1/pools/*/resume" },
    [OPERATION_RECONNECT] = { "POST", "/v1/pools/*/reconnect" },
    [OPERATION_POOL] = { "GET", "/v1/pools/*" },
    [OPERATION_RELOAD] = { "POST", "/v1/reload" },
};

/*
 * libcurl 7.88 ignores CURL_SOCKOPT_ALREADY_CONNECTED. So it gets a socket to connect to itself,
 * under a name that the kernel picks, and the real connection takes that one's place.
 */
static curl_socket_t open_placeholder(void *context, G_GNUC_UNUSED curlsocktype purpose,
                                      struct curl_sockaddr *address)
{
    Transfer *transfer = context;
    int placeholder = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (bind(placeholder, &address->addr, sizeof(sa_family_t)) == 0)
        getsockname(placeholder, &address->addr, &address->addrlen);
    transfer->placeholder = placeholder;
    return placeholder;
}

static int replace_placeholder(void *context, G_GNUC_UNUSED char *remote_address,
                               G_GNUC_UNUSED char *local_address, G_GNUC_UNUSED int remote_port,
                               G_GNUC_UNUSED int local_port)
{
    const Transfer *transfer = context;
    bool replaced = g_unix_set_fd_nonblocking(transfer->connection, true, NULL) &&
                    dup3(transfer->connection, transfer->placeholder, O_CLOEXEC) >= 0;
    return replaced ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static size_t send_body(char *buffer, size_t size, size_t count, void *attempt)
{
    ssize_t got = attempt_read_body(attempt, buffer, size * count);
    return got < 0 ? CURL_READFUNC_ABORT : (size_t)got;
}

static long status_of(const Transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive_body(char *data, size_t size, size_t count, void *context)
{
    const Transfer *transfer = context;
    Span bytes = { data, size * count };
    transfer->attempt->succeeded = status_of(transfer) == HTTP_OK;
    return attempt_receive(transfer->attempt, bytes) ? bytes.size : CURL_WRITEFUNC_ERROR;
}

static char *make_url(const SessionRequest *request)
{
    GString *url = g_string_new("http://localhost");
    g_string_append(url, routes[request->operation].path);
    if (request->subject) {
        g_autofree char *escaped = g_uri_escape_string(request->subject, NULL, false);
        g_string_replace(url, "*", escaped, 1);
    }
    GTreeNode *first = g_tree_node_first(request->options);
    for (GTreeNode *option = first; option; option = g_tree_node_next(option)) {
        const char *name = g_tree_node_key(option);
        g_string_append_printf(url, "%c%s=", option == first ? '?' : '&', name);
        g_string_append_uri_escaped(url, g_tree_node_value(option), NULL, false);
    }
    return g_string_free(url, false);
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *start,
                                     const char *value)
{
    g_autofree char *line = g_strconcat(start, value, NULL);
    return value ? curl_slist_append(headers, line) : headers;
}

static struct curl_slist *make_headers(const SessionRequest *request, const char *token)
{
    /* An empty value takes away curl's own, which is that of a form. */
    struct curl_slist *headers = add_header(NULL, "Content-Type:", "");
    headers = add_header(headers, "Content-Encoding: ", request->gzip ? "gzip" : NULL);
    headers = add_header(headers, "Idempotency-Key: ", request->idempotency_key);
    headers = add_header(headers, "X-Request-Id: ", request->id);
    return add_header(headers, "Authorization: Bearer ", token);
}

static void set_up(Transfer *transfer, struct curl_slist *headers)
{
    const SessionRequest *request = transfer->attempt->request;
    CURL *curl = transfer->curl;
    g_autofree char *url = make_url(request);

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* The name is never used. With one, curl looks up neither a host nor a proxy. */
    curl_easy_setopt(curl, CURLOPT_ABSTRACT_UNIX_SOCKET, "placeholder");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_placeholder);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, replace_placeholder);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)TRANSPORT_BUFFER_SIZE);
    if (g_str_equal(routes[request->operation].method, "POST")) {
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, send_body);
        curl_easy_setopt(curl, CURLOPT_READDATA, transfer->attempt);
        curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)TRANSPORT_BUFFER_SIZE);
    }
}

static CURLcode perform(Transfer *transfer)
{
    const SessionRequest *request = transfer->attempt->request;
    CURLM *multi = curl_multi_init();
    curl_multi_add_handle(multi, transfer->curl);

    int running;
    while (curl_multi_perform(multi, &running) == CURLM_OK && running) {
        if (!session_request_tick(request, transfer->attempt->sent))
            break;
        curl_multi_poll(multi, NULL, 0, TICK_MILLISECONDS, NULL);
    }
    int unread;
    const CURLMsg *done = curl_multi_info_read(multi, &unread);
    CURLcode result = done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;

    curl_multi_remove_handle(multi, transfer->curl);
    curl_multi_cleanup(multi);
    return result;
}

static AttemptEnd how_it_ended(const Transfer *transfer, CURLcode result)
{
    long status = status_of(transfer);
    if (status == HTTP_URI_TOO_LONG || status == HTTP_HEADERS_TOO_LARGE) {
        /* These come from the daemon's HTTP library, and not as JSON. */
        fault_set(&transfer->attempt->fault, FAULT_TOO_LARGE,
                  "the flags, with any template, are too long to send");
        return ATTEMPT_NOT_STARTED;
    }
    transfer->attempt->succeeded = status == HTTP_OK;
    if (result == CURLE_OK)
        return ATTEMPT_REPLIED;
    return result == CURLE_ABORTED_BY_CALLBACK ? ATTEMPT_GIVEN_UP : ATTEMPT_BROKEN;
}

static int fail_to_connect(const DaemonSocket *daemon, Attempt *attempt, int error)
{
    Fault **fault = &attempt->fault;
    const char *database = option_values_get(attempt->request->options, "database.name");
    bool may_come = error == ENOENT || error == ECONNREFUSED || error == EAGAIN;
    fault_set(fault, may_come ? FAULT_UNAVAILABLE : FAULT_BAD_REQUEST,
              "cannot reach a daemon at %s: %s", daemon->path, g_strerror(error));
    if (database && g_file_test(database, G_FILE_TEST_IS_REGULAR))
        fault_hint(fault, "a SQLite file is named by a URL, such as sqlite:%s", database);
    else if (error == EACCES)
        fault_hint(fault, "the daemon's socket_mode and socket_group say who may connect");
    else if (may_come)
        fault_hint(fault, "start one with penstock serve, or say where it is with --socket%s",
                   database ? "; a database's URL needs no daemon" : "");
    return -1;
}

static int connect_to_daemon(const DaemonSocket *daemon, Attempt *attempt)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (g_strlcpy(address.sun_path, daemon->path, sizeof address.sun_path) >=
        sizeof address.sun_path)
        return fail_to_connect(daemon, attempt, ENAMETOOLONG);

    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection >= 0 && connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        return connection;
    int error = errno;
    if (connection >= 0)
        close(connection);
    return fail_to_connect(daemon, attempt, error);
}

static AttemptEnd run_over_socket(void *state, Attempt *attempt)
{
    const DaemonSocket *daemon = state;
    int connection = daemon->embedded ? server_connect(daemon->embedded, &attempt->fault)
                                      : connect_to_daemon(daemon, attempt);
    if (connection < 0)
        return ATTEMPT_NOT_STARTED;
    /* A handle of its own: on a reused connection that dies, curl would send the request again. */
    Transfer transfer = { attempt, curl_easy_init(), connection };
    struct curl_slist *headers = make_headers(attempt->request, daemon->token);
    set_up(&transfer, headers);
    AttemptEnd end = how_it_ended(&transfer, perform(&transfer));

    curl_easy_cleanup(transfer.curl);
    curl_slist_free_all(headers);
    close(connection);
    return end;
}

static void free_daemon_socket(void *state)
{
    DaemonSocket *daemon = state;
    server_stop(daemon->embedded);
    g_free(daemon->token);
    g_free(daemon);
}

Session *session_open_socket(Server *embedded, const char *path, const char *token,
                             const char *database, const Observer *observer)
{
    static const SessionTransport transport = { run_over_socket, free_daemon_socket };
    DaemonSocket *daemon = g_new(DaemonSocket, 1);
    *daemon = (DaemonSocket){ path, g_strdup(token), embedded };
    return session_new(&transport, daemon, database, observer);
}
