#include "src/pipeline/kafka/continuity.h"

#include <inttypes.h>

/* An offset's metadata is this, the anchor, and TENANT=POSITION for each watermark, as words. */
#define METADATA_MARK "penstock"

enum {
    METADATA_SIZE = 2048 /* brokers take 4096 bytes by default */
};

struct Continuity {
    rd_kafka_t *kafka;
    const ConsumeSettings *settings;
    const char *topic;
    int32_t number;

    AnchorProbe *probe;
    Anchor anchor; /* the latest message that has been checked */

    GHashTable *positions; /* by tenant: how far its watermark is known to have come */
    /* Where reading began if the group had no offset, which Kafka forgets after a while; else 0. */
    int64_t unconfirmed_start;
};

Continuity *continuity_new(rd_kafka_t *kafka, AnchorProbe *probe, const ConsumeSettings *settings,
                           const char *topic, int32_t number)
{
    Continuity *continuity = g_new(Continuity, 1);
    *continuity = (Continuity){ kafka, settings, topic, number, probe };
    continuity->positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return continuity;
}

void continuity_free(Continuity *continuity)
{
    g_hash_table_unref(continuity->positions);
    g_free(continuity);
}

LogBounds continuity_cached_bounds(const Continuity *continuity)
{
    LogBounds log = { -1, -1 };
    rd_kafka_get_watermark_offsets(continuity->kafka, continuity->topic, continuity->number,
                                   &log.start, &log.end);
    return log;
}

static bool query_bounds(const Continuity *continuity, LogBounds *log, Fault **fault)
{
    rd_kafka_resp_err_t error =
        rd_kafka_query_watermark_offsets(continuity->kafka, continuity->topic, continuity->number,
                                         &log->start, &log->end, KAFKA_TIMEOUT_MS);
    return !error || fault_set(fault, FAULT_UNAVAILABLE, "cannot find the partition's ends: %s",
                               rd_kafka_err2str(error));
}

/* Takes `loss`. */
static bool accept_loss(const Continuity *continuity, Fault *loss, Fault **fault)
{
    if (!continuity->settings->accept_data_loss)
        return fault_pass(fault, loss);
    continuity->settings->observer->notice("warning: %s, partition %" PRId32 ": %s",
                                           continuity->topic, continuity->number, loss->message);
    fault_free(loss);
    return true;
}

static bool accept_gap(const Continuity *continuity, int64_t from, int64_t to, Fault **fault)
{
    Fault *loss = fault_new(FAULT_FENCED,
                            "offsets %" PRId64 " to %" PRId64
                            " are gone: Kafka deleted them before they were written",
                            from, to - 1);
    fault_hint(&loss, "--accept-data-loss goes on without them");
    return accept_loss(continuity, loss, fault);
}

/* Takes `loss`. */
static bool accept_new_log(const Continuity *continuity, Fault *loss, Fault **fault)
{
    fault_prefix(&loss,
                 "the messages that this group read are gone, as when a topic is made anew: ");
    fault_hint(&loss, "--accept-data-loss writes the partition again from its start, as a new "
                      "--group does for all");
    return accept_loss(continuity, loss, fault);
}

static bool accept_short_log(const Continuity *continuity, int64_t position, int64_t end,
                             Fault **fault)
{
    Fault *loss = fault_new(FAULT_FENCED,
                            "it had come to offset %" PRId64 ", but the partition ends at %" PRId64,
                            position, end);
    return accept_new_log(continuity, loss, fault);
}

/* Compaction and transactions leave holes too, but inside the log. */
bool continuity_check_offset(const Continuity *continuity, int64_t expected, int64_t offset,
                             Fault **fault)
{
    if (offset == expected)
        return true;
    LogBounds log = continuity_cached_bounds(continuity);
    if (offset > expected && log.start > expected)
        return accept_gap(continuity, expected, offset, fault);
    if (offset < expected && log.end < expected)
        return accept_short_log(continuity, expected, log.end, fault);
    return true;
}

void continuity_set_position(Continuity *continuity, const char *tenant, int64_t position)
{
    g_hash_table_insert(continuity->positions, g_strdup(tenant),
                        g_memdup2(&position, sizeof position));
}

void continuity_add_metadata(const Continuity *continuity, rd_kafka_topic_partition_t *offset)
{
    GString *text = g_string_new(METADATA_MARK);
    if (continuity->anchor.position > 0)
        anchor_append(g_string_append_c(text, ' '), &continuity->anchor);

    GHashTableIter each;
    void *tenant;
    void *position;
    g_hash_table_iter_init(&each, continuity->positions);
    while (text->len < METADATA_SIZE && g_hash_table_iter_next(&each, &tenant, &position))
        g_string_append_printf(text, " %s=%" PRId64, (char *)tenant, *(int64_t *)position);
    offset->metadata_size = text->len;
    offset->metadata = g_string_free(text, false);
}

/* An offset that an operator has set has none, and so is taken as it is. */
static void read_metadata(Continuity *continuity, const rd_kafka_topic_partition_t *offset)
{
    g_autofree char *text = g_strndup(offset->metadata, offset->metadata_size);
    if (!text || !g_str_has_prefix(text, METADATA_MARK " "))
        return;
    g_auto(GStrv) entries = g_strsplit(text, " ", -1);
    for (char **entry = entries + 1; *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
        if (g_strv_length(parts) == 2)
            continuity_set_position(continuity, parts[0], g_ascii_strtoll(parts[1], NULL, 10));
        else
            anchor_parse(*entry, &continuity->anchor);
    }
}

bool continuity_check_start(Continuity *continuity, int64_t first_offset, Fault **fault)
{
    g_autoptr(rd_kafka_topic_partition_list_t) list = rd_kafka_topic_partition_list_new(1);
    const rd_kafka_topic_partition_t *committed =
        rd_kafka_topic_partition_list_add(list, continuity->topic, continuity->number);
    rd_kafka_resp_err_t error = rd_kafka_committed(continuity->kafka, list, KAFKA_TIMEOUT_MS);
    if (error || committed->err)
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot read the group's offset: %s",
                         rd_kafka_err2str(error ? error : committed->err));
    if (committed->offset < 0) {
        continuity->unconfirmed_start = first_offset;
        return true;
    }
    read_metadata(continuity, committed);
    return continuity_check_offset(continuity, committed->offset, first_offset, fault);
}

bool continuity_check_topic(Continuity *continuity, const GPtrArray *messages, int64_t *reread_from,
                            Fault **fault)
{
    if (messages->len == 0)
        return true;
    if (continuity->anchor.position == 0)
        continuity->anchor = anchor_of(messages->pdata[0]);

    Anchor last = anchor_of(messages->pdata[messages->len - 1]);
    bool is_replaced = false;
    if (!anchor_equal(&last, &continuity->anchor) &&
        !anchor_probe_check(continuity->probe, continuity->topic, continuity->number,
                            &continuity->anchor, &is_replaced, fault))
        return false;
    if (!is_replaced) {
        continuity->anchor = last;
        return true;
    }

    LogBounds log;
    if (!query_bounds(continuity, &log, fault))
        return false;
    Fault *loss = fault_new(FAULT_FENCED, "there is now another message at offset %" PRId64,
                            continuity->anchor.position - 1);
    if (!accept_new_log(continuity, loss, fault))
        return false;
    *reread_from = log.start;
    return true;
}

void continuity_forget_topic(Continuity *continuity)
{
    continuity->anchor = (Anchor){ 0 };
}

bool continuity_needs_claim(const Continuity *continuity, const DatabaseName *tenant)
{
    return continuity->unconfirmed_start > 0 ||
           g_hash_table_contains(continuity->positions, tenant->text);
}

/* The rows may well be there without their ledger, so writing them again is the user's choice. */
static bool accept_missing_watermark(const Continuity *continuity, int64_t known, Fault **fault)
{
    Fault *loss = fault_new(FAULT_FENCED,
                            "this group has written up to offset %" PRId64
                            ", but the ledger's record of that is gone",
                            known);
    fault_hint(&loss, "if the rows are there, --accept-data-loss goes on; if not, a new --group "
                      "writes them again");
    return accept_loss(continuity, loss, fault);
}

static bool plan_reread(const Continuity *continuity, int64_t position, int64_t *reread_from,
                        Fault **fault)
{
    LogBounds log;
    if (!query_bounds(continuity, &log, fault))
        return false;
    if (position < log.start && !accept_gap(continuity, position, log.start, fault))
        return false;
    *reread_from = MAX(position, log.start);
    return true;
}

/* A watermark falls behind when its database is restored, or fails over to a late replica. */
bool continuity_check_claim(Continuity *continuity, const TenantWatermark *watermark,
                            int64_t *reread_from, Fault **fault)
{
    const int64_t *known = g_hash_table_lookup(continuity->positions, watermark->tenant.text);
    int64_t position = watermark->position;
    int64_t due = known ? *known : continuity->unconfirmed_start;

    if (position == 0 && known && due > 0 && !accept_missing_watermark(continuity, due, fault))
        return false;
    if (position > 0 && position < due && !plan_reread(continuity, position, reread_from, fault))
        return false;
    continuity_set_position(continuity, watermark->tenant.text, position);
    return true;
}

static const Message *find_uncovered(const TenantWatermark *watermark, const GPtrArray *messages)
{
    for (guint i = 0; i < messages->len; i++) {
        const Message *message = messages->pdata[i];
        if (message->kafka->offset >= watermark->position)
            break;
        if (!fingerprint_covers(&watermark->fingerprint, watermark->position, message))
            return message;
    }
    return NULL;
}

bool continuity_check_repeats(const Continuity *continuity, const TenantWatermark *watermark,
                              const GPtrArray *messages, int64_t *reread_from, Fault **fault)
{
    const Message *uncovered = find_uncovered(watermark, messages);
    LogBounds log;
    if (!uncovered && watermark->position <= continuity_cached_bounds(continuity).end)
        return true;
    if (!query_bounds(continuity, &log, fault))
        return false;

    if (uncovered) {
        Fault *loss = fault_new(FAULT_FENCED,
                                "it has written up to offset %" PRId64
                                ", but not the message that is now at %" PRId64,
                                watermark->position, uncovered->kafka->offset);
        if (!accept_new_log(continuity, loss, fault))
            return false;
    } else if (watermark->position <= log.end) {
        return true;
    } else if (!accept_short_log(continuity, watermark->position, log.end, fault)) {
        return false;
    }
    *reread_from = log.start;
    return true;
}
