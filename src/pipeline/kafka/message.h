/* A Kafka message on its way to a table. */
#pragma once

#include "src/pipeline/kafka/client.h"

typedef struct {
    rd_kafka_message_t *kafka;
    DatabaseName tenant; /* empty if its header is no name */
    Fault *fault;        /* why it cannot be written, once that is known */
    bool is_routed;  /* by database_field, which has then given it one of those two or neither */
    bool has_header; /* that names its tenant */
} Message;

/* Takes `kafka`. `fallback` serves a message that has no database.name header. */
Message *message_new(rd_kafka_message_t *kafka, const DatabaseName *fallback);
void message_free(Message *message);

/* `data` is NULL for a null. */
Span message_key(const Message *message);
Span message_value(const Message *message);

const char *message_topic(const Message *message);

/* The rest are for an array of Message, in the order of their offsets. */
int64_t messages_offset_at(const GPtrArray *messages, guint index);
void messages_drop_before(GPtrArray *messages, int64_t offset);
void messages_drop_from(GPtrArray *messages, int64_t offset);

/* A list of messages for each tenant, in the order of their first ones. */
GPtrArray *messages_split_by_tenant(const GPtrArray *messages);
