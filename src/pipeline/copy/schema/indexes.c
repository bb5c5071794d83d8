/* Plans a new table's primary key and its other indexes. */
#include <inttypes.h>

#include "src/pipeline/copy/schema/planner.h"

enum {
    LONG_PREFIX = 191 /* characters; four such columns fit in one of InnoDB's keys */
};

static const CatalogIndex *find_index(const CatalogTable *table, const char *name_or_primary)
{
    for (guint i = 0; i < table->indexes->len; i++) {
        const CatalogIndex *index = &g_array_index(table->indexes, CatalogIndex, i);
        if (name_or_primary ? g_str_equal(index->name, name_or_primary) : index->is_primary)
            return index;
    }
    return NULL;
}

static const char *spell_part(const PlannedTable *table, const CatalogIndex *index,
                              const CatalogIndexPart *part)
{
    const SchemaPlan *plan = table->plan;
    const PlannedColumn *column = part->column ? planned_table_column(table, part->column) : NULL;
    int64_t prefix = part->prefix;

    if (!column)
        return plan_keeps_engine(plan) && part->expression
                   ? PLAN_TEXT(plan, "(%s)", part->expression)
                   : NULL;
    if (!engine_is_mysql_family(plan->to))
        return prefix ? PLAN_TEXT(plan, "substr(%s, 1, %" PRId64 ")", column->sql_name, prefix)
                      : column->sql_name;
    if (!prefix && !index->is_unique && !index->method && column_is_long(column))
        prefix = LONG_PREFIX;
    return prefix ? PLAN_TEXT(plan, "%s(%" PRId64 ")", column->sql_name, prefix) : column->sql_name;
}

/* NULL if one of them cannot be copied. */
static const char *spell_parts(const PlannedTable *table, const CatalogIndex *index)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < index->parts->len; i++) {
        const CatalogIndexPart *part = &g_array_index(index->parts, CatalogIndexPart, i);
        const char *sql = spell_part(table, index, part);
        if (!sql)
            return NULL;
        g_string_append_printf(list, "%s%s%s", i ? ", " : "", sql,
                               part->is_descending ? " DESC" : "");
    }
    return PLAN_TEXT(table->plan, "%s", list->str);
}

static bool has_prefix(const CatalogIndex *index)
{
    for (guint i = 0; i < index->parts->len; i++) {
        if (g_array_index(index->parts, CatalogIndexPart, i).prefix)
            return true;
    }
    return false;
}

static const char *spell_primary_key(const PlannedTable *table)
{
    const SchemaPlan *plan = table->plan;
    const CatalogIndex *index = find_index(table->source, NULL);
    GStrv key = table->copy->source->primary_key;

    if (index && index->definition && plan_keeps_engine(plan))
        return PLAN_TEXT(plan, "CONSTRAINT %s %s",
                         plan_name(plan, planned_table_unique_name(table, index->name)),
                         index->definition);
    if (index && engine_is_mysql_family(plan->from) && plan_keeps_engine(plan) &&
        spell_parts(table, index))
        return PLAN_TEXT(plan, "PRIMARY KEY (%s)", spell_parts(table, index));
    if (index && !*key)
        planned_table_omit(table, "primary key", NULL, "it is not over whole columns");
    else if (index && has_prefix(index))
        planned_table_omit(table, "rule of the primary key", NULL,
                           "the target's is over whole columns");
    else if (index && index->peculiarity && !plan_keeps_engine(plan))
        planned_table_omit(table, "rule of the primary key", NULL,
                           PLAN_TEXT(plan, "the target's is without %s", index->peculiarity));

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (char **name = key; *name; name++)
        g_ptr_array_add(names, *name);
    return *key ? PLAN_TEXT(plan, "PRIMARY KEY (%s)",
                            engine_quote_names(plan->to, plan->arena, names))
                : NULL;
}

void indexes_plan_primary_key(PlannedTable *table)
{
    const SchemaPlan *plan = table->plan;
    const TableDescription *source = table->copy->source;
    const char *key = spell_primary_key(table);

    /* Its tables are heaps, so an index is built faster afterwards. */
    if (plan->to->id == ENGINE_POSTGRES) {
        if (key && !find_index(table->target, NULL))
            table->ddl->primary_key =
                PLAN_TEXT(plan, "ALTER TABLE %s ADD %s", table->sql_name, key);
        return;
    }
    for (size_t i = 0; i < source->column_count; i++) {
        const PlannedColumn *column = &table->columns[i];
        if (column->is_numbered && plan->to->id == ENGINE_SQLITE)
            return; /* its definition has the key */
        if (column->is_numbered && g_strcmp0(source->primary_key[0], column->source->name) != 0)
            planned_table_add_element(
                table, PLAN_TEXT(plan, "KEY `auto_increment` (%s)", column->sql_name));
    }
    if (key)
        planned_table_add_element(table, key);
}

/* What MATCH ... AGAINST searches, as PostgreSQL's text search would. */
static const char *spell_text_search(const PlannedTable *table, const CatalogIndex *index)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < index->parts->len; i++) {
        const char *column = g_array_index(index->parts, CatalogIndexPart, i).column;
        g_string_append_printf(text, "%scoalesce(%s, '')", i ? " || ' ' || " : "",
                               plan_name(table->plan, column));
    }
    return PLAN_TEXT(table->plan, "USING gin (to_tsvector('simple', %s))", text->str);
}

static const char *omit_index(const PlannedTable *table, const CatalogIndex *index,
                              const char *feature)
{
    planned_table_omit(
        table, catalog_index_kind(index), index->name,
        PLAN_TEXT(table->plan, "%s is not copied to %s", feature, table->plan->to->dialect->name));
    return NULL;
}

/* What follows the table's name in CREATE INDEX; NULL if the index is left out. */
static const char *spell_body(const PlannedTable *table, const CatalogIndex *index)
{
    const SchemaPlan *plan = table->plan;
    bool to_mysql = engine_is_mysql_family(plan->to);

    if (index->statement && plan_keeps_engine(plan)) {
        Token first = token_first(plan->from->dialect->syntax, index->statement);
        return plan_own_sql(plan, token_seek(first, "using (").start);
    }
    if (index->peculiarity)
        return omit_index(table, index, index->peculiarity);
    if (g_strcmp0(index->method, "fulltext") == 0 && plan->to->id == ENGINE_POSTGRES)
        return spell_text_search(table, index);
    if (index->method && !(to_mysql && engine_is_mysql_family(plan->from)))
        return omit_index(table, index, PLAN_TEXT(plan, "the method %s", index->method));

    const char *parts = spell_parts(table, index);
    if (!parts)
        return omit_index(table, index, "an expression");
    if (!index->predicate)
        return PLAN_TEXT(plan, "(%s)", parts);

    const char *predicate = to_mysql ? NULL : target_condition(table, index->predicate, NULL);
    return predicate ? PLAN_TEXT(plan, "(%s) WHERE %s", parts, predicate)
                     : omit_index(table, index, "its WHERE");
}

static const char *choose_name(const PlannedTable *table, const CatalogIndex *index)
{
    const SchemaPlan *plan = table->plan;
    const char *name = index->name;

    /* SQLite keeps the prefix for itself. */
    if (g_str_has_prefix(name, "sqlite_autoindex_"))
        name = PLAN_TEXT(plan, "%s_key", name + strlen("sqlite_autoindex_"));
    return engine_is_mysql_family(plan->to) ? plan_fit_name(plan, name)
                                            : planned_table_unique_name(table, name);
}

static const char *spell_index(const PlannedTable *table, const CatalogIndex *index,
                               const char *name)
{
    const SchemaPlan *plan = table->plan;

    if (index->definition && plan_keeps_engine(plan))
        return PLAN_TEXT(plan, "ALTER TABLE %s ADD CONSTRAINT %s %s", table->sql_name,
                         plan_name(plan, name), plan_own_sql(plan, index->definition));

    const char *body = spell_body(table, index);
    const char *kind = index->is_unique ? "UNIQUE " : "";
    if (index->method && engine_is_mysql_family(plan->to))
        kind = PLAN_TEXT(plan, "%s ", index->method);
    return body ? PLAN_TEXT(plan, "CREATE %sINDEX %s ON %s %s", kind, plan_name(plan, name),
                            table->sql_name, body)
                : NULL;
}

static void plan_index(PlannedTable *table, const CatalogIndex *index)
{
    const char *name = choose_name(table, index);
    const char *sql = spell_index(table, index, name);

    if (!sql || find_index(table->target, name))
        return;
    /* SQLite writes to neither end of a foreign key whose parent lacks its unique index. */
    if (table->plan->to->id == ENGINE_SQLITE && foreign_keys_need_index(table, index))
        g_string_append_printf(table->epilogue, ";\n%s", sql);
    else
        planned_table_add_step(table, table->ddl->indexes, catalog_index_kind(index), index->name,
                               sql);
}

void indexes_plan(PlannedTable *table)
{
    for (guint i = 0; i < table->source->indexes->len; i++) {
        const CatalogIndex *index = &g_array_index(table->source->indexes, CatalogIndex, i);
        if (!index->is_primary && (index->statement || !table->keeps_statement))
            plan_index(table, index);
    }
}
