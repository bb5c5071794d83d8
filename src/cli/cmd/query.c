/* penstock query: prints the rows of a read-only statement. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "src/cli/cmd/statement.h"
#include "src/cli/cmd/write_command.h"
#include "src/cli/fan_out/fan_out.h"
#include "src/cli/fan_out/merged_rows.h"
#include "src/cli/output/formula_counter.h"
#include "src/cli/output/rows.h"
#include "src/cli/output/staged_file.h"

typedef enum {
    LAYOUT_TABLE,
    LAYOUT_JSON,
    LAYOUT_NDJSON,
    LAYOUT_CSV,
    LAYOUT_XLSX,
} RowLayout;

static const char *const layout_names[] = { "table", "json", "ndjson", "csv", "xlsx", NULL };

typedef struct {
    RowLayout layout;
    const char *path; /* NULL for standard output */
} QueryFlags;

static const Option query_flags[] = {
    { "format", OPTION_CHOICE, offsetof(QueryFlags, layout), .choices = layout_names,
      .help = "json is NDJSON (default: by FILE's name, or table on a terminal, else json)" },
    { "output", OPTION_TEXT, offsetof(QueryFlags, path), .placeholder = "FILE", .short_flag = 'o',
      .help = "write the rows to FILE, once all have arrived" },
    { NULL },
};

typedef struct {
    FILE *stream;
    FormulaCounter *formulas; /* or NULL */
    bool has_failed;
    bool reader_has_left;
} RowOutput;

static bool print_rows(void *context, Span bytes, Fault **fault)
{
    RowOutput *output = context;
    if (output->formulas)
        formula_counter_add(output->formulas, bytes);
    if (fwrite(bytes.data, 1, bytes.size, output->stream) == bytes.size &&
        fflush(output->stream) == 0)
        return true;
    output->has_failed = true;
    output->reader_has_left = errno == EPIPE;
    const char *cause = g_strerror(errno);
    return fault_set(fault, FAULT_BAD_REQUEST, "cannot write the rows: %s", cause);
}

/* False if the name does not tell. */
static bool find_layout_by_name(const char *path, RowLayout *layout)
{
    const char *dot = strrchr(path, '.');
    for (*layout = LAYOUT_JSON; dot && layout_names[*layout]; ++*layout) {
        if (g_ascii_strcasecmp(dot + 1, layout_names[*layout]) == 0)
            return true;
    }
    return false;
}

/* Returns what is wrong with them, or NULL. */
static const char *read_flags(const Arguments *arguments, QueryFlags *flags)
{
    arguments_fill(arguments, query_flags, flags);
    if (g_strcmp0(flags->path, "-") == 0)
        flags->path = NULL;
    bool is_to_terminal = !flags->path && isatty(STDOUT_FILENO);

    if (arguments_value(arguments, "format")) {
        if (flags->layout == LAYOUT_XLSX && is_to_terminal)
            return "a workbook cannot be shown on a terminal: give -o FILE.xlsx";
        return flags->layout == LAYOUT_TABLE && flags->path ? "--format table takes no -o" : NULL;
    }
    if (!flags->path)
        flags->layout =
            is_to_terminal && !arguments_boolean(arguments, "json") ? LAYOUT_TABLE : LAYOUT_JSON;
    else if (!find_layout_by_name(flags->path, &flags->layout))
        return "give --format, or end the name after -o in .json, .ndjson, .csv or .xlsx";
    return NULL;
}

/* One query, of one database or of several. */
typedef struct {
    const Arguments *arguments;
    SessionRequest *request;
    RowFormat format;
    const RowOutput *output; /* NULL if the rows are kept for a table */
    MergedRows *merged;
} QueryRun;

static bool take_header(const QueryRun *run, const char *database, Fault **fault)
{
    g_autoptr(SessionRequest) request = fan_out_request_for(run->request, database);
    option_values_set(request->options, "describe", "true");
    g_autoptr(TableDescription) result = table_description_new(session_call(request, fault));
    return result && merged_rows_set_header(run->merged, result, fault);
}

static bool merge_result(void *context, const FanOutResult *result, Fault **fault)
{
    const QueryRun *run = context;

    if (merged_rows_need_header(run->merged) && !take_header(run, result->database, fault))
        return false;
    if (merged_rows_add(run->merged, result->database, result->rows, fault))
        return true;
    if (run->output && run->output->reader_has_left)
        fault_clear(fault);
    return !*fault;
}

static ExitStatus query_each(QueryRun *run, RowReceiver receiver)
{
    WriteOptions spelling;
    arguments_fill(run->arguments, write_options, &spelling);
    g_autoptr(MergedRows) merged = run->merged = merged_rows_new(run->format, &spelling, receiver);
    FanOutTask task = { run->request, false, merge_result, run,
                        run->output ? &run->output->has_failed : NULL };
    g_autoptr(Fault) fault = NULL;

    ExitStatus status = fan_out_run(run->arguments, &task);
    if (status == STATUS_FAILURE || merged_rows_finish(merged, &fault))
        return status;
    return command_fail(STATUS_FAILURE, fault);
}

static ExitStatus fetch_rows(QueryRun *run, RowLayout layout, RowReceiver receiver)
{
    run->format = layout == LAYOUT_CSV ? ROWS_CSV : layout == LAYOUT_XLSX ? ROWS_XLSX : ROWS_JSON;
    if (fan_out_applies(arguments_operand(run->arguments, 0)))
        return query_each(run, receiver);

    run->request->receiver = receiver;
    if (layout != LAYOUT_TABLE)
        option_values_set(run->request->options, "format", layout_names[layout]);
    g_autoptr(Reply) reply = session_send(run->request);
    if (run->output && run->output->reader_has_left) /* as head does; that needs no message */
        return STATUS_FAILURE;
    return summary_print_reply(reply, false);
}

static ExitStatus show_table(QueryRun *run)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Spool) rows = spool_new(&unlimited_spool_space);

    ExitStatus status = fetch_rows(run, LAYOUT_TABLE, rows_into_spool(rows));
    if (status != STATUS_SUCCESS && status != STATUS_PARTIAL)
        return status;
    if (spool_size(rows) == 0)
        puts("no rows");
    return rows_print_table(rows, &fault) ? status : command_fail(STATUS_FAILURE, fault);
}

static void report_formulas(int64_t count)
{
    if (count == 0)
        return;
    say("%" PRId64 " cell%s that a spreadsheet would run got a leading apostrophe, which put takes "
        "off again",
        count, plural(count));
    say_hint("--formulas raw leaves such text as it is, and so does --format xlsx");
}

static ExitStatus stream_rows(QueryRun *run, RowLayout layout, FILE *stream)
{
    bool is_raw = g_strcmp0(arguments_value(run->arguments, "formulas"), "raw") == 0;
    RowOutput output = { stream, layout == LAYOUT_CSV && !is_raw ? formula_counter_new() : NULL };
    run->output = &output;
    ExitStatus status = fetch_rows(run, layout, (RowReceiver){ print_rows, &output });
    run->output = NULL;

    int64_t formula_count = output.formulas ? formula_counter_finish(output.formulas) : 0;
    if (!output.reader_has_left)
        report_formulas(formula_count);
    return status;
}

static ExitStatus save_rows(QueryRun *run, const QueryFlags *flags)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(StagedFile) file = staged_file_open(flags->path, &fault);
    if (!file)
        return command_fail(STATUS_FAILURE, fault);

    ExitStatus status = stream_rows(run, flags->layout, staged_file_stream(file));
    if (status != STATUS_SUCCESS || staged_file_commit(file, &fault))
        return status;
    return command_fail(STATUS_FAILURE, fault);
}

static ExitStatus query(const Arguments *arguments)
{
    QueryFlags flags = { 0 };
    const char *mistake = read_flags(arguments, &flags);
    if (mistake)
        return command_usage_error("%s", mistake);

    g_autoptr(Fault) fault = NULL;
    g_autofree char *text = statement_text(arguments, &fault);
    g_autoptr(Session) session =
        text ? client_open_for_reading(arguments, arguments_operand(arguments, 0), &fault) : NULL;
    if (!session)
        return command_fail(STATUS_FAILURE, fault);

    g_autoptr(SessionRequest) request = session_request_new(session, OPERATION_QUERY, NULL);
    client_add_options(arguments, request->options);
    g_autofree char *encoded = statement_encode(request, arguments, text);
    SpanSource body = span_source_of(span_of(encoded));
    request->body = &body.source;
    QueryRun run = { arguments, request };
    if (flags.layout == LAYOUT_TABLE)
        return show_table(&run);
    return flags.path ? save_rows(&run, &flags) : stream_rows(&run, flags.layout, stdout);
}

const Command query_command = {
    .name = "query",
    .summary = "print the rows of a read-only statement",
    .description = "Runs one statement, read-only, and prints its rows with their exact values, "
                   "in a form that put reads back unchanged. If an error interrupts the rows, the "
                   "exit status is not 0. STATEMENT may be -, for standard input.\n" DB_DESCRIPTION
                       FAN_OUT_DESCRIPTION,
    .examples = "penstock query acme 'select * from orders where qty > ?' --arg 10\n"
                "penstock query acme 'select * from orders' --format csv > orders.csv\n"
                "penstock query acme 'select * from orders' -o orders.xlsx\n"
                "penstock query acme 'select * from orders' | penstock put beta orders",
    .usage = { "DB STATEMENT", FLAG_GROUPS({ "Flags", query_flags }, { NULL, statement_flags },
                                           { NULL, write_options,
                                             ONLY("statement_timeout", "lock_timeout", "null",
                                                  "formulas", "binary_format") },
                                           { NULL, fan_out_flags }, { NULL, connection_flags },
                                           { NULL, client_flags }) },
    .changes_nothing = true,
    .run = query,
};
