/* Names, omissions and steps, for all that is planned. */
#include "src/pipeline/copy/schema/planner.h"

enum {
    MAX_NAME_BYTES = 63, /* PostgreSQL's, which is the least */
    HASH_SUFFIX_BYTES = 9,
};

const char *plan_name(const SchemaPlan *plan, const char *name)
{
    return engine_quote_name(plan->to, plan->arena, NULL, name);
}

const char *plan_qualified_name(const SchemaPlan *plan, const char *name)
{
    return engine_quote_name(plan->to, plan->arena, plan->copy->to.schema, name);
}

const char *plan_fit_name(const SchemaPlan *plan, const char *name)
{
    if (strlen(name) <= MAX_NAME_BYTES || plan->to->id == ENGINE_SQLITE || plan_keeps_engine(plan))
        return name;

    const char *end = g_utf8_find_prev_char(name, name + MAX_NAME_BYTES - HASH_SUFFIX_BYTES + 1);
    return PLAN_TEXT(plan, "%.*s_%08x", (int)(end - name), name, g_str_hash(name));
}

static bool take_name(const PlannedTable *table, const char *name)
{
    const SchemaPlan *plan = table->plan;
    const CatalogName *holder = schema_catalog_name(plan->target, name);

    if (holder && g_strcmp0(holder->table, table->copy->name) != 0)
        return false;
    return g_hash_table_add(plan->names, g_ascii_strdown(name, -1));
}

const char *planned_table_unique_name(const PlannedTable *table, const char *name)
{
    const SchemaPlan *plan = table->plan;
    const char *candidate = plan_fit_name(plan, name);

    for (guint number = 1; !take_name(table, candidate); number++) {
        const char *prefixed = PLAN_TEXT(plan, "%s_%s", table->copy->name, name);
        candidate =
            plan_fit_name(plan, number == 1 ? prefixed : PLAN_TEXT(plan, "%s%u", prefixed, number));
    }
    return candidate;
}

const char *plan_own_sql(const SchemaPlan *plan, const char *sql)
{
    const DatabaseCopy *copy = plan->copy;
    bool is_mysql = engine_is_mysql_family(plan->from);

    /* MariaDB and MySQL show a question mark for each character that needs four bytes. */
    if (!sql || (is_mysql && strchr(sql, '?')))
        return NULL;
    /* PostgreSQL qualifies only names that are off the search path. */
    if (!is_mysql && (plan->from->id != ENGINE_POSTGRES || !copy->from.schema))
        return sql;
    return engine_requalify(plan->from, plan->arena, sql, plan->source_schema, copy->to.schema);
}

void plan_omit(SchemaPlan *plan, CopyOmission omission)
{
    char *text =
        g_strjoin("\n", omission.kind, omission.table ? omission.table : "", omission.name, NULL);

    if (g_hash_table_add(plan->listed, text))
        g_array_append_val(plan->omissions, omission);
}

void planned_table_omit(const PlannedTable *table, const char *kind, const char *name,
                        const char *reason)
{
    plan_omit(table->plan, (CopyOmission){ kind, table->copy->name, name, reason });
}

const char *plan_untranslated_reason(const SchemaPlan *plan, const char *sql)
{
    return PLAN_TEXT(plan, "%s may not mean the same in the target",
                     sql ? QUOTED(sql) : "its expression");
}

static void clear_step(void *step)
{
    g_free(((SchemaStep *)step)->refusal);
}

GArray *schema_steps_new(void)
{
    GArray *steps = g_array_new(false, false, sizeof(SchemaStep));

    g_array_set_clear_func(steps, clear_step);
    return steps;
}

void planned_table_add_step(const PlannedTable *table, GArray *steps, const char *kind,
                            const char *name, const char *sql)
{
    SchemaStep step = { { kind, table->copy->name, name }, sql };

    g_array_append_val(steps, step);
}

void planned_table_add_element(PlannedTable *table, const char *sql)
{
    g_string_append_printf(table->elements, "%s\n    %s", table->elements->len ? "," : "", sql);
}

const PlannedColumn *planned_table_column(const PlannedTable *table, const char *name)
{
    const TableDescription *source = table->copy->source;
    const PlannedColumn *loose = NULL;

    for (size_t i = 0; i < source->column_count; i++) {
        if (g_str_equal(source->columns[i].name, name))
            return &table->columns[i];
        if (g_ascii_strcasecmp(source->columns[i].name, name) == 0)
            loose = &table->columns[i];
    }
    return loose;
}
