/* Writes runs of messages through the session, each in a transaction with its watermark. */
#pragma once

#include "src/pipeline/kafka/fingerprint.h"

typedef struct MessageWriter MessageWriter;

/* One tenant's place in one partition. */
typedef struct {
    DatabaseName tenant;
    char *name;       /* of the watermark */
    char *owner;      /* NULL until it is claimed, and again once its position is in doubt */
    int64_t position; /* messages below this offset are written or rejected */
    Fingerprint fingerprint;
    bool had_rejects; /* so more are expected */
} TenantWatermark;

TenantWatermark *tenant_watermark_new(const char *group, const char *topic, int32_t partition,
                                      const DatabaseName *tenant);
void tenant_watermark_free(TenantWatermark *watermark);

/* The ticker runs while a request waits. */
MessageWriter *message_writer_new(const ConsumeSettings *settings, Ticker ticker, Fault **fault);
void message_writer_free(MessageWriter *writer);

/* The tenant of messages that name none. */
const DatabaseName *message_writer_default_tenant(const MessageWriter *writer);
Counts message_writer_counts(const MessageWriter *writer);

/*
 * Under database_field, finds the messages' tenants, and skips those with nothing to write. Of
 * these, it counts the ones from the offset `first_new` on.
 */
bool message_writer_route(MessageWriter *writer, GPtrArray *messages, int64_t first_new,
                          Fault **fault);

/* As message_new, with the default tenant. */
Message *message_writer_new_message(MessageWriter *writer, rd_kafka_message_t *kafka);

/* Whether messages name their tenants, by a field or by a header that any so far has had. */
bool message_writer_has_other_tenants(const MessageWriter *writer);

/* Takes the watermark from whoever had it, and learns its position. */
bool message_writer_claim(MessageWriter *writer, TenantWatermark *watermark, Fault **fault);

/* Puts a claimed watermark back to 0, after which it has to be claimed again. */
bool message_writer_reset(MessageWriter *writer, TenantWatermark *watermark, Fault **fault);

/*
 * These two take messages in order. If one is rejected and there is no room for more rejects, they
 * fail with `*bad` set to it, and it has its fault. The watermark says how far they got.
 */
bool message_writer_write(MessageWriter *writer, TenantWatermark *watermark,
                          Message *const *messages, guint count, Message **bad, Fault **fault);

/* For messages that have no database, and so no watermark. Each must have its fault. */
bool message_writer_reject(MessageWriter *writer, Message *const *messages, guint count,
                           Message **bad, Fault **fault);
