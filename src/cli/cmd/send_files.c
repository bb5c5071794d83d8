#include "src/cli/cmd/send_files.h"

#include <inttypes.h>

#include "src/cli/cmd/write_command.h"
#include "src/cli/input_file.h"
#include "src/cli/output/progress.h"

static void print_result(const WriteCommand *command, const Reply *reply, const char *name)
{
    const JsonNode *json = reply_json(reply);
    bool succeeded = reply_outcome(reply) == OUTCOME_SUCCESS;
    int64_t records = reply_records(reply);
    g_autofree char *counts = counts_format(reply_counts(reply));

    if (succeeded && json_find_boolean(json, "dry_run"))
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

static ExitStatus send_file(WriteCommand *command, const Destination *destination, const char *path,
                            guint index)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(InputFile) input = input_file_new(path, &fault);
    if (!input)
        return command_fail(STATUS_FAILURE, fault);

    g_autoptr(SessionRequest) request =
        write_command_request(command, destination->operation, input_file_content_name(input));
    g_autofree char *key = key_for_file(request->idempotency_key, index);
    option_values_set(request->options, destination->option, destination->value);
    if (!option_values_get(request->options, "format"))
        option_values_set(request->options, "format", input_file_format(input));
    request->idempotency_key = key;
    request->body = input_file_source(input);

    InputOrigin origin = { input_file_name(path) };
    g_autoptr(Reply) reply = progress_send(request, origin.name);
    ExitStatus status = write_command_handle_reply(command, request, reply, &origin);
    int64_t committed = json_find_integer(reply_json(reply), "committed");
    if (reply_outcome(reply) == OUTCOME_UNKNOWN)
        say_hint("look before sending it again%s",
                 key ? "" : "; --idempotency-key would have settled this");
    else if (reply_outcome(reply) != OUTCOME_SUCCESS && committed > 0 && !key)
        say_hint("--skip %" PRId64 " resumes after the records that are committed", committed);
    print_result(command, reply, origin.name);
    return status;
}

ExitStatus send_files(const Arguments *arguments, const Destination *destination,
                      const char *const *inputs)
{
    if (inputs[1] && arguments_value(arguments, "skip"))
        return command_usage_error("--skip resumes one file, so give that file alone");
    g_autoptr(Fault) fault = NULL;
    WriteCommand *command = write_command_new(arguments, inputs, &fault);
    if (!command)
        return command_fail(STATUS_FAILURE, fault);

    ExitStatus overall = STATUS_SUCCESS;
    for (guint i = 0; inputs[i]; i++) {
        ExitStatus status = send_file(command, destination, inputs[i], i);
        overall = status == STATUS_SUCCESS ? overall : status;
        if (status == STATUS_SUCCESS || status == STATUS_REJECTS)
            continue;

        for (const char *const *unsent = inputs + i + 1; *unsent; unsent++)
            say("%s: not sent", input_file_name(*unsent));
        /* Whoever is told to try again would write the earlier files twice. */
        bool may_repeat = status == STATUS_RETRY && arguments_value(arguments, "idempotency_key");
        if (i > 0 && !may_repeat && !arguments_boolean(arguments, "dry_run"))
            overall = STATUS_PARTIAL;
        break;
    }
    return write_command_finish(command, overall);
}
