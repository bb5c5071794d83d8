/* The requests that pipelines make of a session, with a fault for any outcome but success. */
#include "src/pipeline/session.h"

SessionRequest *session_request_in(const SessionScope *scope, OperationId operation,
                                   const char *subject)
{
    SessionRequest *request = session_request_new(scope->session, operation, subject);
    if (scope->database && option_values_get(request->options, "database.name"))
        option_values_set(request->options, "database.name", scope->database);
    option_values_set(request->options, "transaction", scope->transaction);
    request->ticker = scope->ticker;
    return request;
}

/* A tenant's max_rate slows a pipeline down, and does not stop it halfway. */
static Reply *send_within_rate(const SessionRequest *request)
{
    static const GTimeSpan PAUSE = 250 * G_TIME_SPAN_MILLISECOND;

    for (;; g_usleep(PAUSE)) {
        g_autoptr(Reply) reply = session_send(request);
        const Fault *fault = reply_fault(reply);
        if (!fault || fault->code != FAULT_RATE_LIMITED || !session_request_tick(request, 0))
            return g_steal_pointer(&reply);
    }
}

Reply *session_call(const SessionRequest *request, Fault **fault)
{
    g_autoptr(Reply) reply = send_within_rate(request);
    Outcome outcome = reply_outcome(reply);
    if (outcome == OUTCOME_SUCCESS)
        return g_steal_pointer(&reply);

    Fault *cause = reply_fault(reply) ? fault_copy(reply_fault(reply)) : fault_from_json(NULL);
    if (outcome == OUTCOME_UNKNOWN)
        cause->code = FAULT_COMMIT_UNKNOWN;
    else if (outcome != OUTCOME_FAILURE && fault_blame(cause) != BLAME_CIRCUMSTANCE)
        cause->code = FAULT_UNAVAILABLE;
    fault_pass(fault, cause);
    return NULL;
}

bool session_perform(const SessionRequest *request, Fault **fault)
{
    g_autoptr(Reply) reply = session_call(request, fault);
    return reply != NULL;
}

Reply *session_begin_with(SessionScope *scope, OptionValues *options, Fault **fault)
{
    g_autoptr(SessionRequest) request = session_request_in(scope, OPERATION_BEGIN, NULL);
    option_values_add_all(request->options, options);
    Reply *reply = session_call(request, fault);
    if (reply)
        scope->transaction = g_strdup(json_find_text(reply_json(reply), "transaction"));
    return reply;
}

bool session_begin(SessionScope *scope, bool read_only, Fault **fault)
{
    g_autoptr(OptionValues) options = option_values_new();
    option_values_set(options, "read_only", read_only ? "true" : NULL);
    g_autoptr(Reply) reply = session_begin_with(scope, options, fault);
    return reply != NULL;
}

static bool end_transaction(SessionScope *scope, OperationId operation, Fault **fault)
{
    g_autofree char *transaction = g_steal_pointer(&scope->transaction);
    if (!transaction)
        return true;
    g_autoptr(SessionRequest) request = session_request_in(scope, operation, transaction);
    return session_perform(request, fault);
}

bool session_commit(SessionScope *scope, Fault **fault)
{
    return end_transaction(scope, OPERATION_COMMIT, fault);
}

void session_rollback(SessionScope *scope)
{
    end_transaction(scope, OPERATION_ROLLBACK, NULL);
}

GStrv session_list_tables(const SessionScope *scope, const char *schema, Fault **fault)
{
    g_autoptr(SessionRequest) request = session_request_in(scope, OPERATION_TABLES, NULL);
    option_values_set(request->options, "schema", schema);
    g_autoptr(Reply) reply = session_call(request, fault);
    return reply ? table_names_read(reply) : NULL;
}

TableDescription *session_describe(const SessionScope *scope, const char *schema, const char *table,
                                   Fault **fault)
{
    g_autoptr(SessionRequest) request = session_request_in(scope, OPERATION_TABLE, table);
    option_values_set(request->options, "schema", schema);
    return table_description_new(session_call(request, fault));
}

TableDescription *session_describe_query(const SessionScope *scope, const char *sql, Fault **fault)
{
    SpanSource statement = span_source_of(span_of(sql));
    g_autoptr(SessionRequest) request = session_request_in(scope, OPERATION_QUERY, NULL);
    option_values_set(request->options, "describe", "true");
    request->body = &statement.source;
    return table_description_new(session_call(request, fault));
}

bool session_query(const SessionScope *scope, const char *sql, OptionValues *options,
                   RowReceiver receiver, Fault **fault)
{
    SpanSource statement = span_source_of(span_of(sql));
    g_autoptr(SessionRequest) request = session_request_in(scope, OPERATION_QUERY, NULL);
    option_values_add_all(request->options, options);
    request->body = &statement.source;
    request->receiver = receiver;
    return session_perform(request, fault);
}

static Reply *upload(const SessionScope *scope, OperationId operation, OptionValues *options,
                     const RecordSource *body, Fault **fault)
{
    g_autoptr(SessionRequest) request = session_request_in(scope, operation, NULL);
    option_values_add_all(request->options, options);
    request->body = body;
    return session_call(request, fault);
}

Reply *session_write(const SessionScope *scope, OptionValues *options, const RecordSource *records,
                     Fault **fault)
{
    return upload(scope, OPERATION_RECORDS, options, records, fault);
}

Reply *session_copy_in(const SessionScope *scope, OptionValues *options, const RecordSource *rows,
                       Fault **fault)
{
    return upload(scope, OPERATION_COPY_IN, options, rows, fault);
}
