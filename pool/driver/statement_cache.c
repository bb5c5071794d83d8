#include "pool/driver/statement_cache.h"

typedef struct {
    GList link; /* in `by_use`; its data is this entry */
    void *prepared;
    char key[];
} CachedStatement;

struct StatementCache {
    GHashTable *by_key;
    GQueue by_use; /* the latest first */
    guint capacity;
    StatementRelease *release;
    void *owner;
    GString *key; /* the scope, and then the text of the statement that was last asked for */
    size_t scope_size;
};

StatementCache *statement_cache_new(guint capacity, StatementRelease *release, void *owner)
{
    StatementCache *cache = g_new0(StatementCache, 1);

    cache->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    cache->capacity = capacity;
    cache->release = release;
    cache->owner = owner;
    cache->key = g_string_new(NULL);
    return cache;
}

void statement_cache_free(StatementCache *cache)
{
    if (!cache)
        return;
    statement_cache_clear(cache);
    g_hash_table_unref(cache->by_key);
    g_string_free(cache->key, true);
    g_free(cache);
}

void statement_cache_set_scope(StatementCache *cache, const TenantScope *scope)
{
    cache->scope_size = 0;
    if (!scope)
        return;

    const char *const parts[] = { scope->schema, scope->role, scope->setting };
    g_string_truncate(cache->key, 0);
    /* No valid UTF-8 holds this byte, so different scopes cannot share a key. */
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_c(g_string_append(cache->key, parts[i] ? parts[i] : ""), '\xff');
    cache->scope_size = cache->key->len;
}

/* It lasts until the next call. */
static const char *key_for(StatementCache *cache, const char *sql)
{
    if (cache->scope_size == 0)
        return sql;
    return g_string_append(g_string_truncate(cache->key, cache->scope_size), sql)->str;
}

static void evict(StatementCache *cache, CachedStatement *entry)
{
    g_hash_table_remove(cache->by_key, entry->key);
    g_queue_unlink(&cache->by_use, &entry->link);
    cache->release(entry->prepared, cache->owner);
    g_free(entry);
}

void *statement_cache_find(StatementCache *cache, const char *sql)
{
    const char *key = key_for(cache, sql);
    CachedStatement *entry = g_queue_peek_head(&cache->by_use);

    /* A run of records repeats one statement, and comparing is much cheaper than hashing. */
    if (entry && strcmp(entry->key, key) == 0)
        return entry->prepared;

    entry = g_hash_table_lookup(cache->by_key, key);
    if (!entry)
        return NULL;
    g_queue_unlink(&cache->by_use, &entry->link);
    g_queue_push_head_link(&cache->by_use, &entry->link);
    return entry->prepared;
}

void statement_cache_add(StatementCache *cache, const char *sql, void *prepared)
{
    statement_cache_remove(cache, sql);
    if (cache->by_use.length > 0 && cache->by_use.length >= cache->capacity)
        evict(cache, g_queue_peek_tail(&cache->by_use));

    const char *key = key_for(cache, sql);
    size_t size = strlen(key) + 1;
    CachedStatement *entry = g_malloc(sizeof *entry + size);
    entry->link = (GList){ .data = entry };
    entry->prepared = prepared;
    memcpy(entry->key, key, size);
    g_hash_table_insert(cache->by_key, entry->key, entry);
    g_queue_push_head_link(&cache->by_use, &entry->link);
}

void statement_cache_remove(StatementCache *cache, const char *sql)
{
    CachedStatement *entry = g_hash_table_lookup(cache->by_key, key_for(cache, sql));

    if (entry)
        evict(cache, entry);
}

void statement_cache_remove_if(StatementCache *cache, bool (*matches)(const void *prepared))
{
    for (GList *link = cache->by_use.head, *next; link; link = next) {
        CachedStatement *entry = link->data;
        next = link->next;
        if (matches(entry->prepared))
            evict(cache, entry);
    }
}

void statement_cache_clear(StatementCache *cache)
{
    while (cache->by_use.length > 0)
        evict(cache, g_queue_peek_head(&cache->by_use));
}
