/* Writes runs of messages through the server, each in a transaction with its watermark. */
#pragma once

#include "src/pipeline/kafka/fingerprint.h"
#include "src/write/result.h"

typedef struct Sink Sink;

/* One tenant's place in one partition. */
typedef struct {
    DatabaseName tenant;
    char *name;       /* of the watermark */
    char *owner;      /* NULL until it is claimed, and again once its position is in doubt */
    int64_t position; /* messages below this offset are done with */
    Fingerprint fingerprint;
    bool had_rejects; /* so more are expected */
} Watermark;

Watermark *watermark_new(const char *group, const char *topic, int32_t partition,
                         const DatabaseName *tenant);
void watermark_free(Watermark *watermark);

Sink *sink_new(const ConsumeSettings *settings, Fault **fault);
void sink_free(Sink *sink);

/* Has `tick` called several times a second while a request waits, as Request.tick is. */
void sink_set_tick(Sink *sink, bool (*tick)(void *context, int64_t sent), void *context);

/* The tenant of messages that name none. */
const DatabaseName *sink_default_tenant(const Sink *sink);
Counts sink_counts(const Sink *sink);

/* Takes the watermark from whoever had it, and learns its position. */
bool sink_claim(Sink *sink, Watermark *watermark, Fault **fault);

/* Puts a claimed watermark back to 0, after which it has to be claimed again. */
bool sink_reset(Sink *sink, Watermark *watermark, Fault **fault);

/*
 * These two take messages in order. If one is rejected and there is no room for more rejects, they
 * fail with `*bad` set to it, and it has its fault. The watermark says how far they got.
 */
bool sink_write(Sink *sink, Watermark *watermark, Message *const *messages, guint count,
                Message **bad, Fault **fault);

/* For messages that have no database, and so no watermark. Each must have its fault. */
bool sink_reject(Sink *sink, Message *const *messages, guint count, Message **bad, Fault **fault);
