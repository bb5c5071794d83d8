#include "src/write/plan/target_set.h"

struct Tables {
    Connection *connection;
    Database *database;
    const WriteOptions *options;
    Freshness freshness;
    SchemaCheck *check;
    GHashTable *targets; /* by the name that was asked for */
    const GPtrArray *imagined;
};

Tables *tables_new(Connection *connection, Database *database, const WriteOptions *options,
                   Freshness freshness, SchemaCheck *check)
{
    Tables *tables = g_new(Tables, 1);
    *tables = (Tables){
        connection,
        database,
        options,
        freshness,
        check,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)target_free)
    };
    return tables;
}

void tables_free(Tables *tables)
{
    g_hash_table_unref(tables->targets);
    g_free(tables);
}

void tables_imagine(Tables *tables, const GPtrArray *imagined)
{
    tables->imagined = imagined;
}

static Table *describe(Tables *tables, const char *name, Freshness freshness, Fault **fault)
{
    for (guint i = 0; tables->imagined && i < tables->imagined->len; i++) {
        Table *table = tables->imagined->pdata[i];
        if (g_ascii_strcasecmp(table->name, name) == 0)
            return table_ref(table);
    }
    TableName full_name = { tables->options->catalog, tables->options->schema, name };
    return database_table(tables->database, tables->connection, &full_name, freshness, fault);
}

static bool check_writable(const Tables *tables, const Table *table, Fault **fault)
{
    const DatabaseSettings *settings = database_settings(tables->database);
    if (database_is_ledger(tables->database, table->name))
        return fault_set(fault, FAULT_FORBIDDEN, "table %s is Penstock's own ledger",
                         excerpt(span_of(table->name)).text);
    if (table->is_system)
        return fault_set(fault, FAULT_FORBIDDEN, "table %s is the engine's own, and takes only SQL",
                         excerpt(span_of(table->name)).text);
    if (!table->nontransactional || settings->allow_nontransactional)
        return true;
    fault_set(fault, FAULT_NONTRANSACTIONAL, "table %s cannot roll back a failed write",
              excerpt(span_of(table->name)).text);
    return fault_hint(fault, "set allow_nontransactional on the pool to write to it anyway");
}

Target *tables_find(const Tables *tables, const char *name)
{
    return g_hash_table_lookup(tables->targets, name);
}

static Target *open_target(Tables *tables, const char *name, Freshness freshness, Fault **fault)
{
    g_autoptr(Table) table = describe(tables, name, freshness, fault);
    if (!table || !check_writable(tables, table, fault))
        return NULL;
    return target_new(table, tables->options, fault);
}

Target *tables_open(Tables *tables, const char *name, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    Target *target = open_target(tables, name, tables->freshness, &failure);
    bool cache_may_be_wrong = !target && tables->freshness == FRESHNESS_CACHED &&
                              failure->code != FAULT_UNKNOWN_TABLE &&
                              fault_blame(failure) != BLAME_CIRCUMSTANCE;
    if (cache_may_be_wrong) {
        fault_clear(&failure);
        target = open_target(tables, name, FRESHNESS_CHECKED, &failure);
    }
    if (!target) {
        if (failure->code == FAULT_UNKNOWN_TABLE && strchr(name, '.'))
            fault_hint(&failure, "a schema is named by the schema option, not before a dot");
        fault_pass(fault, g_steal_pointer(&failure));
        return NULL;
    }

    g_hash_table_insert(tables->targets, g_strdup(name), target);
    if (tables->check) {
        TableName full_name = { tables->options->catalog, tables->options->schema, name };
        schema_check_add(tables->check, &full_name, target->table);
        schema_check_require(tables->check, target->table);
    }
    return target;
}

void tables_forget(Tables *tables)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, tables->targets);
    for (void *target; tables->check && g_hash_table_iter_next(&each, NULL, &target);)
        schema_check_release(tables->check, ((Target *)target)->table);
    g_hash_table_remove_all(tables->targets);
}
