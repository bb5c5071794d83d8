#include <inttypes.h>
#include <signal.h>

#include "src/cli/client/client.h"
#include "src/cli/output/summary.h"
#include "src/core/json.h"
#include "src/pipeline/kafka/consumer.h"

static atomic_bool stopping;

static void ask_to_stop(int signal G_GNUC_UNUSED)
{
    stopping = true;
}

/* A second signal ends the process at once, which the watermarks make safe. */
static void stop_on_signals(void)
{
    struct sigaction action = { .sa_handler = ask_to_stop, .sa_flags = SA_RESETHAND | SA_RESTART };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static void print_totals(const ConsumeSettings *settings, Counts counts, int64_t lag)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (arguments_boolean(settings->arguments, "json")) {
        g_string_append_c(text, '{');
        json_add_integer(text, "written", counts.written);
        json_add_integer(text, "skipped", counts.skipped);
        json_add_integer(text, "rejected", counts.rejected);
        json_add_integer(text, "lag", lag);
        g_string_append_c(text, '}');
    } else {
        g_autofree char *told = summary_format_counts(counts);
        g_string_printf(text, "%s: %s; lag %" PRId64, settings->topic, told, lag);
    }
    clear_status_line();
    fprintf(g_strcmp0(settings->rejects, "-") ? stdout : stderr, "%s\n", text->str);
}

static ExitStatus consume(const Arguments *arguments)
{
    ConsumeSettings settings = { 0 };
    g_autoptr(Fault) fault = NULL;
    if (!consume_settings_read(&settings, arguments, &fault))
        return command_fail(STATUS_USAGE, fault);
    MessageWriter *writer = message_writer_new(&settings, &fault);
    if (!writer)
        return command_fail(STATUS_FAILURE, fault);

    int64_t lag = -1;
    stop_on_signals();
    consume_topics(&settings, writer, &stopping, &lag, &fault);
    Counts counts = message_writer_counts(writer);
    message_writer_free(writer);
    if (lag >= 0)
        print_totals(&settings, counts, lag);
    if (fault)
        return command_fail(
            fault_blame(fault) == BLAME_CIRCUMSTANCE ? STATUS_RETRY : STATUS_FAILURE, fault);
    return counts.rejected > 0 ? STATUS_REJECTS : STATUS_SUCCESS;
}

const Command consume_command = {
    .name = "consume",
    .summary = "write a Kafka topic to a table",
    .description =
        "Writes each message exactly once, and each partition in order. Values are JSON, Avro or "
        "Debezium's events, and a null value deletes by the message's key. A database.name header "
        "picks the pool; DB serves messages that have none. Run more of these, with one --group, "
        "to share the partitions.\n" DB_DESCRIPTION
        " TABLE may be - when --table-field names the tables.",
    .examples =
        "penstock consume acme orders --brokers k1:9092 --topic orders --group penstock -t upsert\n"
        "penstock consume acme orders --brokers k1:9092 --topic shop.orders --group penstock "
        "--format debezium --schema-registry http://k1:8081 --dead-letter-topic orders.bad",
    .usage = { "DB TABLE",
               FLAG_GROUPS(
                   { "Flags", consume_flags }, { NULL, client_flags },
                   { "Request options", write_options,
                     ONLY("schema", "catalog", "statement.type", "keys", "translate_field_names",
                          "map", "drop", "rest_column", "unmatched_fields", "unmatched_columns",
                          "type_field", "type_map", "table_field", "version_field", "no_match",
                          "max_errors", "statement_timeout", "lock_timeout", "format", "data_path",
                          "event_fields", "unavailable_value", "decimal", "date_format",
                          "time_zone", "epoch_unit", "binary_format", "excess_digits") },
                   { NULL, connection_flags, ONLY("max_wait") }) },
    .run = consume,
};
