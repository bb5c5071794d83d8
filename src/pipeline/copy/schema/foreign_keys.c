/* Plans a new table's foreign keys: after all rows, or in SQLite as part of the table. */
#include "src/pipeline/copy/schema/planner.h"

static const TableCopy *find_parent(const SchemaPlan *plan, const CatalogKey *key)
{
    return key->parent_schema ? NULL : g_hash_table_lookup(plan->tables, key->parent);
}

const ColumnDescription *foreign_keys_find_parent(const PlannedTable *table, const char *column)
{
    for (guint i = 0; i < table->source->keys->len; i++) {
        const CatalogKey *key = &g_array_index(table->source->keys, CatalogKey, i);
        const TableCopy *parent = find_parent(table->plan, key);
        guint position;
        if (!parent ||
            !g_ptr_array_find_with_equal_func(key->columns, column, g_str_equal, &position) ||
            position >= key->parent_columns->len)
            continue;

        const char *name = key->parent_columns->pdata[position];
        const TableDescription *source = parent->source;
        for (size_t k = 0; names_contain(source->primary_key, name) && k < source->column_count;
             k++) {
            if (g_str_equal(source->columns[k].name, name))
                return &source->columns[k];
        }
    }
    return NULL;
}

static bool is_plain_and_unique(const CatalogIndex *index)
{
    return index->is_unique && catalog_index_is_plain(index);
}

bool foreign_keys_need_index(const PlannedTable *table, const CatalogIndex *index)
{
    return is_plain_and_unique(index) &&
           g_hash_table_contains(table->plan->parents, table->copy->name);
}

static bool covers(const CatalogIndex *index, GPtrArray *columns)
{
    for (guint i = 0; i < index->parts->len; i++) {
        const char *column = g_array_index(index->parts, CatalogIndexPart, i).column;
        if (!g_ptr_array_find_with_equal_func(columns, column, g_str_equal, NULL))
            return false;
    }
    return index->parts->len == columns->len;
}

/* SQLite would accept the key without this, and then refuse every write. */
static bool points_at_unique_key(const SchemaPlan *plan, const CatalogKey *key)
{
    const TableCopy *copy = find_parent(plan, key);
    bool is_planned =
        copy && (!copy->target || schema_catalog_table(plan->target, key->parent)->is_unfinished);
    const CatalogTable *parent =
        schema_catalog_table(is_planned ? plan->source : plan->target, key->parent);
    bool from_sqlite = !is_planned || plan->from->id == ENGINE_SQLITE;

    if (from_sqlite && key->parent_columns->len == 1 &&
        catalog_table_column(parent, key->parent_columns->pdata[0])->is_numbered)
        return true;
    for (guint i = 0; i < parent->indexes->len; i++) {
        const CatalogIndex *index = &g_array_index(parent->indexes, CatalogIndex, i);
        bool is_copied = !index->peculiarity || index->is_primary || plan_keeps_engine(plan);
        if (is_plain_and_unique(index) && is_copied && covers(index, key->parent_columns))
            return true;
    }
    return false;
}

static const char *find_obstacle(const SchemaPlan *plan, const CatalogKey *key)
{
    if (key->parent_schema)
        return PLAN_TEXT(plan, "it points into the schema %s", QUOTED(key->parent_schema));
    if (!find_parent(plan, key) && !g_hash_table_contains(plan->target->tables, key->parent))
        return PLAN_TEXT(plan, "the target has no table %s", QUOTED(key->parent));
    if (key->parent_columns->len != key->columns->len ||
        (plan->to->id == ENGINE_SQLITE && !points_at_unique_key(plan, key)))
        return "it does not point at a unique key";
    if (key->matches_fully && !plan_keeps_engine(plan))
        return "the target has no MATCH FULL";
    if (engine_is_mysql_family(plan->to) && (g_strcmp0(key->on_delete, "SET DEFAULT") == 0 ||
                                             g_strcmp0(key->on_update, "SET DEFAULT") == 0))
        return "the target has no SET DEFAULT";
    /* The columns of ON DELETE SET NULL (a). */
    if (key->definition && !plan_keeps_engine(plan) &&
        g_regex_match_simple("DELETE SET \\w+ \\(", key->definition, 0, 0))
        return "the target cannot set only some of its columns";
    return NULL;
}

/* SET NULL on a column that cannot be NULL always fails. MariaDB wants that said as RESTRICT. */
static const char *spell_action(const PlannedTable *table, const CatalogKey *key,
                                const char *action)
{
    bool may_be_refused =
        engine_is_mysql_family(table->plan->to) && g_str_equal(action, "SET NULL");

    for (guint i = 0; may_be_refused && i < key->columns->len; i++) {
        const PlannedColumn *column = planned_table_column(table, key->columns->pdata[i]);
        if (column && column->source->not_null)
            return "RESTRICT";
    }
    return action;
}

/* What follows the parent's columns. */
static const char *spell_rules(const PlannedTable *table, const CatalogKey *key)
{
    const SchemaPlan *plan = table->plan;

    if (key->definition && plan_keeps_engine(plan)) {
        Token references =
            token_seek(token_first(plan->from->dialect->syntax, key->definition), "references");
        return token_closing(token_seek(references, "(")).end;
    }

    g_autoptr(GString) rules = g_string_new(NULL);
    if (key->on_update)
        g_string_append_printf(rules, " ON UPDATE %s", spell_action(table, key, key->on_update));
    if (key->on_delete)
        g_string_append_printf(rules, " ON DELETE %s", spell_action(table, key, key->on_delete));
    if (key->deferral && engine_is_mysql_family(plan->to))
        planned_table_omit(table, "deferral", key->name, "the target checks a key at once");
    else if (key->deferral)
        g_string_append_printf(rules, " %s", key->deferral);
    return PLAN_TEXT(plan, "%s", rules->str);
}

static const char *spell_key(const PlannedTable *table, const CatalogKey *key, const char *name)
{
    const SchemaPlan *plan = table->plan;

    return PLAN_TEXT(plan, "CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)%s",
                     plan_name(plan, name), engine_quote_names(plan->to, plan->arena, key->columns),
                     plan_qualified_name(plan, key->parent),
                     engine_quote_names(plan->to, plan->arena, key->parent_columns),
                     spell_rules(table, key));
}

static bool has_key(const CatalogTable *table, const char *name)
{
    for (guint i = 0; i < table->keys->len; i++) {
        if (g_str_equal(g_array_index(table->keys, CatalogKey, i).name, name))
            return true;
    }
    return false;
}

static void plan_later_key(const PlannedTable *table, const CatalogKey *key)
{
    const SchemaPlan *plan = table->plan;
    bool to_mysql = engine_is_mysql_family(plan->to);
    const char *name =
        to_mysql ? planned_table_unique_name(table, key->name) : plan_fit_name(plan, key->name);
    SchemaStep step = {
        { "foreign key", table->copy->name, key->name },
        PLAN_TEXT(plan, "ALTER TABLE %s ADD %s", table->sql_name, spell_key(table, key, name)),
    };

    /* To check the rows itself, it would rebuild the table and all its indexes for each key. */
    if (to_mysql) {
        step.orphans = catalog_key_orphans(key, plan->to, plan->arena, table->sql_name,
                                           plan_qualified_name(plan, key->parent), false);
        step.sql = PLAN_TEXT(plan, "SET foreign_key_checks = 0;\n%s;\nSET foreign_key_checks = 1",
                             step.sql);
    }
    if (!has_key(table->target, name))
        g_array_append_val(table->ddl->keys, step);
}

static void refuse_inline_key(PlannedTable *table, const CatalogKey *key, const char *cause)
{
    SchemaStep step = {
        { "foreign key", table->copy->name, key->name },
        .refusal =
            g_strconcat(cause, ", and SQLite adds no key to a table, so drop that first", NULL),
    };

    g_array_append_val(table->ddl->keys, step);
    table->keeps_statement = false;
}

/* A key that is part of the table would stop its rows, so the source is asked first. */
static bool plan_inline_key(PlannedTable *table, const CatalogKey *key, Fault **fault)
{
    const SchemaPlan *plan = table->plan;
    g_autoptr(GString) orphans = g_string_new(NULL);
    const char *sql = catalog_key_orphans(key, plan->from, plan->arena, table->copy->source_from,
                                          find_parent(plan, key)->source_from,
                                          engine_is_mysql_family(plan->from));

    if (!key->is_checked && !endpoint_query(&plan->copy->from, sql, orphans, fault))
        return false;
    if (orphans->len > 0)
        refuse_inline_key(table, key, "some of the source's rows break it");
    else if (table->copy->target && !catalog_table_has_key_like(table->target, key))
        refuse_inline_key(table, key, "an earlier copy left it out");
    else
        planned_table_add_element(table, spell_key(table, key, key->name));
    return true;
}

bool foreign_keys_plan(PlannedTable *table, Fault **fault)
{
    const SchemaPlan *plan = table->plan;
    bool is_inline = plan->to->id == ENGINE_SQLITE;

    for (guint i = 0; i < table->source->keys->len; i++) {
        const CatalogKey *key = &g_array_index(table->source->keys, CatalogKey, i);
        const char *obstacle = find_obstacle(plan, key);
        if (!obstacle && is_inline && !find_parent(plan, key))
            obstacle = "SQLite takes a key only before the rows, and its parent is not in the copy";
        if (obstacle) {
            planned_table_omit(table, "foreign key", key->name, obstacle);
            table->keeps_statement = false;
        } else if (!is_inline) {
            plan_later_key(table, key);
        } else if (!plan_inline_key(table, key, fault)) {
            return false;
        }
    }
    return true;
}
