#include "src/cli/cmd/advice.h"

#include "pool/driver/sql_lexer.h"
#include "src/cli/command.h"

/* A request of its own, since a client that may only write must not learn the tables' names. */
static char *nearest_table(const SessionRequest *failed)
{
    g_autoptr(SessionRequest) request =
        session_request_new(failed->session, OPERATION_TABLES, NULL);
    option_values_set(request->options, "schema", option_values_get(failed->options, "schema"));
    option_values_set(request->options, "catalog", option_values_get(failed->options, "catalog"));
    option_values_set(request->options, "max_wait", "1s");
    g_autoptr(Reply) reply = session_send(request);

    const char *wanted = option_values_get(failed->options, "table");
    Suggestion suggestion = { wanted, MIN(strlen(wanted) / 3 + 2, strlen(wanted)) };
    for (size_t i = 0; i < json_find_length(reply_json(reply), "tables"); i++)
        suggestion_consider(&suggestion, json_find_item(reply_json(reply), "tables", i)->text);
    return suggestion.distance > 0 ? g_strdup(suggestion.nearest) : NULL;
}

static void advice_for_table(const SessionRequest *request)
{
    g_autofree char *nearest = nearest_table(request);
    if (nearest)
        say_hint("did you mean %s?", QUOTED(nearest));
    else
        say_hint("--create-table makes it from the records' fields");
}

static bool blames_one_record(const Fault *error)
{
    return error->record > 0 && (error->code == FAULT_BAD_VALUE || error->code == FAULT_BAD_INPUT ||
                                 error->code == FAULT_CONSTRAINT);
}

void advice_for_records(const SessionRequest *request, const Reply *reply)
{
    const Fault *error = reply_fault(reply);
    if (!error || error->hint)
        return;
    if (error->code == FAULT_UNKNOWN_TABLE && option_values_get(request->options, "table"))
        advice_for_table(request);
    else if (error->code == FAULT_UNMATCHED_COLUMN)
        say_hint("--map FIELD:COLUMN sends a field to a column of another name");
    else if (blames_one_record(error) && !option_values_get(request->options, "max_errors"))
        say_hint("--max-errors N writes the other records, and --rejects FILE saves the bad ones");
}

void advice_for_statement(const char *statement, const Reply *reply)
{
    const Fault *error = reply_fault(reply);
    if (!error || error->code != FAULT_SQL_ERROR || error->hint)
        return;
    if (g_regex_match_simple("(within|inside) a transaction", error->message, 0, 0))
        say_hint("--autocommit runs a lone statement outside any transaction");
    else if (sql_has_token(SYNTAX_ALL_QUOTES, statement, TOKEN_FIELD))
        say_hint("$name needs a FILE of records, or - for standard input");
}
