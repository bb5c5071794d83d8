#include "src/pipeline/copy/endpoint.h"

#define KEEP_ALIVE_INTERVAL (500 * G_TIME_SPAN_MILLISECOND)

void endpoint_keep_alive(Endpoint *endpoint)
{
    SessionScope scope = endpoint->scope;

    if (!scope.transaction || g_get_monotonic_time() - endpoint->last_used < KEEP_ALIVE_INTERVAL)
        return;
    /* The other endpoint may be in the middle of a request, and must not be pinged in turn. */
    scope.ticker = (Ticker){ NULL };
    /* If this fails, so will the next request that matters. */
    g_strfreev(session_list_tables(&scope, endpoint->schema, NULL));
    endpoint->last_used = g_get_monotonic_time();
}

static bool keep_other_alive(void *context, G_GNUC_UNUSED int64_t sent)
{
    Endpoint *endpoint = context;

    if (endpoint->other)
        endpoint_keep_alive(endpoint->other);
    endpoint->last_used = g_get_monotonic_time();
    return true;
}

SessionScope *endpoint_use(Endpoint *endpoint)
{
    /* Short requests end before their first tick. */
    keep_other_alive(endpoint, 0);
    endpoint->scope.ticker = (Ticker){ keep_other_alive, endpoint };
    return &endpoint->scope;
}

SessionRequest *endpoint_request(Endpoint *endpoint, OperationId operation, const char *table)
{
    SessionRequest *request = session_request_in(endpoint_use(endpoint), operation, NULL);

    option_values_set(request->options, "table", table);
    option_values_set(request->options, "schema", endpoint->schema);
    option_values_set(request->options, "max_wait", endpoint->max_wait);
    return request;
}

bool endpoint_begin(Endpoint *endpoint, Fault **fault)
{
    g_autoptr(OptionValues) options = option_values_new();

    option_values_set(options, "max_wait", endpoint->max_wait);
    g_autoptr(Reply) reply = session_begin_with(endpoint_use(endpoint), options, fault);
    return reply != NULL;
}

static bool append_to_text(void *text, Span bytes, G_GNUC_UNUSED Fault **fault)
{
    g_string_append_len(text, bytes.data, (gssize)bytes.size);
    return true;
}

bool endpoint_execute(Endpoint *endpoint, const char *sql, Fault **fault)
{
    g_autoptr(SessionRequest) request = endpoint_request(endpoint, OPERATION_SQL, NULL);
    SpanSource body = span_source_of(span_of(sql));

    request->body = &body.source;
    option_values_set(request->options, "ignore_defaults", "all");
    option_values_set(request->options, "lock_timeout", endpoint->lock_timeout);
    if (session_perform(request, fault))
        return true;
    (*fault)->record = 0;
    return false;
}

bool endpoint_query(Endpoint *endpoint, const char *sql, GString *lines, Fault **fault)
{
    RowReceiver receiver = { append_to_text, lines };

    return session_query(endpoint_use(endpoint), sql, NULL, receiver, fault);
}

bool endpoint_number(Endpoint *endpoint, const char *sql, int64_t *number, Fault **fault)
{
    g_autoptr(OptionValues) options = option_values_new();
    g_autoptr(GString) csv = g_string_new(NULL);
    RowReceiver receiver = { append_to_text, csv };

    option_values_set(options, "format", "csv");
    /* A number that looked like the pool's own marker for NULL would be quoted. */
    option_values_set(options, "null", "NULL");
    if (!session_query(endpoint_use(endpoint), sql, options, receiver, fault))
        return false;
    *number = g_ascii_strtoll(csv->str + strcspn(csv->str, "\n"), NULL, 10);
    return true;
}

bool endpoint_count(Endpoint *endpoint, const char *rows, int64_t *count, Fault **fault)
{
    g_autofree char *sql = g_strconcat("SELECT count(*) AS n FROM ", rows, NULL);

    return endpoint_number(endpoint, sql, count, fault);
}
