/*
 * What a watermark remembers of the messages below it. A topic that is deleted and made again
 * counts from 0 once more, so an offset alone does not show that a message is a repeat.
 */
#pragma once

#include "src/pipeline/kafka/message.h"

enum {
    CHECKSUM_DIGITS = 16
};

/* Zeroed, it knows of no message. */
typedef struct {
    int64_t newest_timestamp;
    char last_checksum[CHECKSUM_DIGITS + 1];
} Fingerprint;

/* The text is a stored format. NULL, or any other text, gives one that knows of no message. */
Fingerprint fingerprint_parse(const char *text);
char *fingerprint_format(const Fingerprint *fingerprint);

/* `count` is at least 1. */
Fingerprint fingerprint_extend(Fingerprint fingerprint, Message *const *messages, guint count);

/* Whether the message can be one of those that were written, up to the offset `position`. */
bool fingerprint_covers(const Fingerprint *fingerprint, int64_t position, const Message *message);
