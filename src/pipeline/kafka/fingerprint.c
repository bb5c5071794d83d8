#include "src/pipeline/kafka/fingerprint.h"

#include <inttypes.h>

Fingerprint fingerprint_parse(const char *text)
{
    Fingerprint fingerprint = { 0 };
    if (!text)
        return fingerprint;
    char *rest;
    int64_t timestamp = g_ascii_strtoll(text, &rest, 10);
    if (*rest != ' ' || strlen(rest + 1) != CHECKSUM_DIGITS)
        return fingerprint;
    fingerprint.newest_timestamp = timestamp;
    g_strlcpy(fingerprint.last_checksum, rest + 1, sizeof fingerprint.last_checksum);
    return fingerprint;
}

char *fingerprint_format(const Fingerprint *fingerprint)
{
    return g_strdup_printf("%" PRId64 " %s", fingerprint->newest_timestamp,
                           fingerprint->last_checksum);
}

static int64_t timestamp_of(const Message *message)
{
    return rd_kafka_message_timestamp(message->kafka, NULL);
}

static void checksum_message(const Message *message, char digits[static CHECKSUM_DIGITS + 1])
{
    Span key = message_key(message);
    Span value = message_value(message);
    g_autofree char *head = g_strdup_printf("%" PRId64 " %zu ", timestamp_of(message), key.size);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

    g_checksum_update(checksum, (const guchar *)head, -1);
    g_checksum_update(checksum, (const guchar *)key.data, (gssize)key.size);
    g_checksum_update(checksum, (const guchar *)value.data, (gssize)value.size);
    g_strlcpy(digits, g_checksum_get_string(checksum), CHECKSUM_DIGITS + 1);
}

Fingerprint fingerprint_extend(Fingerprint fingerprint, Message *const *messages, guint count)
{
    for (guint i = 0; i < count; i++)
        fingerprint.newest_timestamp = MAX(fingerprint.newest_timestamp, timestamp_of(messages[i]));
    checksum_message(messages[count - 1], fingerprint.last_checksum);
    return fingerprint;
}

/* Compaction may remove the last message, and a producer may set any timestamp: so both count. */
bool fingerprint_covers(const Fingerprint *fingerprint, int64_t position, const Message *message)
{
    if (!*fingerprint->last_checksum)
        return true;
    if (message->kafka->offset + 1 < position)
        return timestamp_of(message) <= fingerprint->newest_timestamp;
    char checksum[CHECKSUM_DIGITS + 1];
    checksum_message(message, checksum);
    return g_str_equal(checksum, fingerprint->last_checksum);
}
