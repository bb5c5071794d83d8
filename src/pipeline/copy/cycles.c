#include "src/pipeline/copy/cycles.h"

typedef struct {
    Endpoint *to;
    Arena *arena;
    const char *table; /* as SQL */
    const char *name;  /* likewise */
    const CatalogKey *key;
    guint number;
    bool is_in_cycle;
} TargetKey;

typedef bool KeyAction(const TargetKey *key, Fault **fault);

static const TableCopy *find_target(TableGroup group, const char *name)
{
    for (guint i = 0; i < group.count; i++) {
        if (g_str_equal(group.tables[i]->target->name, name))
            return group.tables[i];
    }
    return NULL;
}

/* Acts on each key from or to a table of the group. */
static bool for_each_key(Endpoint *to, TableGroup group, const SchemaCatalog *target,
                         KeyAction *act, Fault **fault)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GList) tables = g_hash_table_get_values(target->tables);
    guint number = 0;

    for (GList *at = tables; at; at = at->next) {
        const CatalogTable *table = at->data;
        const TableCopy *child = table->keys->len ? find_target(group, table->name) : NULL;
        for (guint i = 0; i < table->keys->len; i++) {
            const CatalogKey *key = &g_array_index(table->keys, CatalogKey, i);
            const TableCopy *parent = key->parent_schema ? NULL : find_target(group, key->parent);
            TargetKey subject = { to,
                                  arena,
                                  engine_quote_name(to->engine, arena, to->schema, table->name),
                                  engine_quote_name(to->engine, arena, NULL, key->name),
                                  key,
                                  ++number,
                                  child && parent && child->cycle == parent->cycle };
            if ((child || parent) && !act(&subject, fault))
                return fault_prefix(fault, "table %s, foreign key %s: ", QUOTED(table->name),
                                    QUOTED(key->name));
        }
    }
    return true;
}

#define EXECUTE(key, fault, ...)                                                                   \
    endpoint_execute((key)->to, ARENA_TEXT((key)->arena, __VA_ARGS__), fault)

/* Even a deferrable key checks RESTRICT at once. */
static bool must_drop(const TargetKey *key)
{
    return key->is_in_cycle &&
           (!key->key->deferral || g_strcmp0(key->key->on_delete, "RESTRICT") == 0);
}

static bool drop_key(const TargetKey *key, Fault **fault)
{
    if (!must_drop(key) ||
        EXECUTE(key, fault, "ALTER TABLE %s DROP CONSTRAINT %s", key->table, key->name))
        return true;
    return (*fault)->code == FAULT_SQL_ERROR &&
           fault_hint(fault, "its rows cannot come in order, so the key must be DEFERRABLE, or "
                             "the login must own the table");
}

static bool add_key_again(const TargetKey *key, Fault **fault)
{
    const char *comment = key->key->comment;

    if (!must_drop(key))
        return true;
    if (!EXECUTE(key, fault, "ALTER TABLE %s ADD CONSTRAINT %s %s", key->table, key->name,
                 key->key->definition))
        return false;
    return !comment || EXECUTE(key, fault, "COMMENT ON CONSTRAINT %s ON %s IS %s", key->name,
                               key->table, engine_quote_text(key->to->engine, key->arena, comment));
}

/* While any key is broken, SQLite looks for the children of each new parent. */
static bool add_index(const TargetKey *key, Fault **fault)
{
    return !key->is_in_cycle ||
           EXECUTE(key, fault, "CREATE INDEX penstock_cycle_%u ON %s (%s)", key->number, key->table,
                   engine_quote_names(key->to->engine, key->arena, key->key->columns));
}

static bool drop_index(const TargetKey *key, Fault **fault)
{
    return !key->is_in_cycle || EXECUTE(key, fault, "DROP INDEX penstock_cycle_%u", key->number);
}

static bool check_rows(const TargetKey *subject, Fault **fault)
{
    const CatalogKey *key = subject->key;
    Endpoint *to = subject->to;
    const char *parent =
        engine_quote_name(to->engine, subject->arena,
                          key->parent_schema ? key->parent_schema : to->schema, key->parent);
    const char *sql =
        catalog_key_orphans(key, to->engine, subject->arena, subject->table, parent, false);
    g_autoptr(GString) orphans = g_string_new(NULL);

    if (!endpoint_query(to, sql, orphans, fault))
        return false;
    return orphans->len == 0 ||
           fault_set(fault, FAULT_CONSTRAINT, "a row points at no row of %s", QUOTED(key->parent));
}

bool cycles_suspend_keys(DatabaseCopy *copy, TableGroup group, const SchemaCatalog *target,
                         Fault **fault)
{
    Endpoint *to = &copy->to;

    if (engine_is_mysql_family(to->engine))
        return endpoint_execute(to, "SET foreign_key_checks = 0", fault);
    if (to->engine->id == ENGINE_SQLITE)
        return for_each_key(to, group, target, add_index, fault) &&
               endpoint_execute(to, "PRAGMA defer_foreign_keys = on", fault);
    return for_each_key(to, group, target, drop_key, fault) &&
           endpoint_execute(to, "SET CONSTRAINTS ALL DEFERRED", fault);
}

bool cycles_restore_keys(DatabaseCopy *copy, TableGroup group, const SchemaCatalog *target,
                         Fault **fault)
{
    Endpoint *to = &copy->to;

    if (engine_is_mysql_family(to->engine))
        return for_each_key(to, group, target, check_rows, fault) &&
               endpoint_execute(to, "SET foreign_key_checks = 1", fault);
    /* Its commit checks the rows. */
    if (to->engine->id == ENGINE_SQLITE)
        return for_each_key(to, group, target, drop_index, fault);
    return endpoint_execute(to, "SET CONSTRAINTS ALL IMMEDIATE", fault) &&
           for_each_key(to, group, target, add_key_again, fault);
}
