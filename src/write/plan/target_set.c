#include "src/write/plan/target_set.h"

struct TargetSet {
    Connection *connection;
    SchemaCache *cache;
    const WriteOptions *options;
    Freshness freshness;
    SchemaCheck *check;
    const GPtrArray *dry_run_tables;
    GHashTable *by_name; /* of Target, by the name that was asked for */
};

TargetSet *target_set_new(Connection *connection, SchemaCache *cache, const WriteOptions *options,
                          Freshness freshness, SchemaCheck *check, const GPtrArray *dry_run_tables)
{
    TargetSet *targets = g_new(TargetSet, 1);
    *targets = (TargetSet){ connection, cache, options, freshness, check, dry_run_tables };
    targets->by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)target_free);
    return targets;
}

void target_set_free(TargetSet *targets)
{
    g_hash_table_unref(targets->by_name);
    g_free(targets);
}

static Table *describe(TargetSet *targets, const char *name, Freshness freshness, Fault **fault)
{
    for (guint i = 0; targets->dry_run_tables && i < targets->dry_run_tables->len; i++) {
        Table *table = targets->dry_run_tables->pdata[i];
        if (g_ascii_strcasecmp(table->name, name) == 0)
            return table_ref(table);
    }
    TableName full_name = { targets->options->catalog, targets->options->schema, name };
    return schema_cache_describe(targets->cache, targets->connection, &full_name, freshness, fault);
}

static bool check_writable(const TargetSet *targets, const Table *table, Fault **fault)
{
    const DatabaseSettings *settings = schema_cache_settings(targets->cache);
    if (schema_cache_is_ledger(targets->cache, table->name))
        return fault_set(fault, FAULT_FORBIDDEN, "table %s is Penstock's own ledger",
                         QUOTED(table->name));
    if (table->is_system)
        return fault_set(fault, FAULT_FORBIDDEN, "table %s is the engine's own, and takes only SQL",
                         QUOTED(table->name));
    if (!table->nontransactional || settings->allow_nontransactional)
        return true;
    fault_set(fault, FAULT_NONTRANSACTIONAL, "table %s cannot roll back a failed write",
              QUOTED(table->name));
    return fault_hint(fault, "set allow_nontransactional on the pool to write to it anyway");
}

Target *target_set_find(const TargetSet *targets, const char *name)
{
    return g_hash_table_lookup(targets->by_name, name);
}

static Target *open_target(TargetSet *targets, const char *name, Freshness freshness, Fault **fault)
{
    g_autoptr(Table) table = describe(targets, name, freshness, fault);
    if (!table || !check_writable(targets, table, fault))
        return NULL;
    return target_new(table, targets->options, schema_cache_settings(targets->cache)->tenant_column,
                      fault);
}

Target *target_set_open(TargetSet *targets, const char *name, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    Target *target = open_target(targets, name, targets->freshness, &failure);
    bool cache_may_be_wrong = !target && targets->freshness == FRESHNESS_CACHED &&
                              failure->code != FAULT_UNKNOWN_TABLE &&
                              fault_blame(failure) != BLAME_CIRCUMSTANCE;
    if (cache_may_be_wrong) {
        fault_clear(&failure);
        target = open_target(targets, name, FRESHNESS_CHECKED, &failure);
    }
    if (!target) {
        if (failure->code == FAULT_UNKNOWN_TABLE && strchr(name, '.'))
            fault_hint(&failure, "a schema is named by the schema option, not before a dot");
        fault_pass(fault, g_steal_pointer(&failure));
        return NULL;
    }

    g_hash_table_insert(targets->by_name, g_strdup(name), target);
    if (targets->check) {
        TableName full_name = { targets->options->catalog, targets->options->schema, name };
        schema_check_add(targets->check, &full_name, target->table, true);
    }
    return target;
}

void target_set_clear(TargetSet *targets)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, targets->by_name);
    for (void *target; targets->check && g_hash_table_iter_next(&each, NULL, &target);)
        schema_check_release(targets->check, ((Target *)target)->table);
    g_hash_table_remove_all(targets->by_name);
}
