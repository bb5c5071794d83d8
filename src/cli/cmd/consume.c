/* penstock consume: its flags, their checks, and its last line. */
#include <signal.h>
#include <unistd.h>

#include "src/cli/client/client.h"
#include "src/cli/command.h"
#include "src/cli/output/progress.h"
#include "src/core/json.h"
#include "src/pipeline/kafka/consumer.h"

typedef struct {
    ConsumeSettings settings;
    const char *property; /* only the last */
} ConsumeFlags;

#define AT(field) offsetof(ConsumeFlags, settings.field)

static const Option consume_flags[] = {
    { "brokers", OPTION_TEXT, AT(brokers), NULL, "where to find the cluster",
      .placeholder = "HOST:PORT,..." },
    { "topic", OPTION_TEXT, AT(topic), NULL, "the topic to read, or a comma list" },
    { "group", OPTION_TEXT, AT(group), NULL, "the consumer group, whose members share the work" },
    { "property", OPTION_TEXT, offsetof(ConsumeFlags, property), NULL,
      "a librdkafka property; may be repeated", .short_flag = 'X', .secret = true,
      .placeholder = "NAME=VALUE" },
    { "properties_file", OPTION_TEXT, AT(properties_file), NULL,
      "librdkafka properties, one on each line; this keeps passwords off the command line",
      .placeholder = "FILE" },
    { "avro_schema", OPTION_TEXT, AT(avro_schema), NULL, "values are bare Avro of this schema",
      .placeholder = "FILE" },
    { "avro_key_schema", OPTION_TEXT, AT(avro_key_schema), NULL,
      "keys are bare Avro of this schema", .placeholder = "FILE" },
    { "schema_registry", OPTION_TEXT, AT(schema_registry), NULL,
      "values are Avro in Confluent's framing, with their schemas at URL", .secret = true,
      .placeholder = "URL" },
    { "dead_letter_topic", OPTION_TEXT, AT(dead_letter_topic), NULL,
      "send rejected messages to TOPIC, and continue", .placeholder = "TOPIC" },
    { "rejects", OPTION_TEXT, AT(rejects), NULL, "append rejected messages to FILE, and continue",
      .placeholder = "FILE" },
    { "until_end", OPTION_BOOLEAN, AT(until_end), "false", "exit at the topic's end" },
    { "accept_data_loss", OPTION_BOOLEAN, AT(accept_data_loss), "false",
      "warn and continue if Kafka has deleted unwritten messages, or a topic was recreated" },
    { "flush_interval", OPTION_DURATION, AT(flush_interval), "1s",
      "how long to collect messages before a write" },
    { "report_interval", OPTION_DURATION, AT(report_interval), "10s",
      "how often to log counts and lag, if they have changed; -1 for never" },
    { "retry_for", OPTION_DURATION, AT(retry_for), "-1",
      "how long to retry during an outage; -1 for ever" },
    { NULL },
};

static const char *check_format(ConsumeSettings *settings)
{
    settings->is_avro = settings->avro_schema || settings->schema_registry;
    const char *plain = settings->is_avro ? "avro" : "json";
    const char *format = settings->write.input.format ? settings->write.input.format : plain;
    settings->is_debezium = g_ascii_strcasecmp(format, "debezium") == 0;

    if (settings->avro_schema && settings->schema_registry)
        return "give --avro-schema or --schema-registry, not both";
    if (settings->is_debezium || g_ascii_strcasecmp(format, plain) == 0)
        return NULL;
    if (g_ascii_strcasecmp(format, "avro") == 0)
        return "--format avro needs --avro-schema or --schema-registry";
    return "--format is json, avro or debezium; with an Avro schema, one of the last two";
}

static const char *check_rejects(ConsumeSettings *settings, const Arguments *arguments)
{
    bool keeps_rejects = settings->dead_letter_topic || settings->rejects;
    if (keeps_rejects && !arguments_value(arguments, "max_errors"))
        settings->write.max_errors = NO_LIMIT;
    if (!keeps_rejects && settings->write.max_errors != 0)
        return "--max-errors needs --dead-letter-topic or --rejects, to keep what is rejected";

    g_auto(GStrv) topics = g_strsplit(settings->topic, ",", -1);
    if (settings->dead_letter_topic &&
        g_strv_contains((const char *const *)topics, settings->dead_letter_topic))
        return "the dead-letter topic cannot be one that is being read";
    return NULL;
}

/* This and the two above complete the settings, and return what is wrong with them, or NULL. */
static const char *check_flags(ConsumeSettings *settings, const Arguments *arguments)
{
    if (!settings->brokers || !*settings->brokers)
        return "--brokers is missing";
    if (!settings->topic || !*settings->topic)
        return "--topic is missing";
    if (!settings->group || !*settings->group)
        return "--group is missing";
    if (settings->flush_interval == NO_LIMIT)
        return "--flush-interval needs a limit";
    const char *problem = check_format(settings);
    return problem ? problem : check_rejects(settings, arguments);
}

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

static void print_totals(const ConsumeSettings *settings, const ConsumeResult *result, bool as_json)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (as_json) {
        g_string_append_c(text, '{');
        json_add_integer(text, "written", result->counts.written);
        json_add_integer(text, "skipped", result->counts.skipped);
        json_add_integer(text, "rejected", result->counts.rejected);
        json_add_integer(text, "lag", result->lag);
        g_string_append_c(text, '}');
    } else {
        g_autofree char *totals = consume_result_format(result);
        g_string_printf(text, "%s: %s", settings->topic, totals);
    }
    clear_status_line();
    fprintf(g_strcmp0(settings->rejects, "-") ? stdout : stderr, "%s\n", text->str);
}

static ExitStatus consume(const Arguments *arguments)
{
    ConsumeFlags flags = { { .observer = &terminal_observer, .stopping = &stopping } };
    ConsumeSettings *settings = &flags.settings;
    arguments_fill(arguments, consume_flags, &flags);
    arguments_fill(arguments, write_options, &settings->write);
    const char *problem = check_flags(settings, arguments);
    if (problem)
        return command_usage_error("%s", problem);

    g_autoptr(Fault) fault = NULL;
    g_autoptr(Session) session = client_open(arguments, arguments_operand(arguments, 0), &fault);
    if (!session)
        return command_fail(STATUS_FAILURE, fault);
    const char *table = arguments_operand(arguments, 1);
    g_autoptr(GPtrArray) properties = arguments_values(arguments, "property");
    g_autoptr(OptionValues) options = option_values_new();
    client_add_options(arguments, options);
    option_values_set(options, "table", g_str_equal(table, "-") ? NULL : table);
    settings->session = session;
    settings->options = options;
    settings->properties = properties;
    settings->shows_progress = isatty(STDERR_FILENO);

    ConsumeResult result;
    stop_on_signals();
    consume_topics(settings, &result, &fault);
    if (result.lag >= 0)
        print_totals(settings, &result, arguments_boolean(arguments, "json"));
    if (fault)
        return command_fail(
            fault_blame(fault) == BLAME_CIRCUMSTANCE ? STATUS_RETRY : STATUS_FAILURE, fault);
    return result.counts.rejected > 0 ? STATUS_REJECTS : STATUS_SUCCESS;
}

const Command consume_command = {
    .name = "consume",
    .summary = "write a Kafka topic to a table",
    .description =
        "Writes each message exactly once, and each partition in order. Values are JSON, Avro or "
        "Debezium's events, and a null value deletes by the message's key. A database.name header "
        "picks the pool; DB serves messages that have none. With --database-field the records "
        "pick it instead, and DB may be a pattern. To share the partitions, run several consumers "
        "with the same --group.\n" DB_DESCRIPTION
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
                          "script", "map", "drop", "set", "rest_column", "record_column",
                          "unmatched_fields", "unmatched_columns", "type_field", "type_map",
                          "table_field", "database_field", "version_field", "no_match",
                          "max_errors", "statement_timeout", "lock_timeout", "format", "data_path",
                          "event_fields", "unavailable_value", "decimal", "date_format",
                          "time_zone", "epoch_unit", "binary_format", "excess_digits") },
                   { NULL, connection_flags, ONLY("max_wait") }) },
    .run = consume,
};
