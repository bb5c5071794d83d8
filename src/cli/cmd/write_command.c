#include "src/cli/cmd/write_command.h"

#include <inttypes.h>

#include "src/cli/cmd/advice.h"
#include "src/cli/input_file.h"
#include "src/cli/output/output_file.h"
#include "src/cli/output/partitioned_rejects.h"
#include "src/cli/output/progress.h"
#include "src/cli/output/rejects_file.h"
#include "src/cli/output/rows.h"
#include "src/core/text.h"
#include "src/record/json_records.h"
#include "src/record/partition.h"

typedef struct {
    const char *rejects;
    const char *returned;
    const char *idempotency_key;
    GTimeSpan retry_for;
} WriteFlags;

struct WriteCommand {
    const Arguments *arguments;
    WriteFlags flags;
    bool as_json;
    bool is_dry_run;
    bool prints_data;
    Session *session;
    RejectsFile *rejects; /* these two may be NULL */
    OutputFile *returned;
    PartitionedRejects *partitioned_rejects; /* NULL until there are some */
    GHashTable *warnings_said;
    bool lacks_rejects;
    int64_t queued; /* requests */
};

#define AT(field) offsetof(WriteFlags, field)

const Option write_flags[] = {
    { "rejects", OPTION_TEXT, AT(rejects), NULL,
      "save rejected records in the input's format, so that you can correct them and send them "
      "again; use it with --max-errors",
      .placeholder = "FILE" },
    { "returned", OPTION_TEXT, AT(returned), NULL,
      "save returned rows in FILE, as NDJSON, instead of printing them", .placeholder = "FILE" },
    { "idempotency_key", OPTION_TEXT, AT(idempotency_key), NULL,
      "write only once, even if the command is retried or run again", .placeholder = "KEY" },
    { "retry_for", OPTION_DURATION, AT(retry_for), NULL,
      "how long to retry, when that is safe; -1 for ever (default: 2s, or 5min with a key or "
      "--once)" },
    { NULL },
};

/* It travels as a header, which would lose spaces at its ends and cannot hold a line break. */
static bool check_key(const char *key, Fault **fault)
{
    bool is_valid = *key && *key != ' ' && !g_str_has_suffix(key, " ");
    for (const char *at = key; *at; at++)
        is_valid &= !g_ascii_iscntrl(*at);
    return is_valid || fault_set(fault, FAULT_BAD_REQUEST,
                                 "an idempotency key cannot be empty, hold control characters, or "
                                 "start or end with a space");
}

/* A stream cannot be read again, so the rejects of an earlier run may be the only copy. */
static bool keeps_earlier_rejects(const WriteCommand *command)
{
    return arguments_boolean(command->arguments, "follow");
}

static bool open_outputs(WriteCommand *command, const char *const *inputs, Fault **fault)
{
    const char *rejects = command->flags.rejects;
    const char *returned = command->flags.returned;
    bool keeps_earlier = keeps_earlier_rejects(command);
    if (rejects && !(command->rejects = rejects_file_open(rejects, inputs, keeps_earlier, fault)))
        return false;
    if (rejects && returned && paths_are_same_file(rejects, returned))
        return fault_set(fault, FAULT_BAD_REQUEST, "--rejects and --returned name the same file");
    return !returned || (command->returned = output_file_open(returned, inputs, fault));
}

static bool prepare(WriteCommand *command, const char *const *inputs, Fault **fault)
{
    if (command->flags.idempotency_key && !check_key(command->flags.idempotency_key, fault))
        return false;
    for (const char *const *input = inputs; *input; input++) {
        if (!input_file_check(*input, fault))
            return false;
    }
    const char *database = arguments_operand(command->arguments, 0);
    command->session = client_open(command->arguments, database, fault);
    return command->session && open_outputs(command, inputs, fault);
}

WriteCommand *write_command_new(const Arguments *arguments, const char *const *inputs,
                                Fault **fault)
{
    WriteCommand *command = g_new0(WriteCommand, 1);
    WriteFlags *flags = &command->flags;
    arguments_fill(arguments, write_flags, flags);
    bool may_repeat = flags->idempotency_key || arguments_boolean(arguments, "once");
    if (!arguments_value(arguments, "retry_for"))
        flags->retry_for = may_repeat ? RETRY_FOR_WITH_KEY : RETRY_FOR_WITHOUT_KEY;

    command->arguments = arguments;
    command->as_json = arguments_boolean(arguments, "json");
    command->prints_data = !g_strcmp0(flags->rejects, "-") || !g_strcmp0(flags->returned, "-");
    command->warnings_said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (prepare(command, inputs, fault))
        return command;
    write_command_finish(command, STATUS_FAILURE);
    return NULL;
}

ExitStatus write_command_finish(WriteCommand *command, ExitStatus status)
{
    g_autoptr(Fault) fault = NULL;
    bool inputs_are_done = (status == STATUS_SUCCESS || status == STATUS_REJECTS) &&
                           !command->is_dry_run && !command->lacks_rejects;
    if (command->queued > 1 || (command->queued > 0 && keeps_earlier_rejects(command)))
        write_command_print(command, "%" PRId64 " request%s queued, and not in those counts",
                            command->queued, plural(command->queued));
    if (command->queued > 0 && command->rejects)
        say("the rejects of a queued request are not saved here: see penstock queue list");
    if (command->rejects)
        rejects_file_close(command->rejects, inputs_are_done, &fault);
    if (command->partitioned_rejects)
        partitioned_rejects_close(command->partitioned_rejects, &fault);
    if (command->returned)
        output_file_close(command->returned, inputs_are_done, &fault);
    g_clear_pointer(&command->session, session_free);
    g_hash_table_unref(command->warnings_said);
    g_free(command);
    return fault && status != STATUS_PARTIAL ? command_fail(STATUS_PARTIAL, fault) : status;
}

SessionRequest *write_command_request(const WriteCommand *command, OperationId operation,
                                      const char *input)
{
    SessionRequest *request = session_request_new(command->session, operation, NULL);
    request->idempotency_key = command->flags.idempotency_key;
    request->retry_for = command->flags.retry_for;
    if (input && !g_str_equal(input, "-")) {
        g_autofree char *file_name = g_utf8_make_valid(input, -1);
        option_values_set(request->options, "file_name", file_name);
        option_values_set(request->options, "format", format_for_file_name(input));
    }
    client_add_options(command->arguments, request->options);
    bool is_once = arguments_boolean(command->arguments, "once");
    if (is_once)
        option_values_set(request->options, "once", "true");
    /* A later run that skips the file may be the one that asks for its rejects. */
    if (command->rejects || is_once)
        option_values_set(request->options, "reject_source", "true");
    return request;
}

void write_command_print(const WriteCommand *command, const char *format, ...)
{
    if (command->as_json)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(command->prints_data ? stderr : stdout, "%s\n", line);
}

static bool count_record(void *count, G_GNUC_UNUSED const Record *record,
                         G_GNUC_UNUSED Fault **fault)
{
    ++*(int64_t *)count;
    return true;
}

bool write_command_has_partitions(const SessionRequest *request)
{
    g_auto(GStrv) pairs = partition_pairs(option_values_get(request->options, "file_name"));
    return *pairs && g_strcmp0(option_values_get(request->options, "partitions"), "true") == 0;
}

static bool add_rejects(WriteCommand *command, const SessionRequest *request, const Reply *reply,
                        Fault **fault)
{
    const char *format = option_values_get(request->options, "format");
    if (reply_counts(reply).rejected > 0 && write_command_has_partitions(request) &&
        g_file_test(command->flags.rejects, G_FILE_TEST_IS_REGULAR)) {
        if (!command->partitioned_rejects)
            command->partitioned_rejects =
                partitioned_rejects_new(command->flags.rejects, keeps_earlier_rejects(command));
        return partitioned_rejects_add(command->partitioned_rejects, reply, format,
                                       option_values_get(request->options, "file_name"), fault);
    }
    const char *path = NULL;
    if (!rejects_file_add(command->rejects, reply, format, &path, fault))
        return false;
    if (path)
        say("these rejects have another header or format, and are in %s", path);
    return true;
}

static bool save_rejects(WriteCommand *command, const SessionRequest *request, const Reply *reply,
                         Fault **fault)
{
    if (!add_rejects(command, request, reply, fault))
        return false;

    /* The ledger keeps only the first rejects of a request. */
    int64_t listed = 0;
    json_records_for_each(reply_list(reply, LIST_REJECTS), count_record, &listed, NULL);
    if (listed < reply_counts(reply).rejected) {
        say("warning: only %" PRId64 " of the rejects were on record, to be saved", listed);
        command->lacks_rejects = true;
    }
    return true;
}

static bool write_line(void *output, const Record *row, Fault **fault)
{
    return output_file_write(output, row->source, fault) &&
           output_file_write(output, span_of("\n"), fault);
}

static bool save_returned_rows(OutputFile *file, const Spool *rows, Fault **fault)
{
    /* Even without rows, this drops the file's old content. */
    if (!output_file_write(file, span_of(""), fault))
        return false;
    return json_records_for_each(rows, write_line, file, fault) && output_file_flush(file, fault);
}

bool write_command_output_rows(WriteCommand *command, const Spool *rows, Fault **fault)
{
    if (command->returned)
        return save_returned_rows(command->returned, rows, fault);
    if (!rows || command->as_json)
        return true;
    command->prints_data = true;
    return rows_print(rows, fault);
}

bool write_command_was_skipped(const SessionRequest *request, const Reply *reply)
{
    return !request->idempotency_key && json_find_boolean(reply_json(reply), "replayed");
}

ExitStatus write_command_handle_reply(WriteCommand *command, const SessionRequest *request,
                                      const Reply *reply, const InputOrigin *origin)
{
    g_autoptr(Fault) fault = NULL;
    command->is_dry_run |= json_find_boolean(reply_json(reply), "dry_run");
    command->queued += reply_is_queued(reply);
    bool was_skipped = write_command_was_skipped(request, reply);
    if (!was_skipped)
        reply_report_warnings(reply, &terminal_observer, origin->name, command->warnings_said);
    if (command->as_json) {
        reply_print(reply, stdout, &fault);
    } else if (!was_skipped) {
        summary_print_plans(reply);
        summary_print_rejects(reply, origin);
    }
    summary_print_error(reply, origin);
    if (origin->name)
        advice_for_records(request, reply);

    bool kept_some = reply_records(reply) > 0;
    if (reply_outcome(reply) == OUTCOME_SUCCESS || kept_some) {
        if (command->rejects)
            save_rejects(command, request, reply, &fault);
        write_command_output_rows(command, reply_list(reply, LIST_RETURNED), &fault);
    }
    fflush(stdout);
    if (!fault)
        return was_skipped ? STATUS_SUCCESS : summary_exit_status(reply);
    fault_prefix(&fault, "the request took effect, but ");
    return command_fail(STATUS_PARTIAL, fault);
}
