#include "src/pipeline/copy/endpoint.h"

#define KEEP_ALIVE_INTERVAL (500 * G_TIME_SPAN_MILLISECOND)

Side *side_new(Client *client, const char *schema)
{
    if (!client)
        return NULL;

    Side *side = g_new(Side, 1);
    *side = (Side){ .client = client, .schema = schema };
    return side;
}

static bool end_transaction(Side *side, const char *path, Fault **fault)
{
    g_autofree char *transaction = g_steal_pointer(&side->transaction);
    if (!transaction)
        return true;

    g_autoptr(Request) request = client_request(side->client, "POST", path, transaction);
    g_autoptr(Reply) reply = side_send(side, request, fault);
    return reply != NULL;
}

void side_free(Side *side)
{
    end_transaction(side, "/v1/transactions/%s/rollback", NULL);
    client_free(side->client);
    g_free(side);
}

Request *side_request(const Side *side, const char *path, const Span *body)
{
    Request *request = client_request(side->client, "POST", path, NULL);

    request_set(request, "transaction", side->transaction);
    if (body)
        request->body = upload_of_span(body);
    return request;
}

void side_aim_write(const Side *side, Request *request, const char *table)
{
    request_set(request, "table", table);
    request_set(request, "schema", side->schema);
    request_set(request, "ignore_defaults", "all");
}

Request *side_write_request(const Side *side, const char *table)
{
    Request *request = side_request(side, "/v1/records", NULL);

    side_aim_write(side, request, table);
    request_set(request, "binary_format", "base64");
    return request;
}

static bool keep_other_alive(void *context, G_GNUC_UNUSED int64_t sent)
{
    const Side *side = context;
    side_keep_alive(side->other);
    return true;
}

void side_mind_other(Side *side, Request *request)
{
    request->context = side;
    request->tick = keep_other_alive;
}

Reply *side_send(Side *side, const Request *request, Fault **fault)
{
    g_autoptr(Reply) reply = client_send(side->client, request);

    side->last_used = g_get_monotonic_time();
    if (reply_outcome(reply) == OUTCOME_SUCCESS)
        return g_steal_pointer(&reply);

    Fault *failure = fault_from_json(member_of(reply_json(reply), "error"));
    failure->line = 0; /* of a body that the user never sees */
    if (reply_outcome(reply) == OUTCOME_UNKNOWN)
        failure->code = FAULT_COMMIT_UNKNOWN;
    else if (reply_outcome(reply) != OUTCOME_FAILURE && fault_blame(failure) != BLAME_CIRCUMSTANCE)
        failure->code = FAULT_UNAVAILABLE;
    fault_pass(fault, failure);
    return NULL;
}

bool side_begin(Side *side, bool read_only, Fault **fault)
{
    g_autoptr(Request) request = side_request(side, "/v1/transactions", NULL);

    request_set(request, "read_only", read_only ? "true" : NULL);
    request->reads_only = true;
    g_autoptr(Reply) reply = side_send(side, request, fault);
    if (reply)
        side->transaction = g_strdup(member_text(reply_json(reply), "transaction"));
    return reply != NULL;
}

bool side_commit(Side *side, Fault **fault)
{
    return end_transaction(side, "/v1/transactions/%s/commit", fault);
}

void side_keep_alive(Side *side)
{
    if (!side->transaction || g_get_monotonic_time() - side->last_used < KEEP_ALIVE_INTERVAL)
        return;
    /* If this fails, so will the next request that matters. */
    Reply *reply = side_describe(side, NULL, NULL);
    g_clear_pointer(&reply, reply_free);
}

Reply *side_describe(Side *side, const char *table, Fault **fault)
{
    g_autoptr(Request) request =
        client_request(side->client, "GET", table ? "/v1/tables/%s" : "/v1/tables", table);

    request_set(request, "transaction", side->transaction);
    request_set(request, "schema", side->schema);
    request->reads_only = true;
    return side_send(side, request, fault);
}

typedef struct {
    Side *side;
    GString *text;
} Counting;

static bool collect(void *context, Span bytes, G_GNUC_UNUSED Fault **fault)
{
    const Counting *counting = context;
    g_string_append_len(counting->text, bytes.data, (gssize)bytes.size);
    return true;
}

static bool wait_for_count(void *context, int64_t sent)
{
    const Counting *counting = context;
    return keep_other_alive(counting->side, sent);
}

bool side_count(Side *side, const char *rows, int64_t *count, Fault **fault)
{
    g_autofree char *sql = g_strconcat("SELECT count(*) AS n FROM ", rows, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Span statement = span_of(sql);
    g_autoptr(Request) request = side_request(side, "/v1/query", &statement);

    request_set(request, "format", "csv");
    /* A count that looked like the pool's own marker would be quoted. */
    request_set(request, "null", "NULL");
    request->reads_only = true;
    request->context = &(Counting){ side, text };
    request->receive = collect;
    request->tick = wait_for_count;
    g_autoptr(Reply) reply = side_send(side, request, fault);
    if (reply)
        *count = g_ascii_strtoll(text->str + strcspn(text->str, "\n"), NULL, 10);
    return reply != NULL;
}
