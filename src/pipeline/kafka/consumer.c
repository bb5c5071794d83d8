#include "src/pipeline/kafka/consumer.h"

#include <inttypes.h>

#include "src/pipeline/kafka/partition.h"

#define TICK (50 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_REST (10 * G_TIME_SPAN_SECOND)
#define KEEP_ALIVE (500 * G_TIME_SPAN_MILLISECOND)

enum {
    /* Messages are written once they take this much memory, however new they are. */
    BATCH_BYTES = 16 * 1024 * 1024,
    MESSAGE_OVERHEAD = 400,
};

typedef struct {
    rd_kafka_resp_err_t event;
    rd_kafka_topic_partition_list_t *list; /* NULL if there is none */
} Rebalance;

typedef struct {
    const ConsumeSettings *settings;
    MessageWriter *writer;
    rd_kafka_t *kafka;
    AnchorProbe *probe;
    GPtrArray *partitions;
    guint latest_partition; /* messages come in runs from one */
    bool has_joined;        /* at some time */
    bool is_assigned;       /* and no rebalance is under way */
    bool is_flushing;
    Rebalance deferred; /* until the flush has ended */
    guint latest_retry;
    gint64 retry_at; /* none is made before */
    size_t batch_bytes;
    gint64 polled_at;
    gint64 started_at;
    gint64 flush_at; /* 0 while nothing new has come */
    gint64 report_at;
    char *latest_report;
    Fault *fault; /* why it has to stop */
} Consumer;

static Partition *find_partition(Consumer *consumer, const char *topic, int32_t number)
{
    for (guint i = 0; i < consumer->partitions->len; i++) {
        guint index = (consumer->latest_partition + i) % consumer->partitions->len;
        if (partition_is(consumer->partitions->pdata[index], topic, number))
            return consumer->partitions->pdata[consumer->latest_partition = index];
    }
    return NULL;
}

/* A commit that is lost costs only a second reading, since the watermarks drop the repeats. */
static void commit_offsets(Consumer *consumer, bool is_final)
{
    g_autoptr(rd_kafka_topic_partition_list_t) offsets = rd_kafka_topic_partition_list_new(1);
    for (guint i = 0; i < consumer->partitions->len; i++)
        partition_add_commit_offset(consumer->partitions->pdata[i], is_final, offsets);
    if (offsets->cnt > 0 && !rd_kafka_assignment_lost(consumer->kafka))
        rd_kafka_commit(consumer->kafka, offsets, !is_final);
}

static void change_partitions(Consumer *consumer, const rd_kafka_topic_partition_list_t *list,
                              bool gained)
{
    for (int i = 0; i < list->cnt; i++) {
        const rd_kafka_topic_partition_t *changed = &list->elems[i];
        g_ptr_array_remove(consumer->partitions,
                           find_partition(consumer, changed->topic, changed->partition));
        if (gained)
            g_ptr_array_add(consumer->partitions,
                            partition_new(consumer->kafka, consumer->probe, consumer->settings,
                                          consumer->writer, changed->topic, changed->partition));
    }
}

static void on_rebalance(rd_kafka_t *kafka, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *list, void *context)
{
    Consumer *consumer = context;
    bool gained = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    /* librdkafka waits for the call that assigns, which need not be made from here. */
    if (consumer->is_flushing) {
        consumer->deferred = (Rebalance){ event, rd_kafka_topic_partition_list_copy(list) };
        rd_kafka_yield(kafka);
        return;
    }
    if (!gained)
        commit_offsets(consumer, true);
    change_partitions(consumer, list, gained);
    consumer->is_assigned = gained;
    consumer->has_joined |= gained;

    if (g_strcmp0(rd_kafka_rebalance_protocol(kafka), "COOPERATIVE") == 0)
        rd_kafka_error_destroy(
            (gained ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(kafka, list));
    else
        rd_kafka_assign(kafka, gained ? list : NULL);
    if (gained)
        consumer->settings->observer->notice("assigned %u partition%s", consumer->partitions->len,
                                             plural(consumer->partitions->len));
}

/* Errors that waiting cannot mend, and those after which librdkafka would skip messages. */
static bool is_fatal(const Consumer *consumer, rd_kafka_resp_err_t error)
{
    switch (error) {
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
        return true;
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
        return !consumer->has_joined;
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
        return consumer->settings->until_end;
    default:
        return false;
    }
}

/* librdkafka has logged these already. */
static void on_error(rd_kafka_t *kafka, int error, const char *reason, void *context)
{
    Consumer *consumer = context;
    char cause[512];
    if (is_fatal(consumer, error))
        fault_set(&consumer->fault, FAULT_BAD_REQUEST, "Kafka: %s",
                  rd_kafka_fatal_error(kafka, cause, sizeof cause) ? cause : reason);
}

static void dispatch_message(Consumer *consumer, rd_kafka_message_t *message)
{
    bool is_error = message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF;
    Partition *partition =
        is_error ? NULL
                 : find_partition(consumer, rd_kafka_topic_name(message->rkt), message->partition);
    if (partition) {
        consumer->batch_bytes += message->len + message->key_len + MESSAGE_OVERHEAD;
        if (!consumer->flush_at)
            consumer->flush_at = g_get_monotonic_time() + consumer->settings->flush_interval;
        partition_add(partition, message);
        return;
    }
    if (is_fatal(consumer, message->err))
        on_error(consumer->kafka, message->err, rd_kafka_message_errstr(message), consumer);
    else if (is_error)
        consumer->settings->observer->notice("Kafka: %s", rd_kafka_message_errstr(message));
    rd_kafka_message_destroy(message);
}

static void poll_once(Consumer *consumer, int timeout_ms)
{
    rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer->kafka, timeout_ms);
    consumer->polled_at = g_get_monotonic_time();
    if (message)
        dispatch_message(consumer, message);
}

static void poll_for_a_tick(Consumer *consumer)
{
    gint64 until = g_get_monotonic_time() + TICK;
    for (GTimeSpan left = TICK; left > 0 && consumer->batch_bytes < BATCH_BYTES && !consumer->fault;
         left = until - g_get_monotonic_time())
        poll_once(consumer, (int)(left / G_TIME_SPAN_MILLISECOND) + 1);
}

/* A member that does not poll for max.poll.interval.ms leaves its group, and a write may wait. */
static bool stay_in_group(void *context, int64_t sent G_GNUC_UNUSED)
{
    Consumer *consumer = context;
    if (!consumer->deferred.list && g_get_monotonic_time() - consumer->polled_at >= KEEP_ALIVE)
        poll_once(consumer, 0);
    return true;
}

/* A deferred rebalance ends the flush, since the rest of the group is waiting for it. */
static bool may_write(const Consumer *consumer)
{
    return !consumer->fault && !consumer->deferred.list;
}

static void write_partition(Consumer *consumer, Partition *partition,
                            bool (*write)(Partition *, Fault **))
{
    Fault *fault = NULL;
    if (!write(partition, &fault))
        fault_pass(&consumer->fault, fault);
    stay_in_group(consumer, 0);
}

static void flush_unpaused(Consumer *consumer)
{
    consumer->flush_at = 0;
    consumer->batch_bytes = 0;
    for (guint i = 0; i < consumer->partitions->len && may_write(consumer); i++) {
        if (!partition_is_paused(consumer->partitions->pdata[i]))
            write_partition(consumer, consumer->partitions->pdata[i], partition_flush);
    }
}

/* Round robin, and with a rest after slow tries, so that they leave time for what is healthy. */
static void retry_outages(Consumer *consumer)
{
    enum {
        REST_PER_TRY = 2
    };
    const GPtrArray *partitions = consumer->partitions;
    gint64 start = g_get_monotonic_time();
    for (guint i = 0; i < partitions->len && may_write(consumer) && start >= consumer->retry_at;
         i++) {
        consumer->latest_retry = (consumer->latest_retry + 1) % partitions->len;
        write_partition(consumer, partitions->pdata[consumer->latest_retry], partition_retry);
        GTimeSpan spent = g_get_monotonic_time() - start;
        if (spent >= TICK)
            consumer->retry_at = start + spent + MIN(spent * REST_PER_TRY, LONGEST_REST);
    }
}

static void flush(Consumer *consumer, bool is_due)
{
    consumer->is_flushing = true;
    if (is_due)
        flush_unpaused(consumer);
    retry_outages(consumer);
    consumer->is_flushing = false;
    commit_offsets(consumer, false);

    g_autoptr(rd_kafka_topic_partition_list_t) list = g_steal_pointer(&consumer->deferred.list);
    if (!list)
        return;
    on_rebalance(consumer->kafka, consumer->deferred.event, list, consumer);
    /* The rebalance may have cut the flush short for partitions that are still ours. */
    consumer->flush_at = g_get_monotonic_time();
}

typedef struct {
    bool has_ended;
    bool is_drained;
    int64_t lag;
} ConsumerProgress;

static ConsumerProgress sum_progress(const Consumer *consumer)
{
    ConsumerProgress sum = { consumer->is_assigned, true };
    for (guint i = 0; i < consumer->partitions->len; i++) {
        Partition *partition = consumer->partitions->pdata[i];
        sum.has_ended &= partition_has_ended(partition);
        sum.is_drained &= partition_is_drained(partition);
        sum.lag += partition_lag(partition);
    }
    return sum;
}

static bool has_caught_up(const Consumer *consumer)
{
    ConsumerProgress sum = sum_progress(consumer);
    return sum.has_ended && sum.is_drained;
}

static ConsumeResult result_so_far(const Consumer *consumer)
{
    return (ConsumeResult){ message_writer_counts(consumer->writer), sum_progress(consumer).lag };
}

char *consume_result_format(const ConsumeResult *result)
{
    g_autofree char *counts = counts_format(result->counts);
    return g_strdup_printf("%s; lag %" PRId64, counts, result->lag);
}

static void report_counts(Consumer *consumer, gint64 now)
{
    const ConsumeSettings *settings = consumer->settings;
    if (!consumer->has_joined || settings->report_interval == NO_LIMIT || now < consumer->report_at)
        return;
    ConsumeResult result = result_so_far(consumer);
    g_autofree char *previous = consumer->latest_report;
    consumer->latest_report = consume_result_format(&result);
    if (settings->shows_progress) {
        settings->observer->progress(consumer->latest_report);
        return;
    }
    consumer->report_at = now + settings->report_interval;
    if (previous && !g_str_equal(previous, consumer->latest_report))
        settings->observer->notice("%s", consumer->latest_report);
}

static void run(Consumer *consumer)
{
    const ConsumeSettings *settings = consumer->settings;
    while (!consumer->fault) {
        poll_for_a_tick(consumer);
        gint64 now = g_get_monotonic_time();
        bool is_last = *settings->stopping;
        bool at_end = settings->until_end && sum_progress(consumer).has_ended;
        flush(consumer, is_last || at_end || consumer->batch_bytes >= BATCH_BYTES ||
                            (consumer->flush_at && now >= consumer->flush_at));
        report_counts(consumer, now);
        if (is_last || (at_end && has_caught_up(consumer)))
            return;
        if (!consumer->has_joined && settings->retry_for != NO_LIMIT &&
            now - consumer->started_at > MAX(settings->retry_for, 10 * G_TIME_SPAN_SECOND))
            fault_set(&consumer->fault, FAULT_UNAVAILABLE, "could not join the group at %s",
                      settings->brokers);
    }
}

static bool subscribe(Consumer *consumer)
{
    g_auto(GStrv) names = g_strsplit(consumer->settings->topic, ",", -1);
    g_autoptr(rd_kafka_topic_partition_list_t) topics = rd_kafka_topic_partition_list_new(1);
    for (char **name = names; *name; name++)
        rd_kafka_topic_partition_list_add(topics, g_strstrip(*name), RD_KAFKA_PARTITION_UA);
    rd_kafka_poll_set_consumer(consumer->kafka);
    rd_kafka_resp_err_t error = rd_kafka_subscribe(consumer->kafka, topics);
    return !error || fault_set(&consumer->fault, FAULT_BAD_REQUEST, "cannot subscribe to %s: %s",
                               consumer->settings->topic, rd_kafka_err2str(error));
}

static void join_and_run(Consumer *consumer, ConsumeResult *result)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    rd_kafka_conf_set_error_cb(conf, on_error);
    consumer->kafka =
        kafka_client_open(RD_KAFKA_CONSUMER, conf, &consumer->settings, &consumer->fault);
    if (!consumer->kafka)
        return;

    consumer->partitions = g_ptr_array_new_with_free_func((GDestroyNotify)partition_free);
    if (subscribe(consumer))
        run(consumer);
    *result = result_so_far(consumer);
    rd_kafka_consumer_close(consumer->kafka);
    /* Messages must be freed before their client is. */
    g_ptr_array_unref(consumer->partitions);
    rd_kafka_destroy(consumer->kafka);
}

bool consume_topics(const ConsumeSettings *settings, ConsumeResult *result, Fault **fault)
{
    *result = (ConsumeResult){ .lag = -1 };
    Consumer consumer = { settings, .started_at = g_get_monotonic_time() };
    consumer.writer = message_writer_new(settings, (Ticker){ stay_in_group, &consumer }, fault);
    if (!consumer.writer)
        return false;
    consumer.probe = anchor_probe_new(&consumer.settings, &consumer.fault);
    if (consumer.probe) {
        join_and_run(&consumer, result);
        anchor_probe_free(consumer.probe);
    }
    message_writer_free(consumer.writer);
    g_free(consumer.latest_report);
    return !consumer.fault || fault_pass(fault, consumer.fault);
}
