/* What the command line says to `penstock consume`. Its text is borrowed from there. */
#pragma once

#include "src/cli/arguments.h"
#include "src/write/options.h"

typedef struct {
    const char *brokers;
    const char *topic; /* a comma list */
    const char *group;
    const char *property; /* only the last; see `arguments` */
    const char *properties_file;
    const char *avro_schema;
    const char *avro_key_schema;
    const char *schema_registry;
    const char *dead_letter_topic;
    const char *rejects;
    bool until_end;
    bool accept_data_loss;
    GTimeSpan flush_interval;
    GTimeSpan report_interval;
    GTimeSpan retry_for;

    const Arguments *arguments;
    WriteOptions write;
    bool is_avro;     /* how values are encoded */
    bool is_debezium; /* what they are, once decoded */
} ConsumeSettings;

extern const Option consume_flags[];

/* Fails where flags are missing or at odds. */
bool consume_settings_read(ConsumeSettings *settings, const Arguments *arguments, Fault **fault);
