/* What to consume, and where to write it. Everything is borrowed. */
#pragma once

#include "src/pipeline/session.h"

typedef struct {
    const Session *session;
    const Observer *observer;
    const atomic_bool *stopping; /* once set, it writes what it has and returns */
    OptionValues *options;       /* of each write */
    WriteOptions write; /* the same, parsed; but max_errors counts all the writes together */

    const char *brokers;
    const char *topic; /* a comma list */
    const char *group;
    GPtrArray *properties; /* librdkafka's, each as NAME=VALUE */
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
    bool shows_progress; /* the counts go to the observer as progress, and not as notices */
    bool is_avro;        /* how values are encoded */
    bool is_debezium;    /* what they are, once decoded */
} ConsumeSettings;
