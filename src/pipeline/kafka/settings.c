#include "src/pipeline/kafka/settings.h"

#define AT(field) offsetof(ConsumeSettings, field)

const Option consume_flags[] = {
    { "brokers", OPTION_TEXT, AT(brokers), NULL, "where to find the cluster",
      .placeholder = "HOST:PORT,..." },
    { "topic", OPTION_TEXT, AT(topic), NULL, "the topic to read, or a comma list" },
    { "group", OPTION_TEXT, AT(group), NULL, "the consumer group, whose members share the work" },
    { "property", OPTION_TEXT, AT(property), NULL, "a librdkafka property; may be repeated",
      .short_flag = 'X', .secret = true, .placeholder = "NAME=VALUE" },
    { "properties_file", OPTION_TEXT, AT(properties_file), NULL,
      "librdkafka properties, one a line, which keeps passwords off the command line",
      .placeholder = "FILE" },
    { "avro_schema", OPTION_TEXT, AT(avro_schema), NULL, "values are bare Avro of this schema",
      .placeholder = "FILE" },
    { "avro_key_schema", OPTION_TEXT, AT(avro_key_schema), NULL,
      "keys are bare Avro of this schema", .placeholder = "FILE" },
    { "schema_registry", OPTION_TEXT, AT(schema_registry), NULL,
      "values are Avro in Confluent's framing, with their schemas there", .secret = true,
      .placeholder = "URL" },
    { "dead_letter_topic", OPTION_TEXT, AT(dead_letter_topic), NULL,
      "send rejected messages there, and go on", .placeholder = "TOPIC" },
    { "rejects", OPTION_TEXT, AT(rejects), NULL, "append rejected messages there, and go on",
      .placeholder = "FILE" },
    { "until_end", OPTION_BOOLEAN, AT(until_end), "false", "exit once caught up" },
    { "accept_data_loss", OPTION_BOOLEAN, AT(accept_data_loss), "false",
      "go on with a warning where Kafka has deleted unwritten messages, or a topic was made anew" },
    { "flush_interval", OPTION_DURATION, AT(flush_interval), "1s",
      "the longest that a message waits for others" },
    { "report_interval", OPTION_DURATION, AT(report_interval), "10s",
      "how often to log counts and lag, if they have changed; -1 for never" },
    { "retry_for", OPTION_DURATION, AT(retry_for), "-1",
      "how long to wait out an outage; -1 for ever" },
    { NULL },
};

static bool require(bool holds, const char *message, Fault **fault)
{
    return holds || fault_set(fault, FAULT_BAD_REQUEST, "%s", message);
}

static bool is_given(const char *text)
{
    return text && *text;
}

static bool read_format(ConsumeSettings *settings, Fault **fault)
{
    const char *given = settings->write.input.format;
    settings->is_avro = settings->avro_schema || settings->schema_registry;
    g_autofree char *format = g_ascii_strdown(given               ? given
                                              : settings->is_avro ? "avro"
                                                                  : "json",
                                              -1);
    settings->is_debezium = g_str_equal(format, "debezium");
    return require(!settings->avro_schema || !settings->schema_registry,
                   "give --avro-schema or --schema-registry, not both", fault) &&
           require(settings->is_avro || !g_str_equal(format, "avro"),
                   "--format avro needs --avro-schema or --schema-registry", fault) &&
           require(settings->is_debezium ||
                       g_str_equal(format, settings->is_avro ? "avro" : "json"),
                   "--format is json, avro or debezium; with an Avro schema, one of the last two",
                   fault);
}

static bool read_rejects(ConsumeSettings *settings, Fault **fault)
{
    bool keeps_rejects = settings->dead_letter_topic || settings->rejects;
    if (keeps_rejects && !arguments_value(settings->arguments, "max_errors"))
        settings->write.max_errors = NO_LIMIT;
    g_auto(GStrv) topics = g_strsplit(settings->topic, ",", -1);
    return require(keeps_rejects || settings->write.max_errors == 0,
                   "--max-errors needs --dead-letter-topic or --rejects, to keep what is rejected",
                   fault) &&
           require(!settings->dead_letter_topic ||
                       !g_strv_contains((const char *const *)topics, settings->dead_letter_topic),
                   "the dead-letter topic cannot be one that is being read", fault);
}

bool consume_settings_read(ConsumeSettings *settings, const Arguments *arguments, Fault **fault)
{
    arguments_fill(arguments, consume_flags, settings);
    arguments_fill(arguments, write_options, &settings->write);
    settings->arguments = arguments;
    return require(is_given(settings->brokers), "--brokers is missing", fault) &&
           require(is_given(settings->topic), "--topic is missing", fault) &&
           require(is_given(settings->group), "--group is missing", fault) &&
           require(settings->flush_interval != NO_LIMIT, "--flush-interval needs a limit", fault) &&
           read_format(settings, fault) && read_rejects(settings, fault);
}
