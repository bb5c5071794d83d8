/* Opens librdkafka's clients with the user's properties. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "src/pipeline/kafka/settings.h"

enum {
    KAFKA_TIMEOUT_MS = 10000 /* for a question to a broker */
};

/*
 * Takes `conf`, which has the caller's callbacks. Their context is `owner`, the first member of the
 * caller's struct. A consumer commits only when told to, and reports the end of a partition. Fails
 * with FAULT_BAD_REQUEST.
 */
rd_kafka_t *kafka_client_open(rd_kafka_type_t type, rd_kafka_conf_t *conf,
                              const ConsumeSettings **owner, Fault **fault);

/* The same, for a consumer that fetches single messages and takes no part in the group. */
rd_kafka_t *kafka_client_open_probe(const ConsumeSettings **owner, Fault **fault);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_topic_partition_list_t,
                              rd_kafka_topic_partition_list_destroy)
