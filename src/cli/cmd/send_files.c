#include "src/cli/cmd/send_files.h"

#include <inttypes.h>

#include "src/cli/cmd/write_command.h"
#include "src/cli/input_file.h"
#include "src/cli/input_list.h"
#include "src/cli/output/partitioned_rejects.h"
#include "src/cli/output/progress.h"

typedef struct {
    const Arguments *arguments;
    const Destination *destination;
    const InputList *inputs;
    WriteCommand *command;
    guint sent;    /* files that succeeded */
    guint skipped; /* as loaded before */
    Counts total;
} FileSender;

static char *describe_counts(const Reply *reply)
{
    const JsonNode *databases = json_find(reply_json(reply), "databases");
    g_autofree char *counts = counts_format(reply_counts(reply));
    int64_t reached = 0;

    if (!databases)
        return g_steal_pointer(&counts);
    for (size_t i = 0; i < databases->count; i++)
        reached += json_find_integer(&databases->items[i], "records") > 0;
    return g_strdup_printf("%s, in %" PRId64 " database%s", counts, reached, plural(reached));
}

static void print_result(const WriteCommand *command, const SessionRequest *request,
                         const Reply *reply, const char *name)
{
    const JsonNode *json = reply_json(reply);
    bool succeeded = reply_outcome(reply) == OUTCOME_SUCCESS;
    int64_t records = reply_records(reply);
    g_autofree char *counts = describe_counts(reply);

    if (reply_is_queued(reply) && json_find(json, "id"))
        write_command_print(command, "%s: queued as %s", name, json_find_text(json, "id"));
    else if (reply_is_queued(reply))
        write_command_print(command, "%s: %s, and the rest queued", name, counts);
    else if (write_command_was_skipped(request, reply))
        write_command_print(command, "%s: skipped, as loaded before%s%s", name,
                            records > 0 ? " with " : "", records > 0 ? counts : "");
    else if (succeeded && json_find_boolean(json, "dry_run"))
        write_command_print(
            command, "%s: %" PRId64 " checked, %" PRId64 " rejected; a dry run changes nothing",
            name, records, reply_counts(reply).rejected);
    else if (succeeded && json_find_boolean(json, "replayed"))
        write_command_print(command, "%s: %s, by an earlier attempt with this key", name, counts);
    else if (succeeded || records > 0)
        write_command_print(command, "%s: %s%s", name, counts,
                            succeeded ? "" : " before it stopped");
    else if (reply_outcome(reply) == OUTCOME_FAILURE &&
             !json_find_boolean(json, "transaction_ended"))
        say("%s: nothing was written", name);
}

/*
 * Keys go by position, not by name. Files that are listed in another order are then refused as
 * key_reused, where a name that is spelt another way would be written twice.
 */
static char *key_for_file(const char *key, guint index)
{
    return key && index > 0 ? g_strdup_printf("%s#%u", key, index + 1) : g_strdup(key);
}

static void say_how_to_resume(const SessionRequest *request, const Reply *reply)
{
    int64_t committed = json_find_integer(reply_json(reply), "committed");
    const char *partitions = write_command_has_partitions(request) ? " --partitions" : "";
    if (reply_outcome(reply) == OUTCOME_UNKNOWN)
        say_hint("look before sending it again%s",
                 request->idempotency_key ? "" : "; --idempotency-key would have settled this");
    else if (reply_outcome(reply) == OUTCOME_PARTIAL && json_find(reply_json(reply), "databases"))
        say_hint("the other databases have their records, so send only those of the ones above");
    else if (reply_outcome(reply) == OUTCOME_SUCCESS || committed == 0 || request->idempotency_key)
        return;
    else if (g_strcmp0(option_values_get(request->options, "once"), "true") == 0)
        say_hint("--once resumes by itself while the file stays as it is; if you mend it, give "
                 "it alone with --skip %" PRId64 "%s",
                 committed, partitions);
    else
        say_hint("--skip %" PRId64 "%s resumes after the records that are committed", committed,
                 partitions);
}

static SessionRequest *request_for_file(const FileSender *sender, const InputFile *input,
                                        guint index)
{
    const Destination *destination = sender->destination;
    SessionRequest *request = write_command_request(sender->command, destination->operation,
                                                    input_file_content_name(input));
    option_values_set(request->options, destination->option, destination->value);
    if (!option_values_get(request->options, "format"))
        option_values_set(request->options, "format", input_file_format(input));
    bool has_partitions = arguments_value(sender->arguments, "partitions")
                              ? arguments_boolean(sender->arguments, "partitions")
                              : input_list_was_found(sender->inputs, index);
    if (has_partitions)
        option_values_set(request->options, "partitions", "true");
    request->body = input_file_source(input);
    return request;
}

static ExitStatus send_file(FileSender *sender, guint index)
{
    const char *path = input_list_paths(sender->inputs)[index];
    g_autoptr(Fault) fault = NULL;
    g_autoptr(InputFile) input = input_file_new(path, &fault);
    if (!input)
        return command_fail(STATUS_FAILURE, fault);

    g_autoptr(SessionRequest) request = request_for_file(sender, input, index);
    g_autofree char *key = key_for_file(request->idempotency_key, index);
    request->idempotency_key = key;
    InputOrigin origin = { input_file_name(path) };
    g_autoptr(Reply) reply = progress_send(request, origin.name);
    ExitStatus status = write_command_handle_reply(sender->command, request, reply, &origin);
    say_how_to_resume(request, reply);
    print_result(sender->command, request, reply, origin.name);

    if (write_command_was_skipped(request, reply)) {
        sender->skipped++;
    } else {
        sender->sent += status == STATUS_SUCCESS || status == STATUS_REJECTS;
        reply_add_counts(reply, &sender->total);
    }
    return status;
}

static void say_not_sent(const char *const *paths)
{
    enum {
        MOST_NAMED = 10
    };
    guint count = g_strv_length((GStrv)paths);
    for (guint i = 0; i < MIN(count, MOST_NAMED); i++)
        say("%s: not sent", input_file_name(paths[i]));
    if (count > MOST_NAMED)
        say("and %u more not sent", count - MOST_NAMED);
}

static ExitStatus send_all(FileSender *sender)
{
    const Arguments *arguments = sender->arguments;
    const char *const *paths = input_list_paths(sender->inputs);
    ExitStatus overall = STATUS_SUCCESS;
    for (guint i = 0; paths[i]; i++) {
        ExitStatus status = send_file(sender, i);
        overall = status == STATUS_SUCCESS ? overall : status;
        if (status == STATUS_SUCCESS || status == STATUS_REJECTS)
            continue;

        say_not_sent(paths + i + 1);
        /* Whoever is told to try again would write the earlier files twice. */
        bool may_repeat =
            status == STATUS_RETRY &&
            (arguments_value(arguments, "idempotency_key") || arguments_boolean(arguments, "once"));
        bool is_partial =
            sender->sent > 0 && !may_repeat && !arguments_boolean(arguments, "dry_run");
        return is_partial ? STATUS_PARTIAL : status;
    }
    return overall;
}

static void print_total(const FileSender *sender)
{
    g_autofree char *counts = counts_format(sender->total);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%u file%s", sender->sent, plural(sender->sent));
    if (arguments_boolean(sender->arguments, "dry_run"))
        g_string_append(line, " checked");
    else
        g_string_append_printf(line, ": %s", counts);
    if (sender->skipped > 0)
        g_string_append_printf(line, "; %u skipped, as loaded before", sender->skipped);
    write_command_print(sender->command, "%s", line->str);
}

/* Among files whose names give their format, one whose name does not may be a README. */
static bool check_formats(const InputList *inputs, Fault **fault)
{
    const char *const *paths = input_list_paths(inputs);
    const char *unknown = NULL;
    bool has_known = false;
    for (guint i = 0; paths[i]; i++) {
        if (!input_list_was_found(inputs, i))
            continue;
        if (format_for_file_name(paths[i]) || compression_of_file_name(paths[i]) == COMPRESSION_ZIP)
            has_known = true;
        else if (!unknown)
            unknown = paths[i];
    }
    if (!unknown || !has_known)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "the name of %s does not show its format", QUOTED(unknown));
    return fault_hint(fault, "if it is data, rename it to end in its format, such as .csv; if it "
                             "is not, move it away; --format gives all the files one format");
}

/* What is saved there would be taken for input by the next run. */
static bool check_outputs(const Arguments *arguments, const InputList *inputs, Fault **fault)
{
    const char *rejects = arguments_value(arguments, "rejects");
    bool is_file = rejects && !g_str_equal(rejects, "-");
    g_autofree char *folder = is_file ? partitioned_rejects_folder(rejects) : NULL;
    const char *outputs[] = { rejects, folder, arguments_value(arguments, "returned") };
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        if (!outputs[i] || g_str_equal(outputs[i], "-"))
            continue;
        if (input_list_covers(inputs, outputs[i])) {
            fault_set(fault, FAULT_BAD_REQUEST, "%s would be written inside the input",
                      QUOTED(outputs[i]));
            return fault_hint(fault, "give --rejects and --returned a path outside the directory");
        }
    }
    return true;
}

ExitStatus send_files(const Arguments *arguments, const Destination *destination,
                      const char *const *operands)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(InputList) inputs = input_list_new(operands, &fault);
    if (!inputs)
        return command_fail(STATUS_FAILURE, fault);
    bool has_directory = input_list_has_directory(inputs);
    if ((operands[1] || has_directory) && arguments_value(arguments, "skip"))
        return command_usage_error("--skip resumes one file, so give that file alone");
    if (!arguments_value(arguments, "format") && !check_formats(inputs, &fault))
        return command_fail(STATUS_FAILURE, fault);
    if (!check_outputs(arguments, inputs, &fault))
        return command_fail(STATUS_USAGE, fault);

    FileSender sender = { arguments, destination, inputs };
    sender.command = write_command_new(arguments, input_list_paths(inputs), &fault);
    if (!sender.command)
        return command_fail(STATUS_FAILURE, fault);
    ExitStatus status = send_all(&sender);
    if (has_directory)
        print_total(&sender);
    return write_command_finish(sender.command, status);
}
