#include "src/cli/cmd/send_files.h"
#include "src/cli/cmd/write_command.h"
#include "src/pipeline/follow/follow.h"

static ExitStatus put(const Arguments *arguments)
{
    static const char *const standard_input[] = { "-", NULL };
    const char *table = arguments_operand(arguments, 1);
    const char *const *files = (const char *const *)arguments->operands->pdata + 2;
    if (!arguments_value(arguments, "table") && format_for_file_name(table) &&
        g_file_test(table, G_FILE_TEST_IS_REGULAR))
        return command_usage_error("%s is a file; the table's name goes before it", table);

    bool follows = arguments_boolean(arguments, "follow");
    if (!follows && arguments_value(arguments, "flush_interval"))
        return command_usage_error("--flush-interval goes with --follow");

    Destination destination = { OPERATION_RECORDS, "table",
                                g_str_equal(table, "-") ? NULL : table };
    const char *const *inputs = *files ? files : standard_input;
    if (follows)
        return follow_stream(arguments, &destination, inputs);
    return send_files(arguments, &destination, inputs);
}

const Command put_command = {
    .name = "put",
    .summary = "write records to a table",
    .description =
        "Writes each FILE as one request: all of it or nothing, unless flags say otherwise. No "
        "FILE, or -, is standard input. The format goes by the file's name, and is otherwise JSON; "
        "gzip is recognised.\n" DB_DESCRIPTION
        " TABLE may be - when --table-field names the tables.",
    .examples = "penstock put sqlite:shop.db orders orders.csv --create-table\n"
                "penstock put acme orders -t upsert monday.ndjson tuesday.ndjson.gz\n"
                "penstock put acme orders orders.csv --max-errors 10 --rejects bad.csv\n"
                "penstock put acme orders orders.csv --idempotency-key orders-2026-03-01\n"
                "tail -F app.log | penstock put logs events --follow",
    .usage = { "DB TABLE [FILE]...", FLAG_GROUPS({ "Flags", follow_flags }, WRITE_FLAG_GROUPS) },
    .run = put,
};
