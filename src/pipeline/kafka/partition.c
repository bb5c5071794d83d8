#include "src/pipeline/kafka/partition.h"

#include <inttypes.h>

#include "src/pipeline/kafka/continuity.h"

#define MIN_RETRY_DELAY (200 * G_TIME_SPAN_MILLISECOND)
#define MAX_RETRY_DELAY (5 * G_TIME_SPAN_SECOND)

enum {
    NO_OFFSET = -1
};

typedef enum {
    START_AWAITED,   /* nothing has come yet */
    START_UNCHECKED, /* against the group's offset */
    START_UNCLAIMED, /* checked, but not against the default tenant's watermark */
    START_CHECKED,   /* so the group's offset may move */
} StartState;

typedef struct {
    gint64 since; /* 0 if there is no outage */
    gint64 retry_at;
    char *cause;
} Outage;

struct Partition {
    rd_kafka_t *kafka;
    const ConsumeSettings *settings;
    MessageWriter *writer;
    rd_kafka_topic_partition_list_t *as_list;
    const char *topic;
    int32_t number;

    Continuity *continuity;
    StartState start;
    int64_t first_offset;
    int64_t reread_from; /* NO_OFFSET unless a check has found a watermark behind */
    Fault *gap;          /* which stops the command, once what came before it is written */

    GPtrArray *unwritten;   /* of Message, in order */
    GQueue *late;           /* during a flush, what arrives meanwhile; else NULL */
    GHashTable *watermarks; /* by tenant */
    int64_t next_offset;    /* past all that has arrived */
    int64_t committed_offset;
    bool has_ended;
    Outage outage;
};

Partition *partition_new(rd_kafka_t *kafka, const ConsumeSettings *settings, MessageWriter *writer,
                         const char *topic, int32_t number)
{
    Partition *partition = g_new(Partition, 1);
    *partition = (Partition){ kafka, settings, writer, .number = number };
    partition->reread_from = partition->next_offset = partition->committed_offset = NO_OFFSET;
    partition->as_list = rd_kafka_topic_partition_list_new(1);
    partition->topic = rd_kafka_topic_partition_list_add(partition->as_list, topic, number)->topic;
    partition->continuity = continuity_new(kafka, settings, partition->topic, number);
    partition->unwritten = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);
    partition->watermarks =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)tenant_watermark_free);
    return partition;
}

bool partition_is_paused(const Partition *partition)
{
    return partition->outage.since;
}

static void end_outage(Partition *partition)
{
    if (partition_is_paused(partition))
        rd_kafka_resume_partitions(partition->kafka, partition->as_list);
    g_free(partition->outage.cause);
    partition->outage = (Outage){ 0 };
}

void partition_free(Partition *partition)
{
    end_outage(partition);
    continuity_free(partition->continuity);
    fault_free(partition->gap);
    g_ptr_array_unref(partition->unwritten);
    g_hash_table_unref(partition->watermarks);
    rd_kafka_topic_partition_list_destroy(partition->as_list);
    g_free(partition);
}

bool partition_is(const Partition *partition, const char *topic, int32_t number)
{
    return partition->number == number && g_str_equal(partition->topic, topic);
}

static int64_t offset_at(const GPtrArray *messages, guint index)
{
    return ((const Message *)messages->pdata[index])->kafka->offset;
}

static bool check_next_offset(Partition *partition, int64_t offset)
{
    if (partition->start == START_AWAITED) {
        partition->start = START_UNCHECKED;
        partition->first_offset = offset;
        return true;
    }
    return !partition->gap && continuity_check_offset(partition->continuity, partition->next_offset,
                                                      offset, &partition->gap);
}

void partition_add(Partition *partition, rd_kafka_message_t *message)
{
    bool is_end = message->err;
    if (partition->late) {
        g_queue_push_tail(partition->late, message);
        return;
    }
    if (!check_next_offset(partition, message->offset)) {
        rd_kafka_message_destroy(message);
        return;
    }
    /* The log has been cut back or made anew, so the watermarks need checking against it. */
    if (message->offset < partition->next_offset) {
        guint kept = 0;
        while (kept < partition->unwritten->len &&
               offset_at(partition->unwritten, kept) < message->offset)
            kept++;
        g_ptr_array_set_size(partition->unwritten, (gint)kept);
        g_hash_table_remove_all(partition->watermarks);
    }
    partition->has_ended |= is_end;
    partition->next_offset = message->offset + !is_end;
    if (is_end)
        rd_kafka_message_destroy(message);
    else
        g_ptr_array_add(partition->unwritten,
                        message_new(message, message_writer_default_tenant(partition->writer)));
}

/* Seeks back to reread_from, if a check has set that. */
static bool reread(Partition *partition, Fault **fault)
{
    int64_t offset = partition->reread_from;
    if (offset == NO_OFFSET)
        return true;
    partition->settings->observer->notice("%s, partition %" PRId32
                                          ": reading again from offset %" PRId64,
                                          partition->topic, partition->number, offset);
    g_ptr_array_set_size(partition->unwritten, 0);
    g_queue_clear_full(partition->late, (GDestroyNotify)rd_kafka_message_destroy);
    fault_clear(&partition->gap);
    partition->reread_from = NO_OFFSET;
    partition->next_offset = offset;
    partition->has_ended = false;

    rd_kafka_topic_partition_t *as_list = &partition->as_list->elems[0];
    as_list->offset = offset;
    rd_kafka_error_t *error =
        rd_kafka_seek_partitions(partition->kafka, partition->as_list, KAFKA_TIMEOUT_MS);
    rd_kafka_resp_err_t code = error ? rd_kafka_error_code(error) : as_list->err;
    rd_kafka_error_destroy(error);
    return !code || fault_set(fault, FAULT_BAD_REQUEST, "cannot go back to offset %" PRId64 ": %s",
                              offset, rd_kafka_err2str(code));
}

static bool claim(Partition *partition, TenantWatermark *watermark, Fault **fault)
{
    if (watermark->owner)
        return true;
    if (rd_kafka_assignment_lost(partition->kafka))
        return fault_set(fault, FAULT_UNAVAILABLE, "the partition has gone to another consumer");
    if (message_writer_claim(partition->writer, watermark, fault) &&
        continuity_check_claim(partition->continuity, watermark, &partition->reread_from, fault))
        return true;
    g_clear_pointer(&watermark->owner, g_free);
    return false;
}

static TenantWatermark *watermark_for(Partition *partition, const DatabaseName *tenant)
{
    TenantWatermark *watermark = g_hash_table_lookup(partition->watermarks, tenant->text);
    if (!watermark) {
        watermark = tenant_watermark_new(partition->settings->group, partition->topic,
                                         partition->number, tenant);
        g_hash_table_insert(partition->watermarks, watermark->tenant.text, watermark);
    }
    return watermark;
}

/* Leaves in `messages` those from the watermark on. */
static void drop_written(GPtrArray *messages, const TenantWatermark *watermark)
{
    guint done = 0;
    while (done < messages->len && offset_at(messages, done) < watermark->position)
        done++;
    g_ptr_array_remove_range(messages, 0, done);
}

/* Their watermark exists only in memory, where it keeps a retry from rejecting them twice. */
static bool reject_without_database(Partition *partition, TenantWatermark *watermark,
                                    GPtrArray *messages, const Fault *cause, Message **bad,
                                    Fault **fault)
{
    int64_t end = offset_at(messages, messages->len - 1) + 1;
    drop_written(messages, watermark);
    for (guint i = 0; cause && i < messages->len; i++)
        fault_pass(&((Message *)messages->pdata[i])->fault, fault_copy(cause));
    if (!message_writer_reject(partition->writer, (Message **)messages->pdata, messages->len, bad,
                               fault))
        return false;
    watermark->position = end;
    return true;
}

static bool reset_watermark(Partition *partition, TenantWatermark *watermark, int64_t offset,
                            Fault **fault)
{
    /* Set first, since the reset may take effect and still report a failure. */
    continuity_set_position(partition->continuity, watermark->tenant.text, 0);
    if (!message_writer_reset(partition->writer, watermark, fault))
        return false;
    partition->reread_from = offset;
    return true;
}

static bool write_claimed(Partition *partition, TenantWatermark *watermark, GPtrArray *messages,
                          Message **bad, Fault **fault)
{
    int64_t new_start = NO_OFFSET;
    if (partition->reread_from != NO_OFFSET)
        return true;
    if (!continuity_check_repeats(partition->continuity, watermark, messages, &new_start, fault))
        return false;
    if (new_start != NO_OFFSET)
        return reset_watermark(partition, watermark, new_start, fault);

    drop_written(messages, watermark);
    bool written = message_writer_write(partition->writer, watermark, (Message **)messages->pdata,
                                        messages->len, bad, fault);
    continuity_set_position(partition->continuity, watermark->tenant.text, watermark->position);
    return written;
}

static bool write_tenant(Partition *partition, GPtrArray *messages, Message **bad, Fault **fault)
{
    TenantWatermark *watermark = watermark_for(partition, &((Message *)messages->pdata[0])->tenant);
    const char *tenant = watermark->tenant.text;
    if (!*tenant)
        return reject_without_database(partition, watermark, messages, NULL, bad, fault);

    g_autoptr(Fault) refusal = NULL;
    if (claim(partition, watermark, &refusal))
        return write_claimed(partition, watermark, messages, bad, fault) ||
               fault_prefix(fault, "database %s: ", tenant);
    if (refusal->code == FAULT_UNKNOWN_DATABASE &&
        !g_str_equal(tenant, message_writer_default_tenant(partition->writer)->text))
        return reject_without_database(partition, watermark, messages, refusal, bad, fault);
    fault_prefix(&refusal, "database %s: ", tenant);
    return fault_pass(fault, g_steal_pointer(&refusal));
}

/* A list of messages for each tenant, in the order of their first ones. */
static GPtrArray *split_by_tenant(const GPtrArray *messages)
{
    GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_tenant = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < messages->len; i++) {
        Message *message = messages->pdata[i];
        GPtrArray *list = g_hash_table_lookup(by_tenant, message->tenant.text);
        if (!list) {
            list = g_ptr_array_new();
            g_ptr_array_add(lists, list);
            g_hash_table_insert(by_tenant, message->tenant.text, list);
        }
        g_ptr_array_add(list, message);
    }
    return lists;
}

static gboolean is_unclaimed(void *tenant G_GNUC_UNUSED, void *watermark, void *none G_GNUC_UNUSED)
{
    return !((const TenantWatermark *)watermark)->owner;
}

static bool write_unwritten(Partition *partition, Message **bad, Fault **fault)
{
    if (!message_writer_route(partition->writer, partition->unwritten, fault))
        return false;
    g_autoptr(GPtrArray) lists = split_by_tenant(partition->unwritten);
    for (guint i = 0; i < lists->len; i++) {
        if (!write_tenant(partition, lists->pdata[i], bad, fault))
            return false;
        if (partition->reread_from != NO_OFFSET)
            return reread(partition, fault);
    }
    g_ptr_array_set_size(partition->unwritten, 0);
    /* Producers can send any number of unknown names, which must not fill memory. */
    g_hash_table_foreach_remove(partition->watermarks, is_unclaimed, NULL);
    return true;
}

/* Writes what comes before the first bad message, and fails with that message's fault. */
static bool write_up_to_bad(Partition *partition, Fault **fault)
{
    g_autoptr(Fault) stop = NULL;
    for (;;) {
        Message *bad = NULL;
        g_autoptr(Fault) failure = NULL;
        guint index;
        if (write_unwritten(partition, &bad, &failure))
            return !stop || fault_pass(fault, g_steal_pointer(&stop));
        /* Messages have been dropped, so an outage cannot be waited out. */
        if (!bad || !g_ptr_array_find(partition->unwritten, bad, &index))
            return fault_pass(fault, stop ? g_steal_pointer(&stop) : g_steal_pointer(&failure));

        partition->next_offset = bad->kafka->offset;
        g_ptr_array_set_size(partition->unwritten, (gint)index);
        fault_clear(&stop);
        stop = g_steal_pointer(&failure);
        fault_prefix(&stop, "offset %" PRId64 ": ", partition->next_offset);
        if (!stop->hint && partition->settings->write.max_errors == 0)
            fault_hint(&stop, "--dead-letter-topic or --rejects sets such messages aside");
    }
}

/* Other tenants' watermarks are checked at their first message, which may never come. */
static bool check_default_tenant(Partition *partition, Fault **fault)
{
    const DatabaseName *tenant = message_writer_default_tenant(partition->writer);
    g_autoptr(Fault) refusal = NULL;
    if (!continuity_needs_claim(partition->continuity, tenant))
        return true;
    if (claim(partition, watermark_for(partition, tenant), &refusal))
        return reread(partition, fault);
    if (refusal->code == FAULT_UNKNOWN_DATABASE)
        return true;
    fault_prefix(&refusal, "database %s: ", tenant->text);
    return fault_pass(fault, g_steal_pointer(&refusal));
}

static bool check_start(Partition *partition, Fault **fault)
{
    if (partition->start == START_UNCHECKED) {
        if (!continuity_check_start(partition->continuity, partition->first_offset, fault))
            return false;
        partition->start = START_UNCLAIMED;
    }
    if (partition->start == START_UNCLAIMED) {
        if (!check_default_tenant(partition, fault))
            return false;
        partition->start = START_CHECKED;
    }
    return true;
}

static bool write_up_to_gap(Partition *partition, Fault **fault)
{
    if (!check_start(partition, fault) || !write_up_to_bad(partition, fault))
        return false;
    return !partition->gap || fault_pass(fault, fault_copy(partition->gap));
}

/* False once the outage has outlasted retry_for. */
static bool pause_for_outage(Partition *partition, const Fault *cause)
{
    Outage *outage = &partition->outage;
    gint64 now = g_get_monotonic_time();
    if (!outage->since) {
        outage->since = now;
        rd_kafka_pause_partitions(partition->kafka, partition->as_list);
    }
    GTimeSpan patience = partition->settings->retry_for;
    if (patience != NO_LIMIT && now - outage->since >= patience)
        return false;
    outage->retry_at = now + CLAMP(now - outage->since, MIN_RETRY_DELAY, MAX_RETRY_DELAY);
    if (g_strcmp0(outage->cause, cause->message) != 0)
        partition->settings->observer->notice("%s, partition %" PRId32 ": paused: %s",
                                              partition->topic, partition->number, cause->message);
    g_free(outage->cause);
    outage->cause = g_strdup(cause->message);
    return true;
}

static bool write_or_pause(Partition *partition, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    if (write_up_to_gap(partition, &failure)) {
        if (partition_is_paused(partition))
            partition->settings->observer->notice("%s, partition %" PRId32 ": resumed",
                                                  partition->topic, partition->number);
        end_outage(partition);
        return true;
    }
    if (fault_blame(failure) == BLAME_CIRCUMSTANCE && pause_for_outage(partition, failure))
        return true;
    fault_prefix(&failure, "%s, partition %" PRId32 ": ", partition->topic, partition->number);
    return fault_pass(fault, g_steal_pointer(&failure));
}

bool partition_flush(Partition *partition, Fault **fault)
{
    if (g_get_monotonic_time() < partition->outage.retry_at)
        return true;
    GQueue late = G_QUEUE_INIT;
    partition->late = &late;
    bool goes_on = write_or_pause(partition, fault);
    partition->late = NULL;

    for (rd_kafka_message_t *message; (message = g_queue_pop_head(&late));) {
        if (goes_on)
            partition_add(partition, message);
        else
            rd_kafka_message_destroy(message);
    }
    return goes_on;
}

static int64_t committable_offset(const Partition *partition)
{
    return partition->unwritten->len > 0 ? offset_at(partition->unwritten, 0)
                                         : partition->next_offset;
}

void partition_add_commit_offset(Partition *partition, bool always,
                                 rd_kafka_topic_partition_list_t *offsets)
{
    int64_t offset = committable_offset(partition);
    if (partition->start != START_CHECKED || (!always && offset == partition->committed_offset))
        return;
    rd_kafka_topic_partition_t *listed =
        rd_kafka_topic_partition_list_add(offsets, partition->topic, partition->number);
    listed->offset = partition->committed_offset = offset;
    continuity_add_metadata(partition->continuity, listed);
}

/* Pausing may discard the mark of the end, which does not come a second time. */
bool partition_has_ended(Partition *partition)
{
    int64_t end = continuity_cached_bounds(partition->continuity).end;
    rd_kafka_position(partition->kafka, partition->as_list);
    partition->has_ended |= end >= 0 && partition->as_list->elems[0].offset >= end;
    return partition->has_ended;
}

bool partition_is_drained(const Partition *partition)
{
    return partition->start == START_CHECKED && partition->unwritten->len == 0 && !partition->gap;
}

int64_t partition_lag(const Partition *partition)
{
    int64_t settled = committable_offset(partition);
    int64_t end = continuity_cached_bounds(partition->continuity).end;
    return settled < 0 ? 0 : MAX(end - settled, partition->unwritten->len);
}
