#include "src/write/ddl/create.h"

#include "pool/driver/connection.h"
#include "src/write/ddl/schema_inference.h"

static bool add_primary_key(const Job *job, const Survey *survey, const Need *need, Table *draft,
                            Fault **fault)
{
    if (!job->options->keys || keys_are_all_fields(job->options))
        return true;

    g_auto(GStrv) keys = split_list(job->options->keys);
    guint count = g_strv_length(keys);
    g_autofree guint *positions = g_new(guint, count);
    for (guint i = 0; i < count; i++) {
        int position = name_index_find(need->names, keys[i]);
        if (position == NAME_UNKNOWN)
            position = name_index_find(need->names, survey_column_name(survey, keys[i]));
        if (position < 0)
            return fault_set(fault, FAULT_MISSING_KEY, "keys names %s, which is no record's field",
                             excerpt(span_of(keys[i])).text);
        positions[i] = (guint)position;
    }
    if (count > 0)
        table_add_key(draft, positions, count, true);
    return true;
}

/* The table as it is to be. */
static Table *draft_table(const Job *job, const Survey *survey, const Need *need, Fault **fault)
{
    g_autoptr(Table) draft = table_new();
    const Table *old = need->existing;

    draft->name = g_strdup(old ? old->name : need->name);
    draft->sql_name = old ? g_strdup(old->sql_name)
                          : sql_qualified_name(job->connection->dialect, job->options->catalog,
                                               job->options->schema, need->name);
    for (guint i = 0; old && i < old->columns->len; i++)
        table_copy_column(draft, table_column(old, i));
    for (guint i = 0; old && i < old->keys->len; i++) {
        const Key *key = old->keys->pdata[i];
        table_add_key(draft, key->columns, key->count, key == old->primary_key);
    }
    for (guint i = 0; i < need->columns->len; i++) {
        const NewColumn *new = need->columns->pdata[i];
        Column column = new->stated ? *new->stated : (Column){ new->name, guess_type(&new->guess) };
        /* The rows that are there have no value for it. */
        column.not_null &= !old;
        table_copy_column(draft, &column);
    }
    return old || add_primary_key(job, survey, need, draft, fault) ? g_steal_pointer(&draft) : NULL;
}

static bool check_length(const Dialect *dialect, const char *name, Fault **fault)
{
    if (dialect->longest_name == 0 || strlen(name) <= dialect->longest_name)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "%s would cut the name %s short at %u bytes", dialect->name,
              excerpt(span_of(name)).text, dialect->longest_name);
    return fault_hint(fault, "map gives a field's column another name");
}

static bool check_allowed(const Job *job, const Table *draft, Fault **fault)
{
    Excerpt name = excerpt(span_of(draft->name));

    if (!job->request->may_run_ddl)
        return fault_set(fault, FAULT_FORBIDDEN,
                         "creating or altering table %s needs the ddl permission", name.text);
    if (database_is_ledger(job->database, draft->name))
        return fault_set(fault, FAULT_FORBIDDEN, "table %s is Penstock's own ledger", name.text);
    if (job->scope == SCOPE_BORROWED)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "table %s cannot be created or altered in a borrowed transaction",
                         name.text);

    bool fits = check_length(job->connection->dialect, draft->name, fault);
    for (guint i = 0; fits && i < draft->columns->len; i++)
        fits = check_length(job->connection->dialect, table_column(draft, i)->name, fault);
    return fits;
}

static Table *reread(const Job *job, const Need *need, Fault **fault)
{
    TableName name = { job->options->catalog, job->options->schema, need->name };
    return database_table(job->database, job->connection, &name, FRESHNESS_REREAD, fault);
}

static bool has_column(const Table *table, const char *name)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if (g_ascii_strcasecmp(table_column(table, i)->name, name) == 0)
            return true;
    }
    return false;
}

/*
 * The SQL is NULL after a fault. It creates the table or, if that is given, adds
 * `column`. `*overtaken` is set if another request has done so meanwhile, which is no failure.
 */
static bool run_ddl(Job *job, const Need *need, char *taken_sql, const char *column,
                    bool *overtaken, Fault **fault)
{
    g_autofree char *sql = taken_sql;
    g_autoptr(Fault) failure = NULL;
    if (!sql)
        return false;
    if (job->options->dry_run || connection_execute(job->connection, sql, &failure)) {
        report_add_ddl(&job->request->report, sql);
        return true;
    }

    g_autoptr(Table) table = job->connection->broken ? NULL : reread(job, need, NULL);
    *overtaken = table && (!column || has_column(table, column));
    if (*overtaken)
        return true;
    fault_blame_sql(failure);
    /* Sending it again is safe, whether or not the DDL took effect. */
    if (failure->code == FAULT_COMMIT_UNKNOWN)
        failure->code = FAULT_UNAVAILABLE;
    fault_prefix(&failure, "cannot %s table %s: ", column ? "alter" : "create",
                 excerpt(span_of(need->name)).text);
    return fault_pass(fault, g_steal_pointer(&failure));
}

static bool meet(Job *job, const Survey *survey, const Need *need, bool *overtaken, Fault **fault)
{
    const Dialect *dialect = job->connection->dialect;
    g_autoptr(Table) draft = draft_table(job, survey, need, fault);
    if (!draft || !check_allowed(job, draft, fault))
        return false;

    if (!need->existing &&
        !run_ddl(job, need, sql_create_table(dialect, draft, fault), NULL, overtaken, fault))
        return false;
    for (guint i = 0; need->existing && i < need->columns->len; i++) {
        const Column *column = table_column(draft, need->existing->columns->len + i);
        if (!run_ddl(job, need, sql_add_column(dialect, draft, column, fault), column->name,
                     &(bool){ false }, fault))
            return false;
    }

    if (job->options->dry_run) {
        if (!job->imagined)
            job->imagined = g_ptr_array_new_with_free_func((GDestroyNotify)table_unref);
        g_ptr_array_add(job->imagined, g_steal_pointer(&draft));
        return true;
    }
    g_autoptr(Table) made = reread(job, need, fault);
    return made != NULL;
}

static bool survey_and_meet(Job *job, bool *overtaken, Fault **fault)
{
    g_autoptr(Survey) survey = survey_take(job, fault);
    if (!survey)
        return false;

    const GPtrArray *needs = survey_needs(survey);
    for (guint i = 0; i < needs->len; i++) {
        const Need *need = needs->pdata[i];
        bool lost = false;
        if (need->columns->len > 0 && !meet(job, survey, need, &lost, fault))
            return false;
        *overtaken |= lost;
        if (need->columns->len == 0 && !need->existing && job->options->create_table &&
            !job->options->table_field) {
            fault_set(fault, FAULT_UNKNOWN_TABLE, "there is no record to make table %s from",
                      excerpt(span_of(need->name)).text);
            return fault_hint(fault, "column_types can state its columns");
        }
    }
    return true;
}

bool create_what_is_missing(Job *job, Fault **fault)
{
    const WriteOptions *options = job->options;
    bool overtaken = false;

    if (!(options->create_table || options->add_columns) || job->request->body_is_statement ||
        options->sql || options->statement_type == STATEMENT_SQL)
        return true;
    if (!survey_and_meet(job, &overtaken, fault))
        return false;
    /* The table that a rival has created may lack columns that this request needs. */
    return !overtaken || !options->add_columns || survey_and_meet(job, &overtaken, fault);
}
