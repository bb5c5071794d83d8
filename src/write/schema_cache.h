/* A pool's table descriptions, with the settings that all its writes share. Thread-safe. */
#pragma once

#include "pool/driver/storage_engines.h"
#include "src/core/option.h"

typedef struct {
    int64_t schema_cache_size;
    const char *schemas; /* comma list; NULL or "*" allows any, and "" only the connection's own */
    const char *database_time_zone;
    bool allow_nontransactional;
    const char *ledger_table;
    GTimeSpan ledger_keep;
    const char *tenant_column; /* COLUMN=VALUE, or NULL */
} DatabaseSettings;

extern const Option database_options[];

typedef struct SchemaCache SchemaCache;

/* Small, since there may be ten thousand. Copies the settings and their text. */
SchemaCache *schema_cache_new(const DatabaseSettings *settings);
SchemaCache *schema_cache_ref(SchemaCache *cache);
void schema_cache_unref(SchemaCache *cache);

const DatabaseSettings *schema_cache_settings(const SchemaCache *cache);
StorageEngines *schema_cache_engines(SchemaCache *cache);

/* Whether a table of that name, in the connection's own schema, is Penstock's ledger. */
bool schema_cache_is_ledger(const SchemaCache *cache, const char *name);

/* FAULT_FORBIDDEN if `schemas` does not let a request name this place. */
bool schema_cache_check_access(const SchemaCache *cache, const TableName *place, Fault **fault);

typedef enum {
    FRESHNESS_CACHED,  /* of any age; the caller checks it later, see schema_check.h */
    FRESHNESS_CHECKED, /* checked now, in the cheapest way that the driver has */
    FRESHNESS_REREAD,  /* described anew */
} Freshness;

/* Returns a reference. Refuses what `schemas` forbids. */
Table *schema_cache_describe(SchemaCache *cache, Connection *connection, const TableName *name,
                             Freshness freshness, Fault **fault);

/* How many descriptions it holds. */
guint schema_cache_count(SchemaCache *cache);

/* True for one caller each time that the ledger is due to be pruned. */
bool schema_cache_take_pruning_turn(SchemaCache *cache);

/* Makes pruning due again soon, after a pass that ran out of time. */
void schema_cache_resume_pruning(SchemaCache *cache);
