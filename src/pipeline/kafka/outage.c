#include "src/pipeline/kafka/outage.h"

#include "src/core/option.h"

#define MIN_RETRY_DELAY (200 * G_TIME_SPAN_MILLISECOND)
#define MAX_RETRY_DELAY (5 * G_TIME_SPAN_SECOND)

enum {
    MOST_DOWN_TENANTS = 1000
};

bool outage_extend(Outage *outage, const Fault *cause, GTimeSpan patience, bool *is_new_cause)
{
    gint64 now = g_get_monotonic_time();

    if (!outage->since)
        outage->since = now;
    outage->retry_at = now + CLAMP(now - outage->since, MIN_RETRY_DELAY, MAX_RETRY_DELAY);
    *is_new_cause = g_strcmp0(outage->cause, cause->message) != 0;
    g_free(outage->cause);
    outage->cause = g_strdup(cause->message);
    return patience == NO_LIMIT || now - outage->since < patience;
}

void outage_clear(Outage *outage)
{
    g_free(outage->cause);
    *outage = (Outage){ 0 };
}

static void down_tenant_free(void *data)
{
    DownTenant *down = data;

    outage_clear(&down->outage);
    g_free(down);
}

GHashTable *down_tenants_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, down_tenant_free);
}

DownTenant *down_tenants_add(GHashTable *tenants, const DatabaseName *name, int64_t offset)
{
    DownTenant *known = g_hash_table_lookup(tenants, name->text);
    if (known)
        return known;
    if (g_hash_table_size(tenants) >= MOST_DOWN_TENANTS)
        return NULL;
    DownTenant *down = g_new(DownTenant, 1);
    *down = (DownTenant){ *name, offset };
    g_hash_table_insert(tenants, down->tenant.text, down);
    return down;
}

DownTenant *down_tenants_next_due(GHashTable *tenants)
{
    DownTenant *next = NULL;
    gint64 before = g_get_monotonic_time();
    GHashTableIter each;

    g_hash_table_iter_init(&each, tenants);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        DownTenant *down = value;
        if (down->outage.retry_at < before) {
            before = down->outage.retry_at;
            next = down;
        }
    }
    return next;
}

int64_t down_tenants_first_offset(GHashTable *tenants, int64_t offset)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, tenants);
    for (void *down; g_hash_table_iter_next(&each, NULL, &down);)
        offset = MIN(offset, ((const DownTenant *)down)->offset);
    return offset;
}
