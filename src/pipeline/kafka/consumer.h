/* A member of the consumer group: polls, hands messages to their partitions, commits offsets. */
#pragma once

#include "src/pipeline/kafka/settings.h"

typedef struct {
    Counts counts;
    int64_t lag; /* messages that are still to be written; -1 if it never started */
} ConsumeResult;

/*
 * Runs until it is asked to stop, or has caught up with until_end. Fills in the result even if it
 * fails. An outage that outlasts retry_for fails with the blame on circumstance.
 */
bool consume_topics(const ConsumeSettings *settings, ConsumeResult *result, Fault **fault);

/* As in "3 written; lag 0". */
char *consume_result_format(const ConsumeResult *result);
