#include "src/pipeline/kafka/anchor.h"

#include <inttypes.h>

struct AnchorProbe {
    rd_kafka_t *kafka;
    rd_kafka_queue_t *queue; /* one for all partitions, so that none keeps its last batch */
    GHashTable *topics;      /* by name */
};

Anchor anchor_of(Message *message)
{
    return (Anchor){ message->kafka->offset + 1,
                     fingerprint_extend((Fingerprint){ 0 }, &message, 1) };
}

bool anchor_equal(const Anchor *a, const Anchor *b)
{
    return a->position == b->position &&
           g_str_equal(a->fingerprint.last_checksum, b->fingerprint.last_checksum);
}

void anchor_append(GString *text, const Anchor *anchor)
{
    g_string_append_printf(text, "@%" PRId64 ":%s", anchor->position,
                           anchor->fingerprint.last_checksum);
}

void anchor_parse(const char *word, Anchor *anchor)
{
    if (*word != '@')
        return;
    char *rest;
    int64_t position = g_ascii_strtoll(word + 1, &rest, 10);
    if (position <= 0 || *rest != ':' || strlen(rest + 1) != CHECKSUM_DIGITS)
        return;
    *anchor = (Anchor){ position };
    g_strlcpy(anchor->fingerprint.last_checksum, rest + 1, CHECKSUM_DIGITS + 1);
}

AnchorProbe *anchor_probe_new(const ConsumeSettings **owner, Fault **fault)
{
    rd_kafka_t *kafka = kafka_client_open_probe(owner, fault);
    if (!kafka)
        return NULL;

    AnchorProbe *probe = g_new(AnchorProbe, 1);
    *probe = (AnchorProbe){ kafka, rd_kafka_queue_new(kafka) };
    probe->topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                          (GDestroyNotify)rd_kafka_topic_destroy);
    return probe;
}

void anchor_probe_free(AnchorProbe *probe)
{
    rd_kafka_queue_destroy(probe->queue);
    g_hash_table_unref(probe->topics);
    rd_kafka_destroy_flags(probe->kafka, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    g_free(probe);
}

static rd_kafka_resp_err_t compare(const Anchor *anchor, rd_kafka_message_t *found,
                                   bool *is_replaced)
{
    if (found->err == RD_KAFKA_RESP_ERR__PARTITION_EOF ||
        found->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    *is_replaced = !found->err && found->offset + 1 == anchor->position &&
                   !fingerprint_covers(&anchor->fingerprint, anchor->position, &(Message){ found });
    return found->err;
}

static rd_kafka_topic_t *find_topic(AnchorProbe *probe, const char *name)
{
    rd_kafka_topic_t *topic = g_hash_table_lookup(probe->topics, name);
    if (!topic && (topic = rd_kafka_topic_new(probe->kafka, name, NULL)))
        g_hash_table_insert(probe->topics, g_strdup(name), topic);
    return topic;
}

static rd_kafka_resp_err_t fetch_and_compare(AnchorProbe *probe, rd_kafka_topic_t *topic,
                                             int32_t partition, const Anchor *anchor,
                                             bool *is_replaced)
{
    if (!topic ||
        rd_kafka_consume_start_queue(topic, partition, anchor->position - 1, probe->queue) != 0)
        return rd_kafka_last_error();

    rd_kafka_message_t *found = rd_kafka_consume_queue(probe->queue, KAFKA_TIMEOUT_MS);
    rd_kafka_resp_err_t error = found ? compare(anchor, found, is_replaced) : rd_kafka_last_error();
    g_clear_pointer(&found, rd_kafka_message_destroy);
    rd_kafka_consume_stop(topic, partition);
    return error;
}

bool anchor_probe_check(AnchorProbe *probe, const char *topic, int32_t partition,
                        const Anchor *anchor, bool *is_replaced, Fault **fault)
{
    /* Events would pile up, and an old error would be taken for the answer. */
    rd_kafka_poll(probe->kafka, 0);
    for (rd_kafka_message_t *old; (old = rd_kafka_consume_queue(probe->queue, 0));)
        rd_kafka_message_destroy(old);

    *is_replaced = false;
    rd_kafka_resp_err_t error =
        fetch_and_compare(probe, find_topic(probe, topic), partition, anchor, is_replaced);
    return !error || fault_set(fault, FAULT_UNAVAILABLE, "cannot read offset %" PRId64 " again: %s",
                               anchor->position - 1, rd_kafka_err2str(error));
}
