#include "src/cli/cmd/advice.h"

/* Asked for apart, since a client that may only write is not told which tables there are. */
static char *nearest_table(const Client *client, const SessionRequest *failed)
{
    g_autoptr(SessionRequest) request = client_request(client, "GET", "/v1/tables", NULL);
    session_request_set(request, "schema", session_request_get(failed, "schema"));
    session_request_set(request, "catalog", session_request_get(failed, "catalog"));
    session_request_set(request, "max_wait", "1s");
    g_autoptr(Reply) reply = client_send(client, request);

    const char *wanted = session_request_get(failed, "table");
    const char *nearest = NULL;
    size_t least = MIN(strlen(wanted) / 3 + 2, strlen(wanted));
    for (size_t i = 0; i < json_find_length(reply_json(reply), "tables"); i++) {
        const char *name = json_find_item(reply_json(reply), "tables", i)->text;
        size_t distance = spelling_distance(name, wanted);
        if (distance < least) {
            least = distance;
            nearest = name;
        }
    }
    return least > 0 ? g_strdup(nearest) : NULL;
}

static void advice_for_table(const Client *client, const SessionRequest *request)
{
    g_autofree char *nearest = nearest_table(client, request);
    if (nearest)
        say_hint("did you mean %s?", excerpt(span_of(nearest)).text);
    else
        say_hint("--create-table makes it from the records' fields");
}

static bool blames_one_record(const Reply *reply)
{
    return json_find_integer(json_find(reply_json(reply), "error"), "record") > 0 &&
           (reply_has_code(reply, FAULT_BAD_VALUE) || reply_has_code(reply, FAULT_BAD_INPUT) ||
            reply_has_code(reply, FAULT_CONSTRAINT));
}

void advice_for_records(const Client *client, const SessionRequest *request, const Reply *reply)
{
    if (json_find_text(json_find(reply_json(reply), "error"), "hint"))
        return;
    if (reply_has_code(reply, FAULT_UNKNOWN_TABLE) && session_request_get(request, "table"))
        advice_for_table(client, request);
    else if (reply_has_code(reply, FAULT_UNMATCHED_COLUMN))
        say_hint("--map FIELD:COLUMN sends a field to a column of another name");
    else if (blames_one_record(reply) && !session_request_get(request, "max_errors"))
        say_hint("--max-errors N writes the other records, and --rejects FILE saves the bad ones");
}

void advice_for_statement(const char *statement, const Reply *reply)
{
    const JsonNode *error = json_find(reply_json(reply), "error");
    if (!reply_has_code(reply, FAULT_SQL_ERROR) || json_find_text(error, "hint"))
        return;
    if (g_regex_match_simple("(within|inside) a transaction", json_find_text(error, "message"), 0,
                             0))
        say_hint("--autocommit runs a lone statement outside any transaction");
    else if (g_regex_match_simple("[ (,=]\\$(\\{|[[:alpha:]]\\w*+(?!\\$))", statement, 0, 0))
        say_hint("$name needs a FILE of records, or - for standard input");
}
