#include "src/write/ddl/schema_change.h"

#include "pool/driver/connection.h"
#include "src/value/portable.h"
#include "src/write/ddl/definition.h"
#include "src/write/ddl/undo.h"

enum {
    WIDE_TABLE = 150, /* MariaDB has no room in a row for 200 columns of text */
    MOST_UNSEEN_RACES = 5,
};

struct SchemaChange {
    DdlContext ddl;
    bool in_client_transaction;
    int unseen_races;

    /* The plan. */
    GPtrArray *tables;           /* of InferredTable; NULL until the body has been read */
    GPtrArray *definitions;      /* of Table: one for each of those that lacks anything */
    GPtrArray *inferred_for;     /* of InferredTable, borrowed: that of each definition */
    bool is_applied;             /* its DDL has run, and has not been rolled back */
    const Table *failed_table;   /* the definition whose DDL failed in this attempt, or NULL */
    const Column *failed_column; /* NULL if that DDL was to create the table */

    GPtrArray *steps; /* of DdlStep: all that has run, for this plan or an earlier one */
    guint kept_steps; /* the leading ones, which a commit of the request has made final */
};

SchemaChange *schema_change_new(Connection *connection, SchemaCache *cache, WriteRequest *request,
                                bool in_client_transaction)
{
    const WriteOptions *options = &request->options;
    if (!(options->create_table || options->add_columns) || request->body_is_statement ||
        write_options_only_sql(options))
        return NULL;

    SchemaChange *change = g_new(SchemaChange, 1);
    *change = (SchemaChange){
        .ddl = { connection, cache, request, options },
        .in_client_transaction = in_client_transaction,
        .definitions = g_ptr_array_new_with_free_func((GDestroyNotify)table_unref),
        .inferred_for = g_ptr_array_new(),
        .steps = g_ptr_array_new_with_free_func((GDestroyNotify)ddl_step_free),
    };
    return change;
}

void schema_change_forget_plan(SchemaChange *change)
{
    if (!change)
        return;
    change->is_applied = false;
    change->failed_table = NULL;
    g_ptr_array_set_size(change->definitions, 0);
    g_ptr_array_set_size(change->inferred_for, 0);
    g_clear_pointer(&change->tables, g_ptr_array_unref);
    g_clear_pointer(&change->ddl.stated, table_unref);
    field_map_clear(&change->ddl.map);
    change->ddl.map = (FieldMap){ 0 };
}

void schema_change_free(SchemaChange *change)
{
    schema_change_forget_plan(change);
    g_ptr_array_unref(change->definitions);
    g_ptr_array_unref(change->inferred_for);
    g_ptr_array_unref(change->steps);
    g_free(change);
}

const GPtrArray *schema_change_dry_run_tables(const SchemaChange *change)
{
    return change && change->ddl.options->dry_run ? change->definitions : NULL;
}

static bool check_allowed(const SchemaChange *change, const char *table, Fault **fault)
{
    if (!change->ddl.request->may_run_ddl)
        return fault_set(fault, FAULT_FORBIDDEN,
                         "creating or altering table %s needs the ddl permission", QUOTED(table));
    if (schema_cache_is_ledger(change->ddl.cache, table))
        return fault_set(fault, FAULT_FORBIDDEN, "table %s is Penstock's own ledger",
                         QUOTED(table));
    if (change->in_client_transaction)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "table %s cannot be created or altered in a borrowed transaction",
                         QUOTED(table));
    return true;
}

/* A tenant must not make a table its own by adding tenant_column to it. */
static bool check_is_shared(const DdlContext *ddl, const InferredTable *inferred, Fault **fault)
{
    const char *setting = schema_cache_settings(ddl->cache)->tenant_column;
    if (!setting || !inferred->existing)
        return true;
    g_autoptr(Target) target =
        target_new(inferred->existing, &(WriteOptions){ NULL }, setting, fault);
    return target != NULL;
}

static bool make_plan(SchemaChange *change, Fault **fault)
{
    DdlContext *ddl = &change->ddl;
    const WriteOptions *options = ddl->options;
    if (!field_map_init(&ddl->map, options, fault))
        return false;
    ddl->stated = column_types_read(options->column_types ? options->column_types : "", fault);
    change->tables = ddl->stated ? schema_inference_run(ddl, fault) : NULL;

    for (guint i = 0; change->tables && i < change->tables->len; i++) {
        InferredTable *inferred = change->tables->pdata[i];
        if (!inferred_table_lacks_columns(inferred))
            continue;
        if (!check_allowed(change, inferred->name, fault) || !check_is_shared(ddl, inferred, fault))
            return false;
        Table *definition = definition_new(ddl, inferred, fault);
        if (!definition)
            return false;
        g_ptr_array_add(change->definitions, definition);
        g_ptr_array_add(change->inferred_for, inferred);
    }
    return change->tables != NULL;
}

static Table *describe(const SchemaChange *change, const char *table, Freshness freshness,
                       Fault **fault)
{
    const DdlContext *ddl = &change->ddl;
    TableName name = { ddl->options->catalog, ddl->options->schema, table };
    return schema_cache_describe(ddl->cache, ddl->connection, &name, freshness, fault);
}

/* Adds the column, or without one creates the table. */
static bool run_step(SchemaChange *change, Table *definition, const Column *column, Fault **fault)
{
    Connection *connection = change->ddl.connection;
    g_autofree char *sql = column ? sql_add_column(connection->dialect, definition, column, fault)
                                  : sql_create_table(connection->dialect, definition, fault);
    if (!sql)
        return false;

    Fault *failure = NULL;
    if (change->ddl.options->dry_run || connection_execute(connection, sql, &failure)) {
        g_ptr_array_add(change->steps, ddl_step_new(g_steal_pointer(&sql), definition, column));
        return true;
    }
    change->failed_table = definition;
    change->failed_column = column;
    fault_blame_sql(failure);
    /* Sending it again is safe, whether or not the DDL took effect. */
    if (failure->code == FAULT_COMMIT_UNKNOWN)
        failure->code = FAULT_UNAVAILABLE;
    if (failure->code == FAULT_SQL_ERROR && !failure->hint && definition->columns->len > WIDE_TABLE)
        fault_hint(&failure,
                   "if %u columns are too many, leave some out with drop, or use column_types "
                   "to give them smaller types or to keep a nested object as jsonb",
                   definition->columns->len);
    fault_prefix(&failure, "cannot %s table %s: ", column ? "alter" : "create",
                 QUOTED(definition->name));
    return fault_pass(fault, failure);
}

static bool create_or_alter(SchemaChange *change, Table *definition, const InferredTable *inferred,
                            Fault **fault)
{
    if (!inferred->existing)
        return run_step(change, definition, NULL, fault);
    for (guint i = definition_first_new_column(inferred); i < definition->columns->len; i++) {
        if (!run_step(change, definition, table_column(definition, i), fault))
            return false;
    }
    return true;
}

static bool is_transactional(const SchemaChange *change)
{
    const WriteOptions *options = change->ddl.options;
    return dialect_rolls_back_ddl(change->ddl.connection->dialect) && !options->dry_run &&
           !options->autocommit;
}

static bool run_ddl(SchemaChange *change, Fault **fault)
{
    for (guint i = 0; i < change->definitions->len; i++) {
        const InferredTable *inferred = change->inferred_for->pdata[i];
        Table *definition = change->definitions->pdata[i];
        if (!create_or_alter(change, definition, inferred, fault))
            return false;
        if (is_transactional(change) || change->ddl.options->dry_run)
            continue;
        g_autoptr(Table) made = describe(change, inferred->name, FRESHNESS_REREAD, fault);
        if (!made)
            return false;
        definition_set_place(definition, made);
    }
    change->is_applied = true;
    return true;
}

bool schema_change_plan(SchemaChange *change, Fault **fault)
{
    return !change || change->tables || make_plan(change, fault);
}

bool schema_change_is_irreversible(const SchemaChange *change)
{
    return change && change->definitions->len > 0 && !change->ddl.options->dry_run &&
           !is_transactional(change) && !dialect_can_undo_ddl(change->ddl.connection->dialect);
}

bool schema_change_prepare(SchemaChange *change, Fault **fault)
{
    if (!change)
        return true;
    change->failed_table = NULL;
    if (!schema_change_plan(change, fault))
        return false;
    return change->is_applied || is_transactional(change) || run_ddl(change, fault);
}

bool schema_change_apply(SchemaChange *change, Fault **fault)
{
    if (!change || change->is_applied || change->definitions->len == 0)
        return true;
    change->ddl.connection->has_uncommitted_ddl = true;
    return run_ddl(change, fault);
}

void schema_change_committed(SchemaChange *change)
{
    if (!change || change->kept_steps == change->steps->len)
        return;
    change->ddl.connection->has_uncommitted_ddl = false;
    change->kept_steps = change->steps->len;
    for (guint i = 0; i < change->definitions->len; i++)
        definition_add_warnings(change->definitions->pdata[i], change->inferred_for->pdata[i],
                                &change->ddl.request->result);
}

void schema_change_rolled_back(SchemaChange *change)
{
    if (!change || !change->ddl.connection->has_uncommitted_ddl)
        return;
    change->ddl.connection->has_uncommitted_ddl = false;
    change->is_applied = false;
    g_ptr_array_set_size(change->steps, (int)change->kept_steps);
}

static bool has_column(const Table *table, const char *name)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if (g_ascii_strcasecmp(table_column(table, i)->name, name) == 0)
            return true;
    }
    return false;
}

static bool has_lost_race(const SchemaChange *change)
{
    if (!change->failed_table)
        return false;
    g_autoptr(Table) table = describe(change, change->failed_table->name, FRESHNESS_REREAD, NULL);
    return table && (!change->failed_column || has_column(table, change->failed_column->name));
}

/* Another request that failed may have taken back the table, or columns of it. */
static bool has_shrunk(const SchemaChange *change, const InferredTable *inferred)
{
    if (!inferred->existing)
        return false;
    g_autoptr(Fault) failure = NULL;
    g_autoptr(Table) table = describe(change, inferred->name, FRESHNESS_CHECKED, &failure);
    if (!table)
        return failure->code == FAULT_UNKNOWN_TABLE;
    for (guint i = 0; i < inferred->existing->columns->len; i++) {
        if (table_find_column(table, table_column(inferred->existing, i)->name) < 0)
            return true;
    }
    return false;
}

/* Whether it says that something the request may create is missing, or is there already. */
static bool is_about_existence(const WriteOptions *options, const Fault *failure)
{
    bool of_table =
        failure->code == FAULT_UNKNOWN_TABLE || g_str_has_prefix(failure->sqlstate, "42S0");
    bool of_column = g_str_has_prefix(failure->sqlstate, "42S2");
    return (of_table && options->create_table) || (of_column && options->add_columns);
}

/*
 * Where failed requests take their DDL back, a table can come and go, or go and come, before we
 * look at it. A lasting cause, such as a trigger that names a missing table, gives the same error,
 * so the benefit of the doubt is limited.
 */
static bool may_have_lost_unseen_race(SchemaChange *change, const Fault *failure)
{
    return dialect_can_undo_ddl(change->ddl.connection->dialect) &&
           is_about_existence(change->ddl.options, failure) &&
           ++change->unseen_races <= MOST_UNSEEN_RACES;
}

bool schema_change_is_outdated(SchemaChange *change, const Fault *failure)
{
    if (!change || !change->tables)
        return false;
    for (guint i = 0; i < change->tables->len; i++) {
        if (has_shrunk(change, change->tables->pdata[i]))
            return true;
    }
    return has_lost_race(change) || may_have_lost_unseen_race(change, failure);
}

/* The new column of this name, if it was inferred to be other than text; else NULL. */
static const NewColumn *find_inferred_column(const SchemaChange *change, const char *name)
{
    for (guint i = 0; i < change->definitions->len; i++) {
        const InferredTable *inferred = change->inferred_for->pdata[i];
        const Table *definition = change->definitions->pdata[i];
        int first_new = (int)definition_first_new_column(inferred);
        int position = table_find_column(definition, name);
        if (position < first_new || table_column(definition, position)->type.kind == TYPE_TEXT)
            continue;
        const NewColumn *column = inferred->columns->pdata[position - first_new];
        if (!column->stated)
            return column;
    }
    return NULL;
}

/* Values that are ambiguous as numbers or dates may be neither. */
static void suggest_text(const SchemaChange *change, Fault *failure)
{
    if (failure->code != FAULT_BAD_VALUE || !failure->column)
        return;
    const NewColumn *column = find_inferred_column(change, failure->column);
    if (!column)
        return;
    g_autoptr(GString) stated = g_string_new(NULL);
    column_types_append(stated, column->name, "text", false);
    fault_hint(&failure, "%s%smake the column text with column_types=%s",
               failure->hint ? failure->hint : "", failure->hint ? ", or " : "", stated->str);
}

static void take_back(SchemaChange *change)
{
    WriteResult *result = &change->ddl.request->result;
    undo_ddl_steps(change->ddl.connection, change->steps, change->kept_steps);
    if (change->steps->len > change->kept_steps)
        write_result_warn(result, "the DDL has committed by itself, and could not be taken back");
}

void schema_change_finish(SchemaChange *change, Fault *failure)
{
    if (!change)
        return;
    WriteResult *result = &change->ddl.request->result;
    bool was_tried = change->is_applied || is_transactional(change);
    if (failure && was_tried && change->kept_steps == 0)
        suggest_text(change, failure);
    if (failure && !change->ddl.options->dry_run)
        take_back(change);
    for (guint i = 0; i < change->steps->len; i++) {
        const DdlStep *step = change->steps->pdata[i];
        write_result_add_ddl(result, step->sql);
    }
}
