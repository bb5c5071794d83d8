#include "pool/driver/statement_cache.h"

typedef struct {
    GList link; /* in `by_use`; its data is this entry */
    void *prepared;
    char sql[];
} CachedStatement;

struct StatementCache {
    GHashTable *by_sql;
    GQueue by_use; /* the latest first */
    guint capacity;
    StatementRelease *release;
    void *owner;
};

StatementCache *statement_cache_new(guint capacity, StatementRelease *release, void *owner)
{
    StatementCache *cache = g_new0(StatementCache, 1);

    cache->by_sql = g_hash_table_new(g_str_hash, g_str_equal);
    cache->capacity = capacity;
    cache->release = release;
    cache->owner = owner;
    return cache;
}

void statement_cache_free(StatementCache *cache)
{
    if (!cache)
        return;
    statement_cache_clear(cache);
    g_hash_table_unref(cache->by_sql);
    g_free(cache);
}

static void evict(StatementCache *cache, CachedStatement *entry)
{
    g_hash_table_remove(cache->by_sql, entry->sql);
    g_queue_unlink(&cache->by_use, &entry->link);
    cache->release(entry->prepared, cache->owner);
    g_free(entry);
}

void *statement_cache_find(StatementCache *cache, const char *sql)
{
    CachedStatement *entry = g_queue_peek_head(&cache->by_use);

    /* A run of records repeats one statement, and comparing is much cheaper than hashing. */
    if (entry && strcmp(entry->sql, sql) == 0)
        return entry->prepared;

    entry = g_hash_table_lookup(cache->by_sql, sql);
    if (!entry)
        return NULL;
    g_queue_unlink(&cache->by_use, &entry->link);
    g_queue_push_head_link(&cache->by_use, &entry->link);
    return entry->prepared;
}

void statement_cache_add(StatementCache *cache, const char *sql, void *prepared)
{
    size_t size = strlen(sql) + 1;
    CachedStatement *entry = g_malloc(sizeof *entry + size);

    statement_cache_remove(cache, sql);
    if (cache->by_use.length > 0 && cache->by_use.length >= cache->capacity)
        evict(cache, g_queue_peek_tail(&cache->by_use));

    entry->link = (GList){ .data = entry };
    entry->prepared = prepared;
    memcpy(entry->sql, sql, size);
    g_hash_table_insert(cache->by_sql, entry->sql, entry);
    g_queue_push_head_link(&cache->by_use, &entry->link);
}

void statement_cache_remove(StatementCache *cache, const char *sql)
{
    CachedStatement *entry = g_hash_table_lookup(cache->by_sql, sql);

    if (entry)
        evict(cache, entry);
}

void statement_cache_clear(StatementCache *cache)
{
    while (cache->by_use.length > 0)
        evict(cache, g_queue_peek_head(&cache->by_use));
}
