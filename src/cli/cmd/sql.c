/* penstock sql: runs a statement once, or for each record of a file. */
#include <inttypes.h>

#include "src/cli/cmd/advice.h"
#include "src/cli/cmd/send_files.h"
#include "src/cli/cmd/statement.h"
#include "src/cli/cmd/write_command.h"
#include "src/cli/fan_out/fan_out.h"
#include "src/cli/fan_out/merged_rows.h"
#include "src/cli/input_file.h"

static char *describe_success(const Reply *reply)
{
    int64_t rows = json_find_integer(reply_json(reply), "rows");

    if (json_find_boolean(reply_json(reply), "dry_run"))
        return g_strdup("dry run: nothing was changed");
    if (reply_is_queued(reply))
        return g_strdup_printf("queued as %s", json_find_text(reply_json(reply), "id"));
    return g_strdup_printf("done%s, %" PRId64 " row%s",
                           json_find_boolean(reply_json(reply), "replayed") ? " earlier" : "", rows,
                           plural(rows));
}

static ExitStatus run_once(const Arguments *arguments, const char *statement)
{
    g_autoptr(Fault) fault = NULL;
    static const char *const no_inputs[] = { NULL };
    WriteCommand *command = write_command_new(arguments, no_inputs, &fault);
    if (!command)
        return command_fail(STATUS_FAILURE, fault);

    g_autoptr(SessionRequest) request = write_command_request(command, OPERATION_SQL, NULL);
    g_autofree char *encoded = statement_encode(request, arguments, statement);
    SpanSource body = span_source_of(span_of(encoded));
    request->body = &body.source;
    g_autoptr(Reply) reply = session_send(request);
    ExitStatus status = write_command_handle_reply(command, request, reply, &(InputOrigin){ NULL });
    advice_for_statement(statement, reply);

    g_autofree char *success = describe_success(reply);
    if (status == STATUS_SUCCESS)
        write_command_print(command, "%s", success);
    return write_command_finish(command, status);
}

typedef struct {
    MergedRows *merged;
    Fault *fault; /* why some are missing. That is no failure of their database, which is done */
} GatheredRows;

static bool take_result(void *context, const FanOutResult *result, G_GNUC_UNUSED Fault **fault)
{
    GatheredRows *gathered = context;
    g_autofree char *success = describe_success(result->reply);

    summary_print_rejects(result->reply, &(InputOrigin){ result->database });
    say("%s: %s", result->database, success);
    merged_rows_add(gathered->merged, result->database, reply_list(result->reply, LIST_RETURNED),
                    &gathered->fault);
    return true;
}

static ExitStatus send_to_each(const Arguments *arguments, WriteCommand *command,
                               SessionRequest *request)
{
    g_autoptr(Spool) rows = spool_new(&unlimited_spool_space);
    const WriteOptions spelling = { NULL };
    g_autoptr(MergedRows) merged = merged_rows_new(ROWS_JSON, &spelling, rows_into_spool(rows));
    GatheredRows gathered = { merged };
    FanOutTask task = { request, arguments_boolean(arguments, "json"), take_result, &gathered };

    /* Even with a key: among many databases, one that is down is better named than waited for. */
    if (!arguments_value(arguments, "retry_for"))
        request->retry_for = RETRY_FOR_WITHOUT_KEY;
    ExitStatus status = fan_out_run(arguments, &task);
    g_autoptr(Fault) fault = gathered.fault;
    if (spool_size(rows) > 0 || status == STATUS_SUCCESS)
        write_command_output_rows(command, rows, &fault);
    fault_prefix(&fault, "the statement took effect, but ");
    return fault ? command_fail(STATUS_PARTIAL, fault) : status;
}

/* `file` may be NULL. */
static ExitStatus run_on_each(const Arguments *arguments, const char *statement, const char *file)
{
    if (arguments_value(arguments, "rejects"))
        return command_usage_error("--rejects is for one database; --json has each one's rejects");
    g_autoptr(Fault) fault = NULL;
    g_autoptr(InputFile) input = file ? input_file_new(file, &fault) : NULL;
    const char *const inputs[] = { file, NULL };
    WriteCommand *command = fault ? NULL : write_command_new(arguments, inputs, &fault);
    if (!command)
        return command_fail(STATUS_FAILURE, fault);

    g_autoptr(SessionRequest) request = write_command_request(command, OPERATION_SQL, file);
    g_autofree char *encoded = statement_encode(request, arguments, statement);
    SpanSource body = span_source_of(span_of(encoded));
    request->body = input ? input_file_source(input) : &body.source;
    if (input)
        option_values_set(request->options, "sql", statement);
    if (input && !option_values_get(request->options, "format"))
        option_values_set(request->options, "format", input_file_format(input));
    return write_command_finish(command, send_to_each(arguments, command, request));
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
    if (fan_out_applies(arguments_operand(arguments, 0)))
        return run_on_each(arguments, statement, file);
    if (!file)
        return run_once(arguments, statement);
    return send_files(arguments, &(Destination){ OPERATION_SQL, "sql", statement },
                      (const char *[]){ file, NULL });
}

const Command sql_command = {
    .name = "sql",
    .summary = "run a statement, once or for each record of a file",
    .description =
        "Runs STATEMENT in a transaction, and prints any rows that it returns. With a FILE it is "
        "run once per record, and $name or ${any name} stands for the record's field. Put the "
        "statement in single quotes, so that the shell does not expand these names. Values are "
        "always bound as parameters. Either operand may be -, for standard input.\n" DB_DESCRIPTION
            FAN_OUT_DESCRIPTION,
    .examples = "penstock sql acme 'create table orders (id int primary key, qty int)'\n"
                "penstock sql acme 'delete from orders where id = ?' --arg 7\n"
                "penstock sql acme 'update orders set qty = $qty where id = $id' new.csv\n"
                "penstock sql sqlite:shop.db - < schema.sql\n"
                "penstock sql 't_*' - --idempotency-key v42 < migration.sql",
    .usage = { "DB STATEMENT [FILE]", FLAG_GROUPS({ "Flags", statement_flags },
                                                  { NULL, fan_out_flags }, WRITE_FLAG_GROUPS) },
    .run = sql,
};
