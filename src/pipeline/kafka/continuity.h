/*
 * Checks that the partition's log, the group's offset and the watermarks leave no message out.
 * librdkafka by itself goes on from wherever it can. Each check that finds a loss fails, or only
 * warns if accept_data_loss is set.
 */
#pragma once

#include "src/pipeline/kafka/anchor.h"
#include "src/pipeline/kafka/message_writer.h"

typedef struct Continuity Continuity;

typedef struct {
    int64_t start;
    int64_t end;
} LogBounds;

/* For one assignment of a partition. Borrows its arguments. */
Continuity *continuity_new(rd_kafka_t *kafka, AnchorProbe *probe, const ConsumeSettings *settings,
                           const char *topic, int32_t number);
void continuity_free(Continuity *continuity);

/* As of the latest fetch; negative before the first. */
LogBounds continuity_cached_bounds(const Continuity *continuity);

/* For a message, or the partition's end, that came at `offset` when `expected` was due. */
bool continuity_check_offset(const Continuity *continuity, int64_t expected, int64_t offset,
                             Fault **fault);

/* Asks where the group stood, and checks the first offset that came. Precedes the calls below. */
bool continuity_check_start(Continuity *continuity, int64_t first_offset, Fault **fault);

/*
 * For all the messages that have come, before any is written. If they are of another topic than
 * those before them, sets the offset to read again from.
 */
bool continuity_check_topic(Continuity *continuity, const GPtrArray *messages, int64_t *reread_from,
                            Fault **fault);

/* For when offsets have come to stand for other messages, and that has been dealt with. */
void continuity_forget_topic(Continuity *continuity);

/* Whether the tenant's watermark may be behind the messages that are being read. */
bool continuity_needs_claim(const Continuity *continuity, const DatabaseName *tenant);

/* For a watermark that was just claimed. If it is behind, sets the offset to read again from. */
bool continuity_check_claim(Continuity *continuity, const TenantWatermark *watermark,
                            int64_t *reread_from, Fault **fault);

/*
 * For the watermark's messages, before those below it are dropped. If it belongs to an earlier
 * topic of this name, sets the offset to read again from, once it has been put back to 0.
 */
bool continuity_check_repeats(const Continuity *continuity, const TenantWatermark *watermark,
                              const GPtrArray *messages, int64_t *reread_from, Fault **fault);

/* Notes where a tenant's watermark stands in its database. */
void continuity_set_position(Continuity *continuity, const char *tenant, int64_t position);

/* Gives an offset that is to be committed the metadata that continuity_check_start reads. */
void continuity_add_metadata(const Continuity *continuity, rd_kafka_topic_partition_t *offset);
