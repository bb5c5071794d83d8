#include "src/cli/client/socket_transport.h"

#include <curl/curl.h>
#include <errno.h>
#include <sys/un.h>

#include "src/http/route.h"
#include "src/pipeline/transport.h"

enum {
    HTTP_OK = 200,
    HTTP_URI_TOO_LONG = 414,
    HTTP_HEADERS_TOO_LARGE = 431,
};

typedef struct {
    const char *path;
    char *token;
} DaemonSocket;

typedef struct {
    Attempt *attempt;
    CURL *curl;
} Transfer;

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
    g_string_append(url, route_of(request->operation)->path);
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
    struct curl_slist *headers =
        add_header(NULL, "Content-Type:", request->statement_is_json ? STATEMENT_CONTENT_TYPE : "");
    headers = add_header(
        headers, "Content-Encoding: ", compression_name(session_request_size(request).compression));
    headers = add_header(headers, "Idempotency-Key: ", request->idempotency_key);
    headers = add_header(headers, "X-Request-Id: ", request->id);
    return add_header(headers, "Authorization: Bearer ", token);
}

static void set_up(Transfer *transfer, const char *path, struct curl_slist *headers)
{
    const SessionRequest *request = transfer->attempt->request;
    CURL *curl = transfer->curl;
    g_autofree char *url = make_url(request);

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, path);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)TRANSPORT_BUFFER_SIZE);
    if (g_str_equal(route_of(request->operation)->method, "POST")) {
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                         (curl_off_t)session_request_size(request).bytes);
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
        /* The daemon's own message speaks of URLs and headers, which the user never saw. */
        fault_set(&transfer->attempt->fault, FAULT_TOO_LARGE,
                  "the flags, with any template, are too long to send");
        return ATTEMPT_NOT_STARTED;
    }
    transfer->attempt->succeeded = status == HTTP_OK;
    if (result == CURLE_OK)
        return ATTEMPT_REPLIED;
    return result == CURLE_ABORTED_BY_CALLBACK ? ATTEMPT_GIVEN_UP : ATTEMPT_BROKEN;
}

static void fail_to_connect(const DaemonSocket *daemon, Attempt *attempt, int error)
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
}

/* Returns 0, or the errno with which connecting failed. */
static int transfer_once(const DaemonSocket *daemon, Attempt *attempt, AttemptEnd *end)
{
    if (strlen(daemon->path) >= sizeof((struct sockaddr_un){ 0 }).sun_path)
        return ENAMETOOLONG;

    /* A handle of its own: on a reused connection that dies, curl would send the request again. */
    Transfer transfer = { attempt, curl_easy_init() };
    struct curl_slist *headers = make_headers(attempt->request, daemon->token);
    set_up(&transfer, daemon->path, headers);
    CURLcode result = perform(&transfer);
    *end = how_it_ended(&transfer, result);
    long error = 0;
    curl_easy_getinfo(transfer.curl, CURLINFO_OS_ERRNO, &error);
    curl_easy_cleanup(transfer.curl);
    curl_slist_free_all(headers);

    if (result != CURLE_COULDNT_CONNECT)
        return 0;
    return error ? (int)error : EAGAIN; /* libcurl 7.88 gives no errno for a full backlog */
}

static AttemptEnd run_over_socket(void *daemon, Attempt *attempt)
{
    AttemptEnd end;
    int error;
    /* libcurl connects without blocking, so a busy daemon is waited for here. */
    while ((error = transfer_once(daemon, attempt, &end)) == EAGAIN) {
        if (!session_request_tick(attempt->request, 0))
            break;
        g_usleep(TICK_MILLISECONDS * G_TIME_SPAN_MILLISECOND);
    }
    if (error == 0)
        return end;
    fail_to_connect(daemon, attempt, error);
    return ATTEMPT_NOT_STARTED;
}

static void free_daemon_socket(void *state)
{
    DaemonSocket *daemon = state;
    g_free(daemon->token);
    g_free(daemon);
}

Session *session_open_socket(const char *path, const char *token, const char *database,
                             const Observer *observer)
{
    static const SessionTransport transport = { run_over_socket, free_daemon_socket };
    DaemonSocket *daemon = g_new(DaemonSocket, 1);
    *daemon = (DaemonSocket){ path, g_strdup(token) };
    return session_new(&transport, daemon, database, observer);
}
