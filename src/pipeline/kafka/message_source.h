/* A run of messages as a source of records. Its encoded form has a line of JSON for each. */
#pragma once

#include "src/pipeline/kafka/message_decoder.h"

typedef struct {
    SpanSource lines; /* set by message_source_encode */
    Message *const *messages;
    guint count;
} MessageSource;

/*
 * Decodes into `buffer` as many of the messages as fit in one request, and cuts `count` down to
 * those. One that cannot be decoded gets its fault, and any that has a fault is a bad record. Fails
 * only if the schema registry does.
 */
bool message_source_encode(MessageSource *source, MessageDecoder *decoder, GString *buffer,
                           Fault **fault);

/* The message of a record's or a fault's line; or NULL. */
Message *message_source_at_line(const MessageSource *source, int64_t line);
