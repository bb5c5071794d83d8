#include "src/cli/client/transfer.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <unistd.h>

enum {
    HTTP_OK = 200,
    HTTP_URI_TOO_LONG = 414,
    HTTP_HEADERS_TOO_LARGE = 431,
    TICK_MILLISECONDS = 100,
    BUFFER_SIZE = 256 * 1024,
};

typedef struct {
    const SessionRequest *request;
    CURL *curl;
    int connection;
    int placeholder; /* curl's to close */
    Reply *reply;
    int64_t sent;
    bool sent_all;
    RowsSeen rows;
    Fault *fault; /* of this side's own making */
} Transfer;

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

static size_t send_body(char *buffer, size_t size, size_t count, void *context)
{
    Transfer *transfer = context;
    const Upload *body = &transfer->request->body;
    size = MIN(size * count, (size_t)(body->size - transfer->sent));

    ssize_t got =
        size ? body->read(body->context, transfer->sent, buffer, size, &transfer->fault) : 0;
    if (got < 0)
        return CURL_READFUNC_ABORT;
    transfer->sent += got;
    transfer->sent_all = transfer->sent == body->size;
    return (size_t)got;
}

static long status_of(const Transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_streaming(const Transfer *transfer)
{
    return transfer->request->receive && status_of(transfer) == HTTP_OK;
}

static size_t receive_body(char *data, size_t size, size_t count, void *context)
{
    Transfer *transfer = context;
    const SessionRequest *request = transfer->request;
    Span bytes = { data, size * count };
    transfer->rows = is_streaming(transfer) ? ROWS_RECEIVED : ROWS_NONE;
    bool taken = transfer->rows == ROWS_RECEIVED
                     ? request->receive(request->context, bytes, &transfer->fault)
                     : reply_append(transfer->reply, bytes, &transfer->fault);
    return taken ? bytes.size : CURL_WRITEFUNC_ERROR;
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
    const SessionRequest *request = transfer->request;
    CURL *curl = transfer->curl;
    g_autofree char *target = session_request_target(request);
    g_autofree char *url = g_strconcat("http://localhost", target, NULL);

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
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_SIZE);
    if (g_str_equal(request->method, "POST")) {
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, send_body);
        curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
        curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_SIZE);
    }
}

static CURLcode perform(Transfer *transfer)
{
    const SessionRequest *request = transfer->request;
    CURLM *multi = curl_multi_init();
    curl_multi_add_handle(multi, transfer->curl);

    int running;
    while (curl_multi_perform(multi, &running) == CURLM_OK && running) {
        if (request->tick && !request->tick(request->context, transfer->sent))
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

/* The server does nothing until it has the whole body, so one that lacks its end is not written. */
static Reply *judge_unanswered(Transfer *transfer, CURLcode result)
{
    const SessionRequest *request = transfer->request;
    bool may_have_written = transfer->sent_all && !request->reads_only;
    if (transfer->fault)
        return reply_from_outcome(may_have_written ? OUTCOME_UNKNOWN : OUTCOME_FAILURE,
                                  transfer->fault);

    Fault **fault = &transfer->fault;
    if (is_streaming(transfer)) {
        transfer->rows = ROWS_CUT_SHORT;
        fault_set(fault, FAULT_UNAVAILABLE, "the reply was cut short, so its rows are incomplete");
        return reply_from_outcome(OUTCOME_FAILURE, *fault);
    }
    const char *cause = result == CURLE_ABORTED_BY_CALLBACK
                            ? "stopped waiting for the answer"
                            : "the daemon hung up without an answer";
    if (may_have_written && !request->idempotency_key) {
        fault_set(fault, FAULT_COMMIT_UNKNOWN, "%s, so the request may have taken effect", cause);
        return reply_from_outcome(OUTCOME_UNKNOWN, *fault);
    }
    fault_set(fault, FAULT_UNAVAILABLE, "%s", cause);
    return reply_from_outcome(OUTCOME_RETRY, *fault);
}

static Reply *judge(Transfer *transfer, CURLcode result)
{
    long status = status_of(transfer);
    if (status == HTTP_URI_TOO_LONG || status == HTTP_HEADERS_TOO_LARGE) {
        /* These come from the server's HTTP library, and not as JSON. */
        fault_set(&transfer->fault, FAULT_TOO_LARGE,
                  "the flags, with any template, are too long to send");
        return reply_from_outcome(OUTCOME_FAILURE, transfer->fault);
    }
    if (result == CURLE_OK && is_streaming(transfer))
        return reply_from_outcome(OUTCOME_SUCCESS, NULL);
    if (result == CURLE_OK && reply_finish(transfer->reply, &transfer->fault))
        return g_steal_pointer(&transfer->reply);
    return judge_unanswered(transfer, result);
}

Reply *transfer_run(int connection, const SessionRequest *request, const char *token,
                    RowsSeen *rows)
{
    /* A handle of its own: on a reused connection that dies, curl would send the request again. */
    Transfer transfer = {
        .request = request,
        .curl = curl_easy_init(),
        .connection = connection,
        .reply = reply_new(),
        .sent_all = request->body.size == 0,
    };
    struct curl_slist *headers = make_headers(request, token);
    set_up(&transfer, headers);
    Reply *reply = judge(&transfer, perform(&transfer));
    *rows = transfer.rows;

    curl_easy_cleanup(transfer.curl);
    curl_slist_free_all(headers);
    close(connection);
    g_clear_pointer(&transfer.reply, reply_free);
    fault_free(transfer.fault);
    return reply;
}
