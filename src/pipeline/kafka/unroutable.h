/*
 * Rejects a partition's messages that have no database. No watermark records that, so their offsets
 * are kept in memory, and a message that is read again is not rejected twice.
 */
#pragma once

#include "src/pipeline/kafka/message_writer.h"

typedef struct Unroutable Unroutable;

/* Borrows the writer. */
Unroutable *unroutable_new(MessageWriter *writer);
void unroutable_free(Unroutable *unroutable);

/*
 * Takes one tenant's messages, of which there must be some. `cause` is NULL if each has its fault.
 * `watermark` is unclaimed, and only keeps a retry within one flush from rejecting them twice.
 * Fails as message_writer_reject does.
 */
bool unroutable_reject(Unroutable *unroutable, TenantWatermark *watermark, GPtrArray *messages,
                       const Fault *cause, Message **bad, Fault **fault);

/* For when the offsets will not be read again, or have come to stand for other messages. */
void unroutable_forget(Unroutable *unroutable);
