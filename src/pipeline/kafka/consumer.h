/* A member of the consumer group: polls, hands messages to their partitions, commits offsets. */
#pragma once

#include <stdatomic.h>

#include "src/pipeline/kafka/message_writer.h"

/*
 * Runs until `*stopping` is set, or it has caught up and was asked to stop there. `*lag` is what
 * was left. An outage that outlasts retry_for fails with the blame on circumstance.
 */
bool consume_topics(const ConsumeSettings *settings, MessageWriter *writer,
                    const atomic_bool *stopping, int64_t *lag, Fault **fault);
