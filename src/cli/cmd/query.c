/* penstock query: prints the rows of a read-only statement. */
#include <errno.h>
#include <unistd.h>

#include "src/cli/cmd/statement.h"
#include "src/cli/cmd/write_command.h"
#include "src/cli/output/rows.h"

typedef enum {
    LAYOUT_TABLE,
    LAYOUT_JSON,
    LAYOUT_NDJSON,
    LAYOUT_CSV,
} RowLayout;

static const Option query_flags[] = {
    { "format", OPTION_CHOICE, .help = "json is NDJSON (default: table on a terminal, else json)",
      CHOICES("table", "json", "ndjson", "csv") },
    { NULL },
};

static bool print_rows(void *reader_has_left, Span bytes, Fault **fault)
{
    if (fwrite(bytes.data, 1, bytes.size, stdout) == bytes.size && fflush(stdout) == 0)
        return true;
    *(bool *)reader_has_left = errno == EPIPE;
    const char *cause = g_strerror(errno);
    return fault_set(fault, FAULT_BAD_REQUEST, "cannot write the rows: %s", cause);
}

static RowLayout choose_layout(const Arguments *arguments)
{
    RowLayout layout;
    arguments_fill(arguments, query_flags, &layout);
    if (arguments_value(arguments, "format"))
        return layout;
    return isatty(STDOUT_FILENO) && !arguments_boolean(arguments, "json") ? LAYOUT_TABLE
                                                                          : LAYOUT_JSON;
}

static ExitStatus query(const Arguments *arguments)
{
    g_autoptr(Fault) fault = NULL;
    g_autofree char *text = statement_text(arguments, &fault);
    g_autoptr(Session) session =
        text ? client_open_for_reading(arguments, arguments_operand(arguments, 0), &fault) : NULL;
    if (!session)
        return command_fail(STATUS_FAILURE, fault);

    RowLayout layout = choose_layout(arguments);
    Span statement = span_of(text);
    g_autoptr(Spool) rows = spool_new(&unlimited_spool_space);
    g_autoptr(SessionRequest) request = session_request_new(session, OPERATION_QUERY, NULL);
    client_add_options(arguments, request->options);
    option_values_set(request->options, "format", layout == LAYOUT_CSV ? "csv" : NULL);
    statement_set_arguments(request, arguments);
    SpanSource body = span_source_of(statement);
    request->body = &body.source;
    bool reader_has_left = false;
    request->receiver = layout == LAYOUT_TABLE ? rows_into_spool(rows)
                                               : (RowReceiver){ print_rows, &reader_has_left };

    g_autoptr(Reply) reply = session_send(request);
    if (reader_has_left) /* as head does; that needs no message */
        return STATUS_FAILURE;
    ExitStatus status = summary_print_reply(reply, false);
    if (status != STATUS_SUCCESS || layout != LAYOUT_TABLE)
        return status;
    if (spool_size(rows) == 0)
        puts("no rows");
    return rows_print_table(rows, &fault) ? status : command_fail(STATUS_FAILURE, fault);
}

const Command query_command = {
    .name = "query",
    .summary = "print the rows of a read-only statement",
    .description = "Runs one statement, read-only, and prints its rows with their exact values, "
                   "in a form that put reads back unchanged. If the rows stop short, the exit "
                   "status says so. STATEMENT may be -, for standard input.\n" DB_DESCRIPTION,
    .examples = "penstock query acme 'select * from orders where qty > ?' --arg 10\n"
                "penstock query acme 'select * from orders' --format csv > orders.csv\n"
                "penstock query acme 'select * from orders' | penstock put beta orders",
    .usage = { "DB STATEMENT",
               FLAG_GROUPS({ "Flags", query_flags }, { NULL, statement_flags },
                           { NULL, write_options,
                             ONLY("statement_timeout", "lock_timeout", "null", "binary_format") },
                           { NULL, connection_flags }, { NULL, client_flags }) },
    .changes_nothing = true,
    .run = query,
};
