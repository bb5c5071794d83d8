/* Runs the statements of a plan, or tells of them. */
#include "src/pipeline/copy/schema/planner.h"

static bool run(DatabaseCopy *copy, const char *sql, Fault **fault)
{
    const char *path = copy->schema->search_path;
    g_autofree char *script =
        path ? g_strdup_printf("SET LOCAL search_path = %s;\n%s", path, sql) : g_strdup(sql);

    return endpoint_execute(&copy->to, script, fault);
}

/* Fails only if the same statement may succeed when the copy is run again. */
static bool run_step(DatabaseCopy *copy, SchemaStep *step, Fault **fault)
{
    g_autoptr(GString) orphans = g_string_new(NULL);
    g_autoptr(Fault) cause = NULL;

    if (!step->sql)
        return true;
    g_clear_pointer(&step->refusal, g_free);
    if (step->orphans && endpoint_query(&copy->to, step->orphans, orphans, &cause) &&
        orphans->len) {
        step->refusal = g_strdup("some rows break it");
        return true;
    }
    if (!cause && run(copy, step->sql, &cause))
        return true;
    if (fault_blame(cause) == BLAME_CIRCUMSTANCE || cause->code == FAULT_FORBIDDEN) {
        fault_pass(fault, g_steal_pointer(&cause));
        return fault_prefix(fault, "%s %s: ", step->object.kind, QUOTED(step->object.name));
    }
    step->refusal = g_strdup(cause->message);
    return true;
}

static bool run_steps(DatabaseCopy *copy, GArray *steps, Fault **fault)
{
    for (guint i = 0; i < steps->len; i++) {
        if (!run_step(copy, &g_array_index(steps, SchemaStep, i), fault))
            return false;
    }
    return true;
}

bool schema_create_sequences(DatabaseCopy *copy, Fault **fault)
{
    return run_steps(copy, copy->schema->sequences, fault);
}

bool schema_prepare_table(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    if (table->ddl->prepare->len == 0 || run(copy, table->ddl->prepare->str, fault))
        return true;
    if ((*fault)->code == FAULT_FORBIDDEN)
        return fault_hint(fault, "defaults, indexes and keys take \"sql\" in the client's allow "
                                 "setting; --data-only leaves them out");
    if ((*fault)->code == FAULT_SQL_ERROR && !(*fault)->hint)
        return fault_hint(fault,
                          "--dry-run prints the statements; --data-only creates plain tables");
    return false;
}

bool schema_add_primary_key(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    return !table->ddl || !table->ddl->primary_key ||
           endpoint_execute(&copy->to, table->ddl->primary_key, fault);
}

bool schema_build_indexes(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    return !table->ddl || run_steps(copy, table->ddl->indexes, fault);
}

/* A view that reads another can be created only after it. */
static bool create_views(DatabaseCopy *copy, Fault **fault)
{
    GArray *views = copy->schema->views;

    if (!run_steps(copy, views, fault))
        return false;
    for (bool has_advanced = true; has_advanced;) {
        has_advanced = false;
        for (guint i = 0; i < views->len; i++) {
            SchemaStep *view = &g_array_index(views, SchemaStep, i);
            if (!view->refusal)
                continue;
            if (!run_step(copy, view, fault))
                return false;
            has_advanced |= !view->refusal;
        }
    }
    return true;
}

static guint count_refused(const GArray *steps)
{
    guint count = 0;

    for (guint i = 0; i < steps->len; i++)
        count += g_array_index(steps, SchemaStep, i).refusal != NULL;
    return count;
}

static guint count_refused_parts(const TableDdl *ddl)
{
    return count_refused(ddl->indexes) + count_refused(ddl->keys);
}

bool schema_finish(DatabaseCopy *copy, Fault **fault)
{
    const GPtrArray *tables = copy->tables;

    for (guint i = 0; i < tables->len; i++) {
        const TableCopy *table = tables->pdata[i];
        if (table->ddl && !run_steps(copy, table->ddl->keys, fault))
            return table_copy_blame(table, fault);
    }
    if (!create_views(copy, fault))
        return false;
    for (guint i = 0; i < tables->len; i++) {
        const TableCopy *table = tables->pdata[i];
        if (schema_creates_table(table) && count_refused_parts(table->ddl) == 0 &&
            !endpoint_execute(&copy->to, table->ddl->finish, fault))
            return table_copy_blame(table, fault);
    }
    return true;
}

bool schema_check_refusals(const DatabaseCopy *copy, Fault **fault)
{
    guint count = 0;

    for (guint i = 0; i < copy->schema->ddls->len; i++)
        count += count_refused_parts(copy->schema->ddls->pdata[i]);
    if (count == 0)
        return true;
    *copy->has_committed = true; /* if not by this run, then by the one that it resumes */
    fault_set(fault, FAULT_SQL_ERROR,
              "the rows are copied, but the target refused %u of the tables' indexes, keys, "
              "checks and defaults",
              count);
    return fault_hint(fault, "each is listed with its cause, which must be mended first");
}

static void report_statement(const CopySettings *settings, const char *sql)
{
    if (sql && *sql)
        settings->on_statement(settings->context, sql);
}

static void report_steps(const CopySettings *settings, const GArray *steps)
{
    for (guint i = 0; i < steps->len; i++)
        report_statement(settings, g_array_index(steps, SchemaStep, i).sql);
}

void schema_report_statements(const DatabaseCopy *copy)
{
    const CopySettings *settings = copy->settings;
    const GPtrArray *ddls = copy->schema->ddls;
    const char *path = copy->schema->search_path;
    g_autofree char *setting = path ? g_strconcat("SET search_path = ", path, NULL) : NULL;

    report_statement(settings, setting);
    for (guint i = 0; i < ddls->len; i++)
        report_statement(settings, ((TableDdl *)ddls->pdata[i])->prepare->str);
    report_steps(settings, copy->schema->sequences);
    for (guint i = 0; i < ddls->len; i++) {
        report_statement(settings, ((TableDdl *)ddls->pdata[i])->primary_key);
        report_steps(settings, ((TableDdl *)ddls->pdata[i])->indexes);
    }
    for (guint i = 0; i < ddls->len; i++)
        report_steps(settings, ((TableDdl *)ddls->pdata[i])->keys);
    report_steps(settings, copy->schema->views);
    for (guint i = 0; i < ddls->len; i++)
        report_statement(settings, ((TableDdl *)ddls->pdata[i])->finish);
}

static void report_refusals(const CopySettings *settings, const GArray *steps)
{
    for (guint i = 0; i < steps->len; i++) {
        const SchemaStep *step = &g_array_index(steps, SchemaStep, i);
        CopyOmission omission = step->object;
        omission.reason = step->refusal;
        if (step->refusal)
            settings->on_omission(settings->context, &omission);
    }
}

void schema_report_omissions(const DatabaseCopy *copy)
{
    const CopySettings *settings = copy->settings;
    const SchemaPlan *plan = copy->schema;

    for (guint i = 0; i < plan->omissions->len; i++)
        settings->on_omission(settings->context, &g_array_index(plan->omissions, CopyOmission, i));
    for (guint i = 0; i < plan->ddls->len; i++) {
        report_refusals(settings, ((TableDdl *)plan->ddls->pdata[i])->indexes);
        report_refusals(settings, ((TableDdl *)plan->ddls->pdata[i])->keys);
    }
    report_refusals(settings, plan->sequences);
    report_refusals(settings, plan->views);
}
