/* A partition while it is assigned to this consumer: its unwritten messages and its watermarks. */
#pragma once

#include "src/pipeline/kafka/anchor.h"
#include "src/pipeline/kafka/message_writer.h"

typedef struct Partition Partition;

/* Borrows all but `topic`. */
Partition *partition_new(rd_kafka_t *kafka, AnchorProbe *probe, const ConsumeSettings *settings,
                         MessageWriter *writer, const char *topic, int32_t number);

/* Drops what is unwritten, which the partition's next consumer reads again. */
void partition_free(Partition *partition);

bool partition_is(const Partition *partition, const char *topic, int32_t number);

/* Takes a message, or librdkafka's mark of the partition's end, even during a flush. */
void partition_add(Partition *partition, rd_kafka_message_t *message);

/*
 * Writes what is waiting. It goes on without a tenant that is down, if there are others, and in any
 * other outage it pauses the partition. Fails if the command has to stop, as at a bad message or a
 * gap, having written all that came before.
 */
bool partition_flush(Partition *partition, Fault **fault);

/* The same if a pause, or a tenant that is down, is due for a try. It makes that try too. */
bool partition_retry(Partition *partition, Fault **fault);

/* Adds the offset up to which every tenant has committed, if that has moved or `always`. */
void partition_add_commit_offset(Partition *partition, bool always,
                                 rd_kafka_topic_partition_list_t *offsets);

bool partition_is_paused(const Partition *partition);

/* Whether it has reached its end at some time, leaving aside what is unwritten. */
bool partition_has_ended(Partition *partition);

/* Whether all that has arrived has been checked and written. */
bool partition_is_drained(const Partition *partition);

/* How many messages are still to be written, as far as is known. */
int64_t partition_lag(const Partition *partition);
