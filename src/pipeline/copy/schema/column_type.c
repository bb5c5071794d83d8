/* Chooses the type of a new column: its own within one engine, and else the nearest. */
#include "src/pipeline/copy/schema/planner.h"
#include "src/value/portable.h"

bool column_is_long(const PlannedColumn *column)
{
    return g_str_has_prefix(column->sql_type, "long") || g_str_equal(column->sql_type, "json");
}

static bool plan_portable_type(PlannedTable *table, PlannedColumn *column, Fault **fault)
{
    const SchemaPlan *plan = table->plan;
    const Dialect *dialect = plan->to->dialect;
    const ColumnDescription *source = column->source;
    const char *portable = source->portable_type;
    bool in_key = names_contain(table->copy->source->primary_key, source->name);

    /* MariaDB needs a foreign key to be fit for an index, and as wide as its parent. */
    const ColumnDescription *parent =
        engine_is_mysql_family(plan->to) ? foreign_keys_find_parent(table, source->name) : NULL;
    if (parent && parent->type.kind == TYPE_INTEGER && source->type.kind == TYPE_INTEGER)
        portable = parent->portable_type;

    g_autoptr(GString) text = g_string_new(NULL);
    column_types_append(text, source->name, portable, false);
    g_autoptr(Table) alone = column_types_read(text->str, fault);
    if (!alone)
        return false;

    const Column *typed = table_column(alone, 0);
    if (!dialect->append_type(dialect, g_string_truncate(text, 0), &typed->type,
                              in_key || parent)) {
        /* For the fault that every such statement gives. */
        alone->sql_name = g_strdup(table->sql_name);
        g_free(sql_add_column(dialect, alone, typed, fault));
        return false;
    }
    column->sql_type = PLAN_TEXT(plan, "%s", text->str);
    return true;
}

static bool plan_postgres_enum(PlannedTable *table, PlannedColumn *column, GStrv labels,
                               Fault **fault)
{
    const SchemaPlan *plan = table->plan;
    const char *name = column->catalog->enum_name;
    if (!name)
        name = plan_fit_name(
            plan, PLAN_TEXT(plan, "%s_%s_enum", table->copy->name, column->source->name));

    const char *sql_name = plan_qualified_name(plan, name);
    g_autofree char *joined = g_strjoinv("\n", labels);
    const char *wanted = PLAN_TEXT(plan, "%s\n", joined);
    const CatalogName *holder = schema_catalog_name(plan->target, name);
    const char *known = holder ? holder->labels : g_hash_table_lookup(plan->created, sql_name);

    column->sql_type = PLAN_TEXT(plan, "%s%s", sql_name, column->source->type.element ? "[]" : "");
    if (!holder && !known) {
        g_hash_table_insert(plan->created, (char *)sql_name, (char *)wanted);
        g_string_append_printf(table->ddl->prepare, "CREATE TYPE %s AS ENUM (%s);\n", sql_name,
                               engine_quote_texts(plan->to, plan->arena, labels));
    } else if (g_strcmp0(known, wanted) != 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "the target has a %s that is not the same enum",
                  QUOTED(name));
        return fault_hint(fault, "drop or rename that, or create the table first");
    }
    return true;
}

static bool can_keep_labels(const SchemaPlan *plan, GStrv labels)
{
    guint max_bytes = plan->to->dialect->max_name_bytes;

    for (char **label = labels; *label; label++) {
        if (!plan_own_sql(plan, *label) || (max_bytes && strlen(*label) > max_bytes) ||
            (engine_is_mysql_family(plan->to) && g_str_has_suffix(*label, " ")))
            return false;
    }
    return *labels != NULL;
}

static bool plan_enum(PlannedTable *table, PlannedColumn *column, GStrv labels, Fault **fault)
{
    const SchemaPlan *plan = table->plan;
    const char *list = engine_quote_texts(plan->to, plan->arena, labels);

    if (plan->to->id == ENGINE_POSTGRES)
        return plan_postgres_enum(table, column, labels, fault);
    column->sql_type = plan->to->id == ENGINE_SQLITE
                           ? PLAN_TEXT(plan, "TEXT CHECK (%s IN (%s))", column->sql_name, list)
                           : PLAN_TEXT(plan, "enum(%s)", list);
    return true;
}

static void plan_collation(const PlannedTable *table, PlannedColumn *column)
{
    const SchemaPlan *plan = table->plan;
    const CatalogColumn *catalog = column->catalog;
    TypeKind kind = column->source->type.kind;

    if (!catalog->collation || kind == TYPE_JSON)
        return;
    if (!plan_keeps_engine(plan)) {
        if (kind == TYPE_TEXT && (catalog->is_inexact || plan->from->id == ENGINE_POSTGRES))
            planned_table_omit(table, "collation", catalog->collation,
                               "the target compares text exactly");
    } else if (g_strcmp0(catalog->collation, table->source->collation) != 0) {
        column->sql_type =
            PLAN_TEXT(plan, "%s COLLATE %s", column->sql_type, plan_name(plan, catalog->collation));
    }
}

bool column_plan_type(PlannedTable *table, PlannedColumn *column, Fault **fault)
{
    const SchemaPlan *plan = table->plan;
    const Type *type = &column->source->type;
    const Type *scalar = type->element && plan_keeps_engine(plan) ? type->element : type;
    GStrv labels = scalar->kind == TYPE_ENUM ? scalar->labels : NULL;
    const char *own = plan_keeps_engine(plan) ? plan_own_sql(plan, column->catalog->type) : NULL;
    bool is_planned = true;

    /* MariaDB's catalog gives JSON as the text that it is stored as. */
    if (own && !(type->kind == TYPE_JSON && plan->from->id == ENGINE_MARIADB)) {
        column->sql_type = own;
    } else if (labels && can_keep_labels(plan, labels)) {
        is_planned = plan_enum(table, column, labels, fault);
    } else {
        if (labels)
            planned_table_omit(table, "enum", column->source->name,
                               "the target might not have exactly its labels");
        is_planned = plan_portable_type(table, column, fault);
    }
    if (is_planned)
        plan_collation(table, column);
    return is_planned;
}
