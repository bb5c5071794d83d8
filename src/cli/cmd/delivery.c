#include "src/cli/cmd/delivery.h"

#include <inttypes.h>
#include <unistd.h>

#include "src/cli/client/input_file.h"
#include "src/cli/client/records.h"
#include "src/cli/cmd/advice.h"
#include "src/cli/output/output_file.h"
#include "src/cli/output/rejects_file.h"

#define PATIENCE_WITHOUT_KEY (2 * G_TIME_SPAN_SECOND)
#define PATIENCE_WITH_KEY (5 * G_TIME_SPAN_MINUTE)

struct Delivery {
    const Arguments *arguments;
    DeliveryFlags flags;
    bool as_json;
    bool is_dry_run;
    bool prints_data;
    Client *client;
    RejectsFile *rejects; /* these two may be NULL */
    OutputFile *returned;
    GHashTable *warnings_said;
    bool lacks_rejects;
};

#define AT(field) offsetof(DeliveryFlags, field)

const Option delivery_flags[] = {
    { "rejects", OPTION_TEXT, AT(rejects), NULL,
      "save the records that --max-errors lets be refused, in the input's format, to mend and "
      "send again",
      .placeholder = "FILE" },
    { "returned", OPTION_TEXT, AT(returned), NULL,
      "save returned rows there, as NDJSON, instead of printing them", .placeholder = "FILE" },
    { "idempotency_key", OPTION_TEXT, AT(idempotency_key), NULL,
      "take effect once, however often this command is run or has to try", .placeholder = "KEY" },
    { "retry_for", OPTION_DURATION, AT(retry_for), NULL,
      "how long to go on trying, where that is safe; -1 for ever (default: 2s, or 5min with a "
      "key)" },
    { NULL },
};

/* It travels as a header, which would lose spaces at its ends and cannot hold a line break. */
static bool check_key(const char *key, Fault **fault)
{
    bool is_fit = *key && *key != ' ' && !g_str_has_suffix(key, " ");
    for (const char *at = key; *at; at++)
        is_fit &= !g_ascii_iscntrl(*at);
    return is_fit || fault_set(fault, FAULT_BAD_REQUEST,
                               "an idempotency key cannot be empty, hold control characters, or "
                               "start or end with a space");
}

static bool open_outputs(Delivery *delivery, const char *const *inputs, Fault **fault)
{
    const char *rejects = delivery->flags.rejects;
    const char *returned = delivery->flags.returned;
    /* A stream cannot be read again, so the rejects of an earlier run may be the only copy. */
    bool keeps_earlier = arguments_truth(delivery->arguments, "follow");
    if (rejects && !(delivery->rejects = rejects_file_open(rejects, inputs, keeps_earlier, fault)))
        return false;
    if (rejects && returned && is_same_file(rejects, returned))
        return fault_set(fault, FAULT_BAD_REQUEST, "--rejects and --returned name the same file");
    return !returned || (delivery->returned = output_file_open(returned, inputs, fault));
}

static bool prepare(Delivery *delivery, const char *const *inputs, Fault **fault)
{
    if (delivery->flags.idempotency_key && !check_key(delivery->flags.idempotency_key, fault))
        return false;
    for (const char *const *input = inputs; *input; input++) {
        if (!input_file_check(*input, fault))
            return false;
    }
    const char *database = arguments_operand(delivery->arguments, 0);
    delivery->client = client_new(delivery->arguments, database, fault);
    return delivery->client && open_outputs(delivery, inputs, fault);
}

Delivery *delivery_new(const Arguments *arguments, const char *const *inputs, Fault **fault)
{
    Delivery *delivery = g_new0(Delivery, 1);
    DeliveryFlags *flags = &delivery->flags;
    arguments_fill(arguments, delivery_flags, flags);
    if (!arguments_value(arguments, "retry_for"))
        flags->retry_for = flags->idempotency_key ? PATIENCE_WITH_KEY : PATIENCE_WITHOUT_KEY;

    delivery->arguments = arguments;
    delivery->as_json = arguments_truth(arguments, "json");
    delivery->prints_data = !g_strcmp0(flags->rejects, "-") || !g_strcmp0(flags->returned, "-");
    delivery->warnings_said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (prepare(delivery, inputs, fault))
        return delivery;
    delivery_finish(delivery, STATUS_FAILURE);
    return NULL;
}

ExitStatus delivery_finish(Delivery *delivery, ExitStatus status)
{
    g_autoptr(Fault) fault = NULL;
    bool inputs_are_done = (status == STATUS_SUCCESS || status == STATUS_REJECTS) &&
                           !delivery->is_dry_run && !delivery->lacks_rejects;
    if (delivery->rejects)
        rejects_file_close(delivery->rejects, inputs_are_done, &fault);
    if (delivery->returned)
        output_file_close(delivery->returned, inputs_are_done, &fault);
    g_clear_pointer(&delivery->client, client_free);
    g_hash_table_unref(delivery->warnings_said);
    g_free(delivery);
    return fault && status != STATUS_PARTIAL ? command_fail(STATUS_PARTIAL, fault) : status;
}

const Client *delivery_client(const Delivery *delivery)
{
    return delivery->client;
}

Request *delivery_request(const Delivery *delivery, const char *path, const char *input)
{
    Request *request = client_request(delivery->client, "POST", path, NULL);
    request->idempotency_key = delivery->flags.idempotency_key;
    request->patience = delivery->flags.retry_for;
    request_set(request, "format", input ? format_for_file_name(input) : NULL);
    request_set_flags(request, delivery->arguments);
    if (delivery->rejects)
        request_set(request, "reject_source", "true");
    return request;
}

void delivery_tell(const Delivery *delivery, const char *format, ...)
{
    if (delivery->as_json)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(delivery->prints_data ? stderr : stdout, "%s\n", line);
}

static bool count_record(void *count, G_GNUC_UNUSED const Record *record,
                         G_GNUC_UNUSED Fault **fault)
{
    ++*(int64_t *)count;
    return true;
}

static bool save_rejects(Delivery *delivery, const Request *request, const Reply *reply,
                         Fault **fault)
{
    const char *path = NULL;
    if (!rejects_file_add(delivery->rejects, reply, request_get(request, "format"), &path, fault))
        return false;
    if (path)
        say("these rejects have another header or format, and are in %s", path);

    /* The ledger keeps only the first rejects of a request. */
    int64_t listed = 0;
    records_visit(reply_list(reply, LIST_REJECTS), count_record, &listed, NULL);
    if (listed < reply_counts(reply).rejected) {
        say("warning: only %" PRId64 " of the rejects were on record, to be saved", listed);
        delivery->lacks_rejects = true;
    }
    return true;
}

static bool write_line(void *output, const Record *row, Fault **fault)
{
    return output_file_write(output, row->source, fault) &&
           output_file_write(output, span_of("\n"), fault);
}

static bool pass_on_returned(Delivery *delivery, const Reply *reply, Fault **fault)
{
    const Spool *rows = reply_list(reply, LIST_RETURNED);
    if (delivery->returned)
        return output_file_write(delivery->returned, span_of(""), fault) &&
               records_visit(rows, write_line, delivery->returned, fault) &&
               output_file_flush(delivery->returned, fault);
    if (!rows || delivery->as_json)
        return true;
    delivery->prints_data = true;
    return records_print(rows, fault);
}

ExitStatus delivery_take_reply(Delivery *delivery, const Request *request, const Reply *reply,
                               const Origin *origin)
{
    g_autoptr(Fault) fault = NULL;
    delivery->is_dry_run |= member_truth(reply_json(reply), "dry_run");
    summary_say_warnings(reply, origin, delivery->warnings_said);
    if (delivery->as_json) {
        reply_print(reply, stdout, &fault);
    } else {
        summary_print_plans(reply);
        summary_say_rejects(reply, origin);
    }
    summary_say_error(reply, origin);
    if (origin->name)
        advise_on_records(delivery->client, request, reply);

    bool kept_some = member_integer(reply_json(reply), "records") > 0;
    if (reply_outcome(reply) == OUTCOME_SUCCESS || kept_some) {
        if (delivery->rejects)
            save_rejects(delivery, request, reply, &fault);
        pass_on_returned(delivery, reply, &fault);
    }
    fflush(stdout);
    if (fault)
        fault_prefix(&fault, "the request took effect, but ");
    return fault ? command_fail(STATUS_PARTIAL, fault) : reply_exit_status(reply);
}
