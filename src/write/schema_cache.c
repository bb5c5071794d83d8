#include "src/write/schema_cache.h"

#include <pthread.h>

#include "pool/driver/scope.h"
#include "src/write/options.h"

enum {
    RECENT_COLUMNS = 1024,
    PRUNING_INTERVAL = G_TIME_SPAN_MINUTE,
    PRUNING_PAUSE = 20 * G_TIME_SPAN_MILLISECOND,
};

#define AT(field) offsetof(DatabaseSettings, field)

const Option database_options[] = {
    { "schema_cache_size", OPTION_INTEGER, AT(schema_cache_size), "100",
      "tables whose descriptions are kept", .minimum = NO_LIMIT },
    { "schemas", OPTION_TEXT, AT(schemas), NULL, "schemas and catalogs that a request may name" },
    { "database_time_zone", OPTION_TEXT, AT(database_time_zone), "UTC",
      "the zone of the times in columns that have none" },
    { "allow_nontransactional", OPTION_BOOLEAN, AT(allow_nontransactional), "false",
      "write to tables that cannot roll back" },
    { "ledger_table", OPTION_TEXT, AT(ledger_table), "penstock_ledger",
      "the table that remembers idempotency keys" },
    { "ledger_keep", OPTION_DURATION, AT(ledger_keep), "7 days", "how long a key is remembered" },
    { "tenant_column", OPTION_TEXT, AT(tenant_column), NULL,
      "COLUMN=VALUE that marks the tenant's rows, in tables that tenants share" },
    { NULL },
};

typedef struct {
    Table *table;
    gint64 last_used;
} CachedTable;

struct SchemaCache {
    DatabaseSettings settings;
    pthread_mutex_t lock;
    GHashTable *entries; /* by cache_key; NULL until the first */
    _Atomic gint64 next_pruning;
    StorageEngines engines;
};

static void cached_table_free(void *data)
{
    CachedTable *entry = data;
    table_unref(entry->table);
    g_free(entry);
}

static void schema_cache_clear(void *data)
{
    SchemaCache *cache = data;
    g_free((char *)cache->settings.schemas);
    g_free((char *)cache->settings.database_time_zone);
    g_free((char *)cache->settings.ledger_table);
    g_free((char *)cache->settings.tenant_column);
    g_clear_pointer(&cache->entries, g_hash_table_unref);
    pthread_mutex_destroy(&cache->lock);
}

SchemaCache *schema_cache_new(const DatabaseSettings *settings)
{
    SchemaCache *cache = g_atomic_rc_box_new0(SchemaCache);
    cache->settings = *settings;
    cache->settings.schemas = g_strdup(settings->schemas);
    cache->settings.database_time_zone = g_strdup(settings->database_time_zone);
    cache->settings.ledger_table = g_strdup(settings->ledger_table);
    cache->settings.tenant_column = g_strdup(settings->tenant_column);
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

SchemaCache *schema_cache_ref(SchemaCache *cache)
{
    return g_atomic_rc_box_acquire(cache);
}

void schema_cache_unref(SchemaCache *cache)
{
    g_atomic_rc_box_release_full(cache, schema_cache_clear);
}

const DatabaseSettings *schema_cache_settings(const SchemaCache *cache)
{
    return &cache->settings;
}

StorageEngines *schema_cache_engines(SchemaCache *cache)
{
    return &cache->engines;
}

bool schema_cache_is_ledger(const SchemaCache *cache, const char *name)
{
    return g_ascii_strcasecmp(name, cache->settings.ledger_table) == 0;
}

/* Exactly: a name in another case may be another tenant's schema. */
static bool may_name(const SchemaCache *cache, const char *place)
{
    const char *schemas = cache->settings.schemas;
    if (!place || !schemas || g_str_equal(schemas, "*"))
        return true;
    g_auto(GStrv) allowed = split_list(schemas);
    return g_strv_contains((const char *const *)allowed, place);
}

bool schema_cache_check_access(const SchemaCache *cache, const TableName *place, Fault **fault)
{
    const char *refused = may_name(cache, place->catalog) ? place->schema : place->catalog;
    if (may_name(cache, refused))
        return true;
    fault_set(fault, FAULT_FORBIDDEN, "this database does not let a request name %s",
              QUOTED(refused));
    return fault_hint(fault, "list it in the pool's schemas setting");
}

static char *cache_key(const TableName *name)
{
    /* No valid UTF-8 holds this byte, so different names cannot share a key. */
    return g_strjoin("\xff", name->catalog ? name->catalog : "", name->schema ? name->schema : "",
                     name->name, NULL);
}

static Table *look_up(SchemaCache *cache, const char *key)
{
    Table *table = NULL;
    pthread_mutex_lock(&cache->lock);
    CachedTable *entry = cache->entries ? g_hash_table_lookup(cache->entries, key) : NULL;
    if (entry) {
        table = table_ref(entry->table);
        entry->last_used = g_get_monotonic_time();
    }
    pthread_mutex_unlock(&cache->lock);
    return table;
}

static void evict_least_recent(GHashTable *entries)
{
    const char *oldest = NULL;
    gint64 oldest_use = G_MAXINT64;
    GHashTableIter each;
    g_hash_table_iter_init(&each, entries);
    for (void *key, *value; g_hash_table_iter_next(&each, &key, &value);) {
        const CachedTable *entry = value;
        if (entry->last_used < oldest_use) {
            oldest = key;
            oldest_use = entry->last_used;
        }
    }
    g_hash_table_remove(entries, oldest);
}

/* Without a table, forgets the key. */
static void store(SchemaCache *cache, const char *key, Table *table)
{
    pthread_mutex_lock(&cache->lock);
    if (!cache->entries)
        cache->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, cached_table_free);
    if (table) {
        CachedTable entry = { table_ref(table), g_get_monotonic_time() };
        g_hash_table_replace(cache->entries, g_strdup(key), g_memdup2(&entry, sizeof entry));
    } else {
        g_hash_table_remove(cache->entries, key);
    }
    int64_t most = cache->settings.schema_cache_size;
    if (most != NO_LIMIT && g_hash_table_size(cache->entries) > most)
        evict_least_recent(cache->entries);
    pthread_mutex_unlock(&cache->lock);
}

guint schema_cache_count(SchemaCache *cache)
{
    pthread_mutex_lock(&cache->lock);
    guint count = cache->entries ? g_hash_table_size(cache->entries) : 0;
    pthread_mutex_unlock(&cache->lock);
    return count;
}

/*
 * Columns are most of a description's memory, and thousands of tenants may have a table of one name
 * and definition. So a new description takes over the array of a recent one that is identical.
 */
static void intern_columns(Table *table)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static GArray *recent[RECENT_COLUMNS];
    GArray **known = &recent[(g_str_hash(table->name) + table->columns->len) % RECENT_COLUMNS];

    pthread_mutex_lock(&lock);
    if (*known && table_columns_identical(*known, table->columns)) {
        g_array_unref(table->columns);
        table->columns = g_array_ref(*known);
    } else {
        g_clear_pointer(known, g_array_unref);
        *known = g_array_ref(table->columns);
    }
    pthread_mutex_unlock(&lock);
}

static bool is_same_description(const Table *a, const Table *b)
{
    return a && b && a->stamp == b->stamp && a->native_flags == b->native_flags &&
           a->in_own_schema == b->in_own_schema && table_equal(a, b);
}

static Table *find_table(SchemaCache *cache, Connection *connection, const TableName *name,
                         Freshness freshness, Fault **fault)
{
    const Driver *driver = connection->driver;
    /* Users' SQL, or DDL, may have made the name mean something else on this connection alone. */
    if (connection->dirty || connection->has_uncommitted_ddl)
        return driver->describe(connection, name, fault);

    g_autofree char *key = cache_key(name);
    g_autoptr(Table) cached = look_up(cache, key);
    if (cached && freshness == FRESHNESS_CACHED)
        return g_steal_pointer(&cached);
    if (cached && freshness == FRESHNESS_CHECKED && driver->stamp) {
        uint64_t stamp;
        if (!driver->stamp(connection, cached, &stamp, fault))
            return NULL;
        if (stamp == cached->stamp)
            return g_steal_pointer(&cached);
    }

    g_autoptr(Table) table = connection_describe(connection, name, fault);
    /* Statements that were prepared for the old one stay good. */
    if (is_same_description(table, cached))
        return g_steal_pointer(&cached);
    if (table)
        intern_columns(table);
    store(cache, key, table);
    return g_steal_pointer(&table);
}

Table *schema_cache_describe(SchemaCache *cache, Connection *connection, const TableName *name,
                             Freshness freshness, Fault **fault)
{
    g_autoptr(Fault) forbidden = NULL;
    if (schema_cache_check_access(cache, name, &forbidden))
        return find_table(cache, connection, name, freshness, fault);

    /* Anyone may spell out the connection's own schema, but not learn what is in another. */
    g_autoptr(Fault) failure = NULL;
    g_autoptr(Table) table = find_table(cache, connection, name, freshness, &failure);
    if (table && table->in_own_schema)
        return g_steal_pointer(&table);
    bool outage = failure && fault_blame(failure) == BLAME_CIRCUMSTANCE;
    fault_pass(fault, outage ? g_steal_pointer(&failure) : g_steal_pointer(&forbidden));
    return NULL;
}

bool schema_cache_take_pruning_turn(SchemaCache *cache)
{
    GTimeSpan keep = cache->settings.ledger_keep;
    gint64 now = g_get_monotonic_time();
    gint64 due = cache->next_pruning;
    return keep != NO_LIMIT && now >= due &&
           atomic_compare_exchange_strong(&cache->next_pruning, &due,
                                          now + MIN(keep, PRUNING_INTERVAL));
}

void schema_cache_resume_pruning(SchemaCache *cache)
{
    cache->next_pruning = g_get_monotonic_time() + PRUNING_PAUSE;
}
