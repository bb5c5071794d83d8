/* What follows a new column's type: NOT NULL, and its numbering, default or expression. */
#include "src/pipeline/copy/schema/planner.h"

static bool is_in_primary_key(const PlannedTable *table, const PlannedColumn *column)
{
    return names_contain(table->copy->source->primary_key, column->source->name);
}

static bool is_not_null(const PlannedTable *table, const PlannedColumn *column)
{
    return column->source->not_null || is_in_primary_key(table, column);
}

/* Whether the target refuses a row without the column. Its user may have mended that since. */
static bool lacks_needed_value(const PlannedTable *table, const PlannedColumn *column)
{
    if (!table->copy->target)
        return is_not_null(table, column);

    const ColumnDescription *target =
        table_copy_target_column(table->copy, (size_t)(column - table->columns));
    if (!target || !target->not_null)
        return false;
    const CatalogColumn *catalog = catalog_table_column(table->target, target->name);
    return !catalog->expression && !catalog->is_numbered;
}

/* Leaves out what fills the column. If inserts then fail, the table counts as broken. */
static void omit_value(const PlannedTable *table, const PlannedColumn *column, const char *kind,
                       const char *reason)
{
    const char *name = column->source->name;

    if (!lacks_needed_value(table, column)) {
        planned_table_omit(table, kind, name, reason);
        return;
    }
    SchemaStep step = {
        { kind, table->copy->name, name },
        .refusal = g_strconcat(reason, "; an insert without this NOT NULL column fails", NULL),
    };
    g_array_append_val(table->ddl->indexes, step);
}

static const char *find_obstacle_to_numbering(const PlannedTable *table,
                                              const PlannedColumn *column)
{
    EngineId engine = table->plan->to->id;
    const char *step = column->catalog->step;

    if (engine == ENGINE_POSTGRES || plan_keeps_engine(table->plan))
        return NULL;
    if (column->source->type.kind != TYPE_INTEGER || !is_not_null(table, column) ||
        (step && !g_str_equal(step, "1")))
        return "the target numbers only integers that are NOT NULL, and in steps of 1";
    if (engine == ENGINE_SQLITE)
        return is_in_primary_key(table, column) && !table->copy->source->primary_key[1]
                   ? NULL
                   : "SQLite numbers only a primary key of one column";
    for (const PlannedColumn *other = table->columns; other < column; other++) {
        if (other->is_numbered)
            return "the target numbers only one column of a table";
    }
    return NULL;
}

static bool read_next_value(const PlannedTable *table, PlannedColumn *column, Fault **fault)
{
    const SchemaPlan *plan = table->plan;
    gint64 least = plan_keeps_engine(plan) ? G_MININT64 : 1;
    const char *next;

    if (!catalog_read_next_value(plan->source, &plan->copy->from, table->source, column->catalog,
                                 &next, fault))
        return false;
    if (next && g_ascii_string_to_signed(next, 10, least, G_MAXINT64, NULL, NULL))
        column->next_value = next;
    else if (next || plan->from->id == ENGINE_POSTGRES)
        planned_table_omit(table, "next value", column->source->name,
                           next ? "it is out of the target's range"
                                : "the login may not read its sequence");
    return true;
}

bool column_plan_numbering(PlannedTable *table, PlannedColumn *column, Fault **fault)
{
    if (!column->catalog->is_numbered)
        return true;

    const char *obstacle = find_obstacle_to_numbering(table, column);
    column->is_numbered = !obstacle;
    if (obstacle)
        omit_value(table, column, "identity", obstacle);
    else if (column->catalog->shares_sequence && !plan_keeps_engine(table->plan))
        planned_table_omit(table, "shared sequence", column->catalog->sequence,
                           "the table gets a counter of its own");
    if (column->is_numbered && table->plan->to->id == ENGINE_SQLITE)
        column->sql_type = "INTEGER";
    return obstacle || read_next_value(table, column, fault);
}

static const char *number_in_postgres(PlannedTable *table, const PlannedColumn *column)
{
    const SchemaPlan *plan = table->plan;
    const CatalogColumn *catalog = column->catalog;
    const char *next = column->next_value;
    const char *options =
        PLAN_TEXT(plan, "%s%s%s", catalog->sequence_options ? catalog->sequence_options : "",
                  !next                       ? ""
                  : catalog->sequence_options ? " START "
                                              : "START ",
                  next ? next : "");

    if (catalog->identity)
        return PLAN_TEXT(plan, "GENERATED %s AS IDENTITY (%s)", catalog->identity, options);

    const char *name = catalog->sequence;
    if (!name)
        name = planned_table_unique_name(
            table, PLAN_TEXT(plan, "%s_%s_seq", table->copy->name, column->source->name));

    const char *sql_name = plan_qualified_name(plan, name);
    bool is_there = schema_catalog_name(plan->target, name);
    if (!is_there && g_hash_table_add(plan->created, (char *)sql_name))
        g_string_append_printf(table->ddl->prepare, "CREATE SEQUENCE %s%s%s;\n", sql_name,
                               *options ? " " : "", options);
    if (!is_there && (catalog->owns_sequence || !catalog->sequence))
        g_string_append_printf(table->epilogue, ";\nALTER SEQUENCE %s OWNED BY %s.%s", sql_name,
                               table->sql_name, column->sql_name);
    return PLAN_TEXT(plan, "DEFAULT nextval(%s)",
                     engine_quote_text(plan->to, plan->arena, sql_name));
}

static const char *number_in_sqlite(PlannedTable *table, const PlannedColumn *column)
{
    const SchemaPlan *plan = table->plan;
    const char *next = column->next_value;

    if (next)
        g_string_append_printf(table->epilogue,
                               ";\nINSERT INTO sqlite_sequence VALUES (%s, %s - 1)",
                               engine_quote_text(plan->to, plan->arena, table->copy->name), next);
    return next || !plan_keeps_engine(plan) ? "PRIMARY KEY AUTOINCREMENT" : "PRIMARY KEY";
}

static const char *numbering_clause(PlannedTable *table, const PlannedColumn *column)
{
    const char *next = column->next_value;

    if (table->plan->to->id == ENGINE_POSTGRES)
        return number_in_postgres(table, column);
    if (table->plan->to->id == ENGINE_SQLITE)
        return number_in_sqlite(table, column);
    if (next)
        g_string_append_printf(table->epilogue, " AUTO_INCREMENT = %s", next);
    return "AUTO_INCREMENT";
}

static bool is_constant(const char *sql)
{
    return g_regex_match_simple("^(-?[\\d.]+|[bx]?'([^']|'')*+'|0x\\w*|TRUE|FALSE|NULL)$", sql,
                                G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* NULL if the column has no default here. */
static const char *default_clause(PlannedTable *table, const PlannedColumn *column)
{
    const SchemaPlan *plan = table->plan;
    const CatalogColumn *catalog = column->catalog;
    if (!catalog->expression)
        return NULL;

    const char *sql = target_default(table, column, catalog->expression);
    if (!sql) {
        omit_value(table, column, "default", plan_untranslated_reason(plan, catalog->expression));
        return NULL;
    }

    bool is_clock =
        g_regex_match_simple("^CURRENT_TIMESTAMP(\\(\\d?\\))?$", sql, G_REGEX_CASELESS, 0);
    bool is_bare = is_clock || (is_constant(sql) && !column_is_long(column));
    const char *clause = PLAN_TEXT(plan, is_bare ? "DEFAULT %s" : "DEFAULT (%s)", sql);
    if (!catalog->needs_objects || !plan_keeps_engine(plan))
        return clause;
    planned_table_add_step(table, table->ddl->indexes, "default", catalog->name,
                           PLAN_TEXT(plan, "ALTER TABLE %s ALTER %s SET %s", table->sql_name,
                                     column->sql_name, clause));
    return NULL;
}

static const char *generation_clause(const PlannedTable *table, const PlannedColumn *column)
{
    const SchemaPlan *plan = table->plan;
    const CatalogColumn *catalog = column->catalog;
    const char *sql = is_in_primary_key(table, column) ? NULL : target_generation(table, column);
    bool must_store = plan->to->id == ENGINE_POSTGRES && !plan_keeps_engine(plan);

    if (sql)
        return PLAN_TEXT(plan, "GENERATED ALWAYS AS (%s) %s", sql,
                         must_store ? "STORED" : catalog->storage);
    omit_value(table, column, "generation", plan_untranslated_reason(plan, catalog->expression));
    return NULL;
}

static const char *on_update_clause(const PlannedTable *table, const PlannedColumn *column)
{
    const char *sql = column->catalog->on_update;

    if (!sql)
        return NULL;
    sql = engine_is_mysql_family(table->plan->to) ? target_default(table, column, sql) : NULL;
    if (sql)
        return PLAN_TEXT(table->plan, "ON UPDATE %s", sql);
    planned_table_omit(table, "ON UPDATE", column->source->name, "the target needs a trigger");
    return NULL;
}

static const char *join_clauses(const PlannedTable *table, const PlannedColumn *column,
                                bool not_null, const char *value)
{
    const SchemaPlan *plan = table->plan;
    /* Without the word NULL, an older MariaDB would make a timestamp NOT NULL. */
    bool says_null = engine_is_mysql_family(plan->to) && !column->catalog->storage &&
                     g_str_has_prefix(column->sql_type, "timestamp");
    bool is_invisible = column->catalog->is_invisible && plan_keeps_engine(plan);
    bool null_comes_last = value && g_str_has_prefix(value, "GENERATED ALWAYS AS (");
    const char *null = not_null ? "NOT NULL" : says_null ? "NULL" : NULL;
    const char *clauses[] = { column->sql_type, null_comes_last ? value : null,
                              null_comes_last ? null : value, on_update_clause(table, column),
                              is_invisible ? "INVISIBLE" : NULL };
    g_autoptr(GString) sql = g_string_new(column->sql_name);

    for (size_t i = 0; i < G_N_ELEMENTS(clauses); i++) {
        if (clauses[i] && *clauses[i])
            g_string_append_printf(sql, " %s", clauses[i]);
    }
    return PLAN_TEXT(plan, "%s", sql->str);
}

const char *column_definition(PlannedTable *table, const PlannedColumn *column)
{
    const CatalogColumn *catalog = column->catalog;
    bool not_null = is_not_null(table, column);

    if (catalog->is_numbered)
        return join_clauses(table, column, not_null,
                            column->is_numbered ? numbering_clause(table, column) : NULL);
    if (!catalog->storage)
        return join_clauses(table, column, not_null, default_clause(table, column));

    const char *generation = generation_clause(table, column);
    if (generation && not_null && table->plan->to->id == ENGINE_MARIADB) {
        planned_table_omit(table, "NOT NULL", catalog->name, "a generated column cannot have it");
        not_null = false;
    }
    return join_clauses(table, column, not_null, generation);
}

/* The rows that are there must fit the column before they are given its values. */
const char *column_definition_for_adding(PlannedTable *table, const PlannedColumn *column)
{
    static const char REASON[] = "the table has rows from before the column";
    const CatalogColumn *catalog = column->catalog;
    const char *name = column->source->name;
    const char *value = NULL;

    if (catalog->is_numbered || catalog->storage)
        planned_table_omit(table, catalog->storage ? "generation" : "identity", name, REASON);
    else
        value = default_clause(table, column);
    if (value && table->plan->to->id == ENGINE_SQLITE && !is_constant(value + strlen("DEFAULT "))) {
        planned_table_omit(table, "default", name, REASON);
        value = NULL;
    }
    if (column->source->not_null && !value)
        planned_table_omit(table, "NOT NULL", name, REASON);
    return join_clauses(table, column, column->source->not_null && value, value);
}
