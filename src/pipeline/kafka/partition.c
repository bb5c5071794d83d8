#include "src/pipeline/kafka/partition.h"

#include <inttypes.h>

#include "src/pipeline/kafka/continuity.h"
#include "src/pipeline/kafka/outage.h"
#include "src/pipeline/kafka/unroutable.h"

/* How long tries of tenants that are down may fail in a row, while the others wait. */
#define TIME_FOR_TRIES (50 * G_TIME_SPAN_MILLISECOND)

enum {
    NO_OFFSET = -1
};

typedef enum {
    START_AWAITED,   /* nothing has come yet */
    START_UNCHECKED, /* against the group's offset */
    START_UNCLAIMED, /* checked, but not against the default tenant's watermark */
    START_CHECKED,   /* so the group's offset may move */
} StartState;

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

    GHashTable *down_tenants;
    int64_t first_new; /* the messages below this offset have been through a flush */
    Unroutable *unroutable;
};

Partition *partition_new(rd_kafka_t *kafka, AnchorProbe *probe, const ConsumeSettings *settings,
                         MessageWriter *writer, const char *topic, int32_t number)
{
    Partition *partition = g_new(Partition, 1);
    *partition = (Partition){ kafka, settings, writer, .number = number };
    partition->reread_from = partition->next_offset = partition->committed_offset = NO_OFFSET;
    partition->as_list = rd_kafka_topic_partition_list_new(1);
    partition->topic = rd_kafka_topic_partition_list_add(partition->as_list, topic, number)->topic;
    partition->continuity = continuity_new(kafka, probe, settings, partition->topic, number);
    partition->unwritten = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);
    partition->watermarks =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)tenant_watermark_free);
    partition->down_tenants = down_tenants_new();
    partition->unroutable = unroutable_new(writer);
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
    outage_clear(&partition->outage);
}

void partition_free(Partition *partition)
{
    end_outage(partition);
    continuity_free(partition->continuity);
    fault_free(partition->gap);
    g_ptr_array_unref(partition->unwritten);
    g_hash_table_unref(partition->watermarks);
    g_hash_table_unref(partition->down_tenants);
    unroutable_free(partition->unroutable);
    rd_kafka_topic_partition_list_destroy(partition->as_list);
    g_free(partition);
}

bool partition_is(const Partition *partition, const char *topic, int32_t number)
{
    return partition->number == number && g_str_equal(partition->topic, topic);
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

/* For when the offsets from there on have come to stand for other messages. */
static void forget_from(Partition *partition, int64_t offset)
{
    partition->first_new = MIN(partition->first_new, offset);
    unroutable_forget(partition->unroutable);
    continuity_forget_topic(partition->continuity);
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
        messages_drop_from(partition->unwritten, message->offset);
        g_hash_table_remove_all(partition->watermarks);
        forget_from(partition, message->offset);
    }
    partition->has_ended |= is_end;
    partition->next_offset = message->offset + !is_end;
    if (is_end)
        rd_kafka_message_destroy(message);
    else
        g_ptr_array_add(partition->unwritten,
                        message_writer_new_message(partition->writer, message));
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

static bool reset_watermark(Partition *partition, TenantWatermark *watermark, int64_t offset,
                            Fault **fault)
{
    /* Set first, since the reset may take effect and still report a failure. */
    continuity_set_position(partition->continuity, watermark->tenant.text, 0);
    if (!message_writer_reset(partition->writer, watermark, fault))
        return false;
    partition->reread_from = offset;
    forget_from(partition, offset);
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

    messages_drop_before(messages, watermark->position);
    bool written = message_writer_write(partition->writer, watermark, (Message **)messages->pdata,
                                        messages->len, bad, fault);
    continuity_set_position(partition->continuity, watermark->tenant.text, watermark->position);
    return written;
}

/* Notes a failed try. Fails with its cause once the outage has outlasted retry_for. */
static bool keep_down(Partition *partition, DownTenant *down, Fault *taken, Fault **fault)
{
    g_autoptr(Fault) cause = taken;
    bool is_new_cause = false;

    fault_prefix(&cause, "database %s: ", down->tenant.text);
    if (!outage_extend(&down->outage, cause, partition->settings->retry_for, &is_new_cause))
        return fault_pass(fault, g_steal_pointer(&cause));
    if (is_new_cause)
        partition->settings->observer->notice("%s, partition %" PRId32 ": going on without %s",
                                              partition->topic, partition->number, cause->message);
    return true;
}

/* After a claim has failed. Unless the tenant can be left behind, fails with that cause. */
static bool go_on_without(Partition *partition, const DatabaseName *tenant, int64_t offset,
                          Fault *taken, Fault **fault)
{
    DownTenant *down = NULL;

    if (fault_blame(taken) == BLAME_CIRCUMSTANCE &&
        message_writer_has_other_tenants(partition->writer))
        down = down_tenants_add(partition->down_tenants, tenant, offset);
    if (down)
        return keep_down(partition, down, taken, fault);
    fault_prefix(&taken, "database %s: ", tenant->text);
    return fault_pass(fault, taken);
}

static bool write_tenant(Partition *partition, GPtrArray *messages, Message **bad, Fault **fault)
{
    TenantWatermark *watermark = watermark_for(partition, &((Message *)messages->pdata[0])->tenant);
    const char *tenant = watermark->tenant.text;
    if (!*tenant)
        return unroutable_reject(partition->unroutable, watermark, messages, NULL, bad, fault);
    DownTenant *down = g_hash_table_lookup(partition->down_tenants, tenant);
    if (down) {
        down->offset = MIN(down->offset, messages_offset_at(messages, 0));
        return true;
    }

    g_autoptr(Fault) refusal = NULL;
    if (claim(partition, watermark, &refusal))
        return write_claimed(partition, watermark, messages, bad, fault) ||
               fault_prefix(fault, "database %s: ", tenant);
    if (refusal->code == FAULT_UNKNOWN_DATABASE &&
        !g_str_equal(tenant, message_writer_default_tenant(partition->writer)->text))
        return unroutable_reject(partition->unroutable, watermark, messages, refusal, bad, fault);
    return go_on_without(partition, &watermark->tenant, messages_offset_at(messages, 0),
                         g_steal_pointer(&refusal), fault);
}

static gboolean is_unclaimed(void *tenant G_GNUC_UNUSED, void *watermark, void *none G_GNUC_UNUSED)
{
    return !((const TenantWatermark *)watermark)->owner;
}

static bool is_rereading(const Partition *partition)
{
    return partition->next_offset >= 0 && partition->next_offset < partition->first_new;
}

static bool write_unwritten(Partition *partition, Message **bad, Fault **fault)
{
    GPtrArray *unwritten = partition->unwritten;
    int64_t end = unwritten->len > 0 ? messages_offset_at(unwritten, unwritten->len - 1) + 1 : 0;
    if (!message_writer_route(partition->writer, unwritten, partition->first_new, fault))
        return false;
    partition->first_new = MAX(partition->first_new, end);
    g_autoptr(GPtrArray) lists = messages_split_by_tenant(partition->unwritten);
    for (guint i = 0; i < lists->len; i++) {
        if (!write_tenant(partition, lists->pdata[i], bad, fault))
            return false;
        if (partition->reread_from != NO_OFFSET)
            return reread(partition, fault);
    }
    g_ptr_array_set_size(partition->unwritten, 0);
    /* Producers can send any number of unknown names, which must not fill memory. */
    g_hash_table_foreach_remove(partition->watermarks, is_unclaimed, NULL);
    if (g_hash_table_size(partition->down_tenants) == 0 && !is_rereading(partition))
        unroutable_forget(partition->unroutable);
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
    return go_on_without(partition, tenant, partition->first_offset, g_steal_pointer(&refusal),
                         fault);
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

static bool check_topic(Partition *partition, Fault **fault)
{
    if (!continuity_check_topic(partition->continuity, partition->unwritten,
                                &partition->reread_from, fault))
        return false;
    if (partition->reread_from != NO_OFFSET)
        forget_from(partition, partition->reread_from);
    return reread(partition, fault);
}

static bool write_up_to_gap(Partition *partition, Fault **fault)
{
    if (!check_start(partition, fault) || !check_topic(partition, fault) ||
        !write_up_to_bad(partition, fault))
        return false;
    return !partition->gap || fault_pass(fault, fault_copy(partition->gap));
}

/* Sets `*is_back` if its messages can now be written, or rejected for want of a database. */
static bool try_down_tenant(Partition *partition, DownTenant *down, bool *is_back, Fault **fault)
{
    Fault *refusal = NULL;

    *is_back = claim(partition, watermark_for(partition, &down->tenant), &refusal) ||
               fault_blame(refusal) != BLAME_CIRCUMSTANCE;
    if (!*is_back)
        return keep_down(partition, down, refusal, fault);
    fault_free(refusal);
    return true;
}

/* After a flush. One reading serves all the tenants that are back. */
static bool retry_down_tenants(Partition *partition, Fault **fault)
{
    gint64 until = g_get_monotonic_time() + TIME_FOR_TRIES;
    int64_t offset = partition->next_offset;
    bool is_back = true;
    bool goes_on = true;

    for (DownTenant *down; goes_on && (is_back || g_get_monotonic_time() < until) &&
                           (down = down_tenants_next_due(partition->down_tenants));) {
        goes_on = try_down_tenant(partition, down, &is_back, fault);
        if (partition->reread_from != NO_OFFSET)
            offset = MIN(offset, partition->reread_from);
        if (is_back) {
            offset = MIN(offset, down->offset);
            g_hash_table_remove(partition->down_tenants, down->tenant.text);
        }
    }
    partition->reread_from = offset < partition->next_offset ? offset : NO_OFFSET;
    return reread(partition, fault) && goes_on;
}

/* False once the outage has outlasted retry_for. */
static bool pause_for_outage(Partition *partition, const Fault *cause)
{
    bool is_new_cause = false;

    if (!partition_is_paused(partition))
        rd_kafka_pause_partitions(partition->kafka, partition->as_list);
    if (!outage_extend(&partition->outage, cause, partition->settings->retry_for, &is_new_cause))
        return false;
    if (is_new_cause)
        partition->settings->observer->notice("%s, partition %" PRId32 ": paused: %s",
                                              partition->topic, partition->number, cause->message);
    return true;
}

static bool write_or_pause(Partition *partition, bool is_retry, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    if (write_up_to_gap(partition, &failure)) {
        if (partition_is_paused(partition))
            partition->settings->observer->notice("%s, partition %" PRId32 ": resumed",
                                                  partition->topic, partition->number);
        end_outage(partition);
        if (!is_retry || retry_down_tenants(partition, &failure))
            return true;
    } else if (fault_blame(failure) == BLAME_CIRCUMSTANCE && pause_for_outage(partition, failure)) {
        return true;
    }
    fault_prefix(&failure, "%s, partition %" PRId32 ": ", partition->topic, partition->number);
    return fault_pass(fault, g_steal_pointer(&failure));
}

static bool flush_partition(Partition *partition, bool is_retry, Fault **fault)
{
    GQueue late = G_QUEUE_INIT;
    partition->late = &late;
    bool goes_on = write_or_pause(partition, is_retry, fault);
    partition->late = NULL;

    for (rd_kafka_message_t *message; (message = g_queue_pop_head(&late));) {
        if (goes_on)
            partition_add(partition, message);
        else
            rd_kafka_message_destroy(message);
    }
    return goes_on;
}

bool partition_flush(Partition *partition, Fault **fault)
{
    return flush_partition(partition, false, fault);
}

bool partition_retry(Partition *partition, Fault **fault)
{
    bool is_due = partition_is_paused(partition)
                      ? g_get_monotonic_time() >= partition->outage.retry_at
                      : down_tenants_next_due(partition->down_tenants) != NULL;
    return !is_due || flush_partition(partition, true, fault);
}

static int64_t committable_offset(const Partition *partition)
{
    int64_t unwritten = partition->unwritten->len > 0 ? messages_offset_at(partition->unwritten, 0)
                                                      : partition->next_offset;
    return down_tenants_first_offset(partition->down_tenants, unwritten);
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
    return partition->start == START_CHECKED && partition->unwritten->len == 0 && !partition->gap &&
           g_hash_table_size(partition->down_tenants) == 0 && !is_rereading(partition);
}

int64_t partition_lag(const Partition *partition)
{
    int64_t settled = committable_offset(partition);
    int64_t end = continuity_cached_bounds(partition->continuity).end;
    return settled < 0 ? 0 : MAX(end - settled, partition->unwritten->len);
}
