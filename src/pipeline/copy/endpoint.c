#include "src/pipeline/copy/endpoint.h"

#define KEEP_ALIVE_INTERVAL (500 * G_TIME_SPAN_MILLISECOND)

Endpoint *endpoint_new(Session *session, const char *schema)
{
    if (!session)
        return NULL;

    Endpoint *endpoint = g_new(Endpoint, 1);
    *endpoint = (Endpoint){ .session = session, .schema = schema };
    return endpoint;
}

static bool end_transaction(Endpoint *endpoint, OperationId operation, Fault **fault)
{
    g_autofree char *transaction = g_steal_pointer(&endpoint->transaction);
    if (!transaction)
        return true;

    g_autoptr(SessionRequest) request =
        session_request_new(endpoint->session, operation, transaction);
    g_autoptr(Reply) reply = endpoint_send(endpoint, request, fault);
    return reply != NULL;
}

void endpoint_free(Endpoint *endpoint)
{
    end_transaction(endpoint, OPERATION_ROLLBACK, NULL);
    session_free(endpoint->session);
    g_free(endpoint);
}

SessionRequest *endpoint_request(const Endpoint *endpoint, OperationId operation, const Span *body)
{
    SessionRequest *request = session_request_new(endpoint->session, operation, NULL);

    option_values_set(request->options, "transaction", endpoint->transaction);
    if (body)
        request->body = upload_of_span(body);
    return request;
}

void endpoint_aim_write(const Endpoint *endpoint, SessionRequest *request, const char *table)
{
    option_values_set(request->options, "table", table);
    option_values_set(request->options, "schema", endpoint->schema);
    option_values_set(request->options, "ignore_defaults", "all");
}

SessionRequest *endpoint_write_request(const Endpoint *endpoint, const char *table)
{
    SessionRequest *request = endpoint_request(endpoint, OPERATION_RECORDS, NULL);

    endpoint_aim_write(endpoint, request, table);
    option_values_set(request->options, "binary_format", "base64");
    return request;
}

static bool keep_other_alive(void *context, G_GNUC_UNUSED int64_t sent)
{
    const Endpoint *endpoint = context;
    endpoint_keep_alive(endpoint->other);
    return true;
}

void endpoint_keep_other_alive_during(Endpoint *endpoint, SessionRequest *request)
{
    request->ticker = (Ticker){ keep_other_alive, endpoint };
}

Reply *endpoint_send(Endpoint *endpoint, const SessionRequest *request, Fault **fault)
{
    g_autoptr(Reply) reply = session_send(endpoint->session, request);

    endpoint->last_used = g_get_monotonic_time();
    if (reply_outcome(reply) == OUTCOME_SUCCESS)
        return g_steal_pointer(&reply);

    Fault *failure = fault_from_json(json_find(reply_json(reply), "error"));
    failure->line = 0; /* of a body that the user never sees */
    if (reply_outcome(reply) == OUTCOME_UNKNOWN)
        failure->code = FAULT_COMMIT_UNKNOWN;
    else if (reply_outcome(reply) != OUTCOME_FAILURE && fault_blame(failure) != BLAME_CIRCUMSTANCE)
        failure->code = FAULT_UNAVAILABLE;
    fault_pass(fault, failure);
    return NULL;
}

bool endpoint_begin(Endpoint *endpoint, bool read_only, Fault **fault)
{
    g_autoptr(SessionRequest) request = endpoint_request(endpoint, OPERATION_BEGIN, NULL);

    option_values_set(request->options, "read_only", read_only ? "true" : NULL);
    g_autoptr(Reply) reply = endpoint_send(endpoint, request, fault);
    if (reply)
        endpoint->transaction = g_strdup(json_find_text(reply_json(reply), "transaction"));
    return reply != NULL;
}

bool endpoint_commit(Endpoint *endpoint, Fault **fault)
{
    return end_transaction(endpoint, OPERATION_COMMIT, fault);
}

void endpoint_keep_alive(Endpoint *endpoint)
{
    if (!endpoint->transaction ||
        g_get_monotonic_time() - endpoint->last_used < KEEP_ALIVE_INTERVAL)
        return;
    /* If this fails, so will the next request that matters. */
    Reply *reply = endpoint_describe(endpoint, NULL, NULL);
    g_clear_pointer(&reply, reply_free);
}

Reply *endpoint_describe(Endpoint *endpoint, const char *table, Fault **fault)
{
    g_autoptr(SessionRequest) request =
        session_request_new(endpoint->session, table ? OPERATION_TABLE : OPERATION_TABLES, table);

    option_values_set(request->options, "transaction", endpoint->transaction);
    option_values_set(request->options, "schema", endpoint->schema);
    return endpoint_send(endpoint, request, fault);
}

typedef struct {
    Endpoint *endpoint;
    GString *text;
} RowCount;

static bool collect(void *context, Span bytes, G_GNUC_UNUSED Fault **fault)
{
    const RowCount *counting = context;
    g_string_append_len(counting->text, bytes.data, (gssize)bytes.size);
    return true;
}

static bool wait_for_count(void *context, int64_t sent)
{
    const RowCount *counting = context;
    return keep_other_alive(counting->endpoint, sent);
}

bool endpoint_count(Endpoint *endpoint, const char *rows, int64_t *count, Fault **fault)
{
    g_autofree char *sql = g_strconcat("SELECT count(*) AS n FROM ", rows, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Span statement = span_of(sql);
    g_autoptr(SessionRequest) request = endpoint_request(endpoint, OPERATION_QUERY, &statement);

    option_values_set(request->options, "format", "csv");
    /* A count that looked like the pool's own marker would be quoted. */
    option_values_set(request->options, "null", "NULL");
    RowCount counting = { endpoint, text };
    request->receiver = (RowReceiver){ collect, &counting };
    request->ticker = (Ticker){ wait_for_count, &counting };
    g_autoptr(Reply) reply = endpoint_send(endpoint, request, fault);
    if (reply)
        *count = g_ascii_strtoll(text->str + strcspn(text->str, "\n"), NULL, 10);
    return reply != NULL;
}
