/* penstock sql: runs a statement once, or for each record of a file. */
#include <inttypes.h>

#include "src/cli/cmd/advice.h"
#include "src/cli/cmd/send_files.h"
#include "src/cli/cmd/statement.h"
#include "src/cli/cmd/write_command.h"

static ExitStatus run_once(const Arguments *arguments, Span statement)
{
    g_autoptr(Fault) fault = NULL;
    static const char *const no_inputs[] = { NULL };
    WriteCommand *command = write_command_new(arguments, no_inputs, &fault);
    if (!command)
        return command_fail(STATUS_FAILURE, fault);

    g_autoptr(SessionRequest) request = write_command_request(command, OPERATION_SQL, NULL);
    statement_set_arguments(request, arguments);
    SpanSource body = span_source_of(statement);
    request->body = &body.source;
    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = write_command_handle_reply(command, request, reply, &(InputOrigin){ NULL });
    advice_for_statement(statement.data, reply);

    int64_t rows = json_find_integer(reply_json(reply), "rows");
    if (status == STATUS_SUCCESS && json_find_boolean(reply_json(reply), "dry_run"))
        write_command_print(command, "dry run: nothing was changed");
    else if (status == STATUS_SUCCESS)
        write_command_print(command, "done%s, %" PRId64 " row%s",
                            json_find_boolean(reply_json(reply), "replayed") ? " earlier" : "",
                            rows, plural(rows));
    return write_command_finish(command, status);
}

static ExitStatus sql(const Arguments *arguments)
{
    const char *file = arguments_operand(arguments, 2);
    if (arguments_value(arguments, "sql"))
        return command_usage_error("the statement is an operand here, not --sql");
    if (file && arguments_value(arguments, "arg"))
        return command_usage_error("with a FILE, write $field in place of ? and --arg");
    if (file && g_str_equal(file, "-") && g_str_equal(arguments_operand(arguments, 1), "-"))
        return command_usage_error("the statement and the records cannot both be standard input");

    g_autoptr(Fault) fault = NULL;
    g_autofree char *statement = statement_text(arguments, &fault);
    if (!statement)
        return command_fail(STATUS_FAILURE, fault);
    if (!file)
        return run_once(arguments, span_of(statement));
    return send_files(arguments, &(Destination){ OPERATION_SQL, "sql", statement },
                      (const char *[]){ file, NULL });
}

const Command sql_command = {
    .name = "sql",
    .summary = "run a statement, once or for each record of a file",
    .description =
        "Runs STATEMENT in a transaction, and prints any rows that it returns. With a FILE it is "
        "run once per record, and $name or ${any name} stands for the record's field; put it in "
        "single quotes, so that the shell leaves those alone. Values are always bound as "
        "parameters. Either operand may be -, for standard input.\n" DB_DESCRIPTION,
    .examples = "penstock sql acme 'create table orders (id int primary key, qty int)'\n"
                "penstock sql acme 'delete from orders where id = ?' --arg 7\n"
                "penstock sql acme 'update orders set qty = $qty where id = $id' new.csv\n"
                "penstock sql sqlite:shop.db - < schema.sql",
    .usage = { "DB STATEMENT [FILE]",
               FLAG_GROUPS({ "Flags", statement_flags }, WRITE_FLAG_GROUPS) },
    .run = sql,
};
