/* Reads both catalogs, and plans each table that is new or unfinished, and the views. */
#include "src/pipeline/copy/schema/planner.h"

#define PART(name) (1U << PART_##name)

static void free_ddl(void *data)
{
    TableDdl *ddl = data;

    g_string_free(ddl->prepare, true);
    g_array_unref(ddl->indexes);
    g_array_unref(ddl->keys);
    g_free(ddl);
}

static SchemaPlan *plan_new(DatabaseCopy *copy)
{
    SchemaPlan *plan = g_new(SchemaPlan, 1);
    const TableDescription *first = ((TableCopy *)copy->tables->pdata[0])->source;

    *plan = (SchemaPlan){
        .copy = copy,
        .from = copy->from.engine,
        .to = copy->to.engine,
        .source_schema = first->schema ? first->schema : first->catalog,
        .arena = arena_new(),
        .tables = g_hash_table_new(g_str_hash, g_str_equal),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .created = g_hash_table_new(g_str_hash, g_str_equal),
        .listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .parents = g_hash_table_new(g_str_hash, g_str_equal),
        .ddls = g_ptr_array_new_with_free_func(free_ddl),
        .sequences = schema_steps_new(),
        .views = schema_steps_new(),
        .omissions = g_array_new(false, false, sizeof(CopyOmission)),
    };
    for (guint i = 0; i < copy->tables->len; i++) {
        TableCopy *table = copy->tables->pdata[i];
        g_hash_table_insert(plan->tables, table->name, table);
        g_hash_table_add(plan->names, g_ascii_strdown(table->name, -1));
    }
    return plan;
}

void schema_plan_free(SchemaPlan *plan)
{
    g_clear_pointer(&plan->source, schema_catalog_free);
    g_clear_pointer(&plan->target, schema_catalog_free);
    g_hash_table_unref(plan->tables);
    g_hash_table_unref(plan->names);
    g_hash_table_unref(plan->created);
    g_hash_table_unref(plan->listed);
    g_hash_table_unref(plan->parents);
    g_ptr_array_unref(plan->ddls);
    g_array_unref(plan->sequences);
    g_array_unref(plan->views);
    g_array_unref(plan->omissions);
    arena_free(plan->arena);
    g_free(plan);
}

bool schema_creates_table(const TableCopy *table)
{
    return table->ddl && table->ddl->finish;
}

bool schema_table_is_bare(const TableCopy *table)
{
    return schema_creates_table(table) && table->rows_before == 0 &&
           !table->target->primary_key[0] && !table->target->parents[0];
}

static bool needs_definition(const SchemaPlan *plan, const TableCopy *table)
{
    if (!table->target)
        return true;
    return plan->target && !plan->copy->settings->data_only &&
           schema_catalog_table(plan->target, table->target->name)->is_unfinished;
}

static bool needs_columns(const SchemaPlan *plan, const TableCopy *table)
{
    return plan->copy->settings->existing == EXISTING_MIRROR && table_copy_lacks_columns(table);
}

/* Such a copy also lists what its target's tables lack, and creates new views. */
static bool mirrors_definitions(const SchemaPlan *plan)
{
    return plan->copy->settings->existing == EXISTING_MIRROR && !plan->copy->settings->data_only;
}

static bool moves_sequences(const SchemaPlan *plan)
{
    const CopySettings *settings = plan->copy->settings;

    return existing_rows_are_deleted(settings->existing) && !settings->data_only &&
           !settings->tables[0] && plan->to->id == ENGINE_POSTGRES && plan_keeps_engine(plan);
}

static bool any_table(const SchemaPlan *plan, bool (*test)(const SchemaPlan *, const TableCopy *))
{
    for (guint i = 0; i < plan->copy->tables->len; i++) {
        if (test(plan, plan->copy->tables->pdata[i]))
            return true;
    }
    return false;
}

/* The tables that are named may be in several schemas of a search path. */
static bool is_in_source_schema(const SchemaPlan *plan, const TableCopy *table)
{
    return !table->source->schema || g_str_equal(table->source->schema, plan->source_schema);
}

static bool plan_table(SchemaPlan *plan, TableCopy *copy, Fault **fault)
{
    bool defines = needs_definition(plan, copy);
    bool is_known = is_in_source_schema(plan, copy);
    PlannedTable table = {
        .plan = plan,
        .copy = copy,
        .source = schema_catalog_table(plan->source, is_known ? copy->source->name : ""),
        .target = schema_catalog_table(plan->target, copy->target ? copy->target->name : ""),
    };

    if (!defines && mirrors_definitions(plan))
        missing_parts_list(&table);
    if (defines ? plan->copy->settings->data_only : !needs_columns(plan, copy))
        return true;

    g_autofree PlannedColumn *columns = g_new0(PlannedColumn, copy->source->column_count);
    g_autoptr(GString) elements = g_string_new(NULL);
    g_autoptr(GString) epilogue = g_string_new(NULL);

    copy->ddl = g_new(TableDdl, 1);
    *copy->ddl =
        (TableDdl){ g_string_new(NULL), .indexes = schema_steps_new(), .keys = schema_steps_new() };
    g_ptr_array_add(plan->ddls, copy->ddl);

    table.sql_name = plan_qualified_name(plan, copy->name);
    table.ddl = copy->ddl;
    table.columns = columns;
    table.elements = elements;
    table.epilogue = epilogue;
    if (!is_known)
        planned_table_omit(&table, "definition", NULL, "it is in another schema than the others");
    if (!(defines ? table_plan_definition : table_plan_new_columns)(&table, fault))
        return false;
    copy->keeps_statement = table.keeps_statement;
    return true;
}

static void plan_view(SchemaPlan *plan, const CatalogView *view)
{
    SchemaStep step = { { "view", NULL, view->name }, view->statement };

    if (schema_catalog_name(plan->target, view->name))
        return;
    if (!plan_keeps_engine(plan)) {
        step.object.reason = "views are copied only within one engine";
    } else if (!view->statement && !plan_own_sql(plan, view->after)) {
        step.object.reason = "the catalog does not show its exact definition";
    } else if (!view->statement) {
        step.sql =
            PLAN_TEXT(plan, "CREATE %sVIEW %s %s", view->before ? view->before : "",
                      plan_qualified_name(plan, view->name), plan_own_sql(plan, view->after));
    }
    if (step.object.reason)
        plan_omit(plan, step.object);
    else
        g_array_append_val(plan->views, step);
}

/* It never goes back to numbers that the target has given out, unless it is made to cycle. */
static const char *move_sequence(const SchemaPlan *plan, const char *sql_name, const char *next)
{
    return PLAN_TEXT(plan,
                     "SELECT setval(seqrelid, %s, false) FROM %s, pg_sequence"
                     " WHERE seqrelid = %s::regclass AND (seqcycle OR seqincrement *"
                     " (%s - last_value::numeric - is_called::int * seqincrement) > 0)",
                     next, sql_name, engine_quote_text(plan->to, plan->arena, sql_name), next);
}

/* Applications draw their ids from such sequences, and defaults may use them in expressions. */
static bool plan_sequence(SchemaPlan *plan, const CatalogColumn *sequence, Fault **fault)
{
    SchemaStep step = { { "sequence", NULL, sequence->name } };
    const char *next;

    if (!plan_keeps_engine(plan)) {
        plan_omit(plan, step.object);
        return true;
    }
    bool is_there = schema_catalog_name(plan->target, sequence->name);
    if (is_there && !moves_sequences(plan))
        return true;
    if (!catalog_read_next_value(plan->source, &plan->copy->from,
                                 schema_catalog_table(plan->source, ""), sequence, &next, fault))
        return false;
    if (!next) {
        step.object.reason = "the login may not read it";
        plan_omit(plan, step.object);
        return true;
    }
    const char *sql_name = plan_qualified_name(plan, sequence->name);
    step.sql = is_there ? move_sequence(plan, sql_name, next)
                        : PLAN_TEXT(plan, "CREATE SEQUENCE %s %s START %s", sql_name,
                                    sequence->sequence_options, next);
    g_array_append_val(plan->sequences, step);
    return true;
}

static bool plan_sequences(SchemaPlan *plan, Fault **fault)
{
    const GArray *sequences = plan->source->sequences;

    for (guint i = 0; i < sequences->len; i++) {
        if (!plan_sequence(plan, &g_array_index(sequences, CatalogColumn, i), fault))
            return false;
    }
    return true;
}

static void plan_views(SchemaPlan *plan)
{
    const GArray *views = plan->source->views;

    for (guint i = 0; !plan->copy->settings->tables[0] && i < views->len; i++)
        plan_view(plan, &g_array_index(views, CatalogView, i));
}

static bool concerns_copy(const SchemaPlan *plan, const CatalogOther *other)
{
    const TableCopy *table = other->table ? g_hash_table_lookup(plan->tables, other->table) : NULL;

    if (table)
        return needs_definition(plan, table) &&
               !(table->keeps_statement && g_str_equal(other->kind, "conflict clause"));
    return !plan->copy->settings->tables[0] &&
           !(other->table && g_hash_table_contains(plan->source->tables, other->table));
}

static bool plan_rest_of_schema(SchemaPlan *plan, Fault **fault)
{
    const SchemaCatalog *source = plan->source;
    bool takes_all = !plan->copy->settings->tables[0];

    if (takes_all && !plan_sequences(plan, fault))
        return false;
    plan_views(plan);
    for (guint i = 0; i < source->others->len; i++) {
        const CatalogOther *other = &g_array_index(source->others, CatalogOther, i);
        if (concerns_copy(plan, other))
            plan_omit(plan, (CopyOmission){ other->kind, other->table, other->name });
    }
    return true;
}

static void find_parents(SchemaPlan *plan)
{
    for (guint i = 0; i < plan->copy->tables->len; i++) {
        const TableCopy *table = plan->copy->tables->pdata[i];
        const GArray *keys = schema_catalog_table(plan->source, table->source->name)->keys;
        for (guint k = 0; k < keys->len; k++)
            g_hash_table_add(plan->parents, (char *)g_array_index(keys, CatalogKey, k).parent);
    }
}

static bool plan_schema(SchemaPlan *plan, Fault **fault)
{
    DatabaseCopy *copy = plan->copy;

    /* The source's expressions and views leave out the schema that they were read in. */
    if (plan->to->id == ENGINE_POSTGRES && plan_keeps_engine(plan) && copy->to.schema)
        plan->search_path = PLAN_TEXT(plan, "%s, public", plan_name(plan, copy->to.schema));
    find_parents(plan);
    for (guint i = 0; i < copy->tables->len; i++) {
        if (!plan_table(plan, copy->tables->pdata[i], fault))
            return table_copy_blame(copy->tables->pdata[i], fault);
    }
    if (!copy->settings->data_only && any_table(plan, needs_definition))
        return plan_rest_of_schema(plan, fault);
    if (mirrors_definitions(plan))
        plan_views(plan);
    return !moves_sequences(plan) || plan_sequences(plan, fault);
}

static void omit_definitions(SchemaPlan *plan, const char *reason)
{
    for (guint i = 0; !plan->copy->settings->data_only && i < plan->copy->tables->len; i++) {
        const TableCopy *table = plan->copy->tables->pdata[i];
        if (!table->target)
            plan_omit(plan,
                      (CopyOmission){ "defaults, indexes and keys", table->name, NULL, reason });
    }
}

static bool read_catalogs(SchemaPlan *plan, Fault **fault)
{
    DatabaseCopy *copy = plan->copy;

    plan->target = schema_catalog_read(&copy->to, copy->to.schema, PART(TABLES), fault);
    if (!plan->target)
        return false;
    if (!mirrors_definitions(plan) && !any_table(plan, needs_columns) && !moves_sequences(plan) &&
        (copy->settings->data_only || !any_table(plan, needs_definition)))
        return true;

    unsigned parts = PART(INDEXES) | PART(CHECKS) | PART(KEYS) | PART(NAMES) | PART(COLUMNS);
    schema_catalog_free(plan->target);
    plan->target = schema_catalog_read(&copy->to, copy->to.schema, parts, fault);
    if (plan->target)
        plan->source = schema_catalog_read(&copy->from, plan->source_schema, ~PART(NAMES), fault);
    return plan->source != NULL;
}

bool schema_plan(DatabaseCopy *copy, Fault **fault)
{
    SchemaPlan *plan = copy->schema = plan_new(copy);
    const CopySettings *settings = copy->settings;

    if (settings->query || (settings->data_only && settings->existing != EXISTING_MIRROR))
        return true;
    if (!plan->from || !plan->to) {
        omit_definitions(plan, "they are copied only between PostgreSQL, MariaDB, MySQL and "
                               "SQLite, and not through ODBC");
        return true;
    }
    if (!read_catalogs(plan, fault))
        return (*fault)->code == FAULT_SQL_ERROR &&
               fault_hint(fault, "--data-only copies the rows without it");
    return !plan->source || plan_schema(plan, fault);
}
