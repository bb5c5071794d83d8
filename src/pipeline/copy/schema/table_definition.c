/* Puts together the statements that create a table, or that add the columns which it lacks. */
#include "src/pipeline/copy/schema/planner.h"

static bool check_name(const SchemaPlan *plan, const char *name, bool is_column, Fault **fault)
{
    const Dialect *dialect = plan->to->dialect;
    bool is_cut = dialect->max_name_bytes && strlen(name) > dialect->max_name_bytes;

    if (!is_cut && (!is_column || !dialect->takes_column_name || dialect->takes_column_name(name)))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "%s cannot have a %s named %s", dialect->name,
              is_column ? "column" : "table", QUOTED(name));
    return fault_hint(fault, "--query can give it another name");
}

static bool plan_column(PlannedTable *table, size_t position, Fault **fault)
{
    const ColumnDescription *source = &table->copy->source->columns[position];
    PlannedColumn *column = &table->columns[position];

    *column = (PlannedColumn){ source, catalog_table_column(table->source, source->name),
                               plan_name(table->plan, source->name) };
    return check_name(table->plan, source->name, true, fault) &&
           column_plan_type(table, column, fault);
}

bool check_only_marks_json(const PlannedTable *table, const CatalogCheck *check)
{
    const TableDescription *source = table->copy->source;

    for (size_t i = 0; i < source->column_count; i++) {
        const ColumnDescription *column = &source->columns[i];
        if (column->type.kind == TYPE_JSON && g_ascii_strcasecmp(column->name, check->name) == 0)
            return g_strcmp0(check->expression,
                             PLAN_TEXT(table->plan, "json_valid(%s)", column->sql_name)) == 0;
    }
    return false;
}

static bool has_check(const CatalogTable *table, const char *name)
{
    for (guint i = 0; i < table->checks->len; i++) {
        if (g_str_equal(g_array_index(table->checks, CatalogCheck, i).name, name))
            return true;
    }
    return false;
}

static void plan_check(PlannedTable *table, const CatalogCheck *check)
{
    const SchemaPlan *plan = table->plan;
    bool is_within_postgres = plan_keeps_engine(plan) && plan->to->id == ENGINE_POSTGRES;
    const char *condition = target_condition(table, check->expression, check->subject);

    if (!condition) {
        planned_table_omit(table, "check", check->name,
                           plan_untranslated_reason(plan, check->expression));
        return;
    }
    if (check->is_unchecked && !is_within_postgres) {
        planned_table_omit(table, "check", check->name, "the source's rows need not meet it");
        return;
    }

    const char *name = plan->to->id == ENGINE_MYSQL ? planned_table_unique_name(table, check->name)
                                                    : plan_fit_name(plan, check->name);
    const char *sql = PLAN_TEXT(plan, "CONSTRAINT %s CHECK (%s)", plan_name(plan, name), condition);
    if (!is_within_postgres || !(check->needs_objects || check->is_unchecked))
        planned_table_add_element(table, sql);
    else if (!has_check(table->target, name))
        planned_table_add_step(table, table->ddl->indexes, "check", check->name,
                               PLAN_TEXT(plan, "ALTER TABLE %s ADD %s%s", table->sql_name, sql,
                                         check->is_unchecked ? " NOT VALID" : ""));
}

static const char *table_options(const PlannedTable *table)
{
    const SchemaPlan *plan = table->plan;
    const char *options = plan->to->dialect->table_options;

    if (!options)
        return "";
    if (plan_keeps_engine(plan) && table->source->collation)
        options = PLAN_TEXT(plan, "ENGINE = InnoDB COLLATE %s",
                            plan_name(plan, table->source->collation));
    return PLAN_TEXT(plan, " %s COMMENT '" UNFINISHED_MARK "'", options);
}

/* The mark comes and goes with the table's own transaction, or in MariaDB its own statement. */
static void plan_mark(PlannedTable *table)
{
    const SchemaPlan *plan = table->plan;
    const char *name = table->sql_name;

    if (plan->to->id == ENGINE_POSTGRES) {
        g_string_append_printf(table->epilogue, ";\nCOMMENT ON TABLE %s IS '" UNFINISHED_MARK "'",
                               name);
        table->ddl->finish = PLAN_TEXT(plan, "COMMENT ON TABLE %s IS NULL", name);
    } else if (plan->to->id == ENGINE_SQLITE) {
        const char *index =
            plan_name(plan, PLAN_TEXT(plan, UNFINISHED_MARK "_%s", table->copy->name));
        g_string_append_printf(table->epilogue, ";\nCREATE INDEX %s ON %s (%s) WHERE 0", index,
                               name, table->columns[0].sql_name);
        table->ddl->finish = PLAN_TEXT(plan, "DROP INDEX %s", index);
    } else {
        table->ddl->finish = PLAN_TEXT(plan, "ALTER TABLE %s COMMENT ''", name);
    }
}

static void write_create_table(const PlannedTable *table)
{
    GString *sql = table->ddl->prepare;
    const char *statement = table->source->statement;

    if (!table->keeps_statement && statement && plan_keeps_engine(table->plan) &&
        !g_str_has_suffix(statement, ")"))
        planned_table_omit(table, "storage options", NULL, NULL);
    if (table->keeps_statement)
        g_string_append_printf(sql, "%s\n", statement);
    else
        g_string_append_printf(sql, "CREATE TABLE %s (%s\n)%s", table->sql_name,
                               table->elements->str, table_options(table));
    g_string_append(sql, table->epilogue->str);
}

bool table_plan_definition(PlannedTable *table, Fault **fault)
{
    const GArray *checks = table->source->checks;
    size_t count = table->copy->source->column_count;

    if (count == 0)
        return fault_set(fault, FAULT_BAD_REQUEST, "it has no columns");
    if (!check_name(table->plan, table->copy->name, false, fault))
        return false;
    table->keeps_statement = plan_keeps_engine(table->plan) && table->source->statement &&
                             !table->source->has_quoted_strings;
    for (size_t i = 0; i < count; i++) {
        if (!plan_column(table, i, fault) ||
            !column_plan_numbering(table, &table->columns[i], fault))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        planned_table_add_element(table, column_definition(table, &table->columns[i]));
    indexes_plan_primary_key(table);
    for (guint i = 0; i < checks->len; i++) {
        const CatalogCheck *check = &g_array_index(checks, CatalogCheck, i);
        if (!check_only_marks_json(table, check))
            plan_check(table, check);
    }
    if (!foreign_keys_plan(table, fault))
        return false;
    indexes_plan(table);
    plan_mark(table);

    if (table->copy->target)
        g_string_truncate(table->ddl->prepare, 0);
    else
        write_create_table(table);
    return true;
}

bool table_plan_new_columns(PlannedTable *table, Fault **fault)
{
    const TableDescription *source = table->copy->source;

    for (size_t i = 0; i < source->column_count; i++) {
        if (table_copy_target_column(table->copy, i))
            continue;
        if (!plan_column(table, i, fault))
            return false;

        const char *definition = column_definition_for_adding(table, &table->columns[i]);
        g_string_append_printf(table->ddl->prepare, "ALTER TABLE %s ADD %s;\n",
                               table->copy->target->sql_name, definition);
    }
    if (g_str_has_suffix(table->ddl->prepare->str, ";\n"))
        g_string_truncate(table->ddl->prepare, table->ddl->prepare->len - strlen(";\n"));
    return true;
}
