#include "src/write/exec/single_row.h"

#include "src/write/plan/change_event.h"

/* The arguments that every step of writing one row needs. */
typedef struct {
    Connection *connection;
    Plan *plan;
    Row *row;
    ReturnedRows *returned;
    Fault **fault;
} RowWrite;

static bool run(const RowWrite *op, const Statement *statement, bool keep_rows, bool *found)
{
    Call call = { statement, op->row->cells,
                  keep_rows ? returned_rows_sink(op->returned, op->plan) : NULL };
    bool ran = op->connection->driver->run(op->connection, &call, op->fault);
    *found = call.count > 0;
    return ran;
}

static bool run_step(const RowWrite *op, SqlStep step, bool keep_rows, bool *found)
{
    return run(op, plan_step(op->plan, op->connection->dialect, step), keep_rows, found);
}

static bool needs_read_back(const RowWrite *op, SqlStep step)
{
    return !plan_step_returns(op->plan, op->connection->dialect, step);
}

static const Column *identity_of(const Table *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if (table_column(table, i)->identity)
            return table_column(table, i);
    }
    return NULL;
}

static bool read_back_by_identity(const RowWrite *op)
{
    const Dialect *dialect = op->connection->dialect;
    const Change *change = &op->plan->change;
    const Column *identity = identity_of(change->table);
    if (!identity || !dialect->last_identity) {
        fault_set(op->fault, FAULT_BAD_REQUEST, "%s cannot return a new row that has no key",
                  dialect->name);
        return fault_hint(op->fault, "give the key in each record, or leave out returning");
    }
    g_autoptr(GString) sql = g_string_new("SELECT ");
    sql_append_columns(sql, dialect, "", change->returning, change->returning_count);
    g_string_append_printf(sql, " FROM %s WHERE ", change->table->sql_name);
    sql_append_name(sql, dialect, identity->name);
    g_string_append_printf(sql, " = %s", dialect->last_identity);

    /* If the record gave the identity, the one last generated may be of another tenant's row. */
    const Column *tenant = op->plan->target->tenant.column;
    guint cell = 0;
    bool has_tenant = g_ptr_array_find(op->plan->columns, tenant, &cell);
    if (has_tenant) {
        sql_append_name(g_string_append(sql, " AND "), dialect, tenant->name);
        sql_append_parameter(g_string_append(sql, " = "), dialect, 1);
    }
    bool found;
    return run(op, &(Statement){ sql->str, has_tenant, &cell, &tenant, change->table }, true,
               &found);
}

static bool read_back_new_row(const RowWrite *op)
{
    Plan *plan = op->plan;
    bool has_key = plan->key_count > 0;
    for (guint i = 0; i < plan->key_count; i++)
        has_key = has_key && op->row->cells[i].data;
    if (!has_key)
        return read_back_by_identity(op);

    if (!plan->read_back) {
        Change by_key = plan->change;
        by_key.key_count = plan->key_count;
        plan->read_back = sql_for_step(op->connection->dialect, &by_key, STEP_PROBE);
    }
    bool found;
    return run(op, plan->read_back, true, &found);
}

static bool insert_row(const RowWrite *op)
{
    if (op->plan->insert_fault)
        return fault_pass(op->fault, fault_copy(op->plan->insert_fault));
    if (!run_step(op, STEP_INSERT, true, &op->row->written))
        return false;
    return !op->row->written || !needs_read_back(op, STEP_INSERT) || read_back_new_row(op);
}

/* An update leaves an immutable column alone, so a value that differs would be lost. */
static bool check_immutable(const RowWrite *op)
{
    const Column *column = change_immutable_column(&op->plan->change);
    bool differs = false;
    if (column && !run_step(op, STEP_MISMATCH, false, &differs))
        return false;
    if (!differs)
        return true;
    Fault *fault = fault_new(
        FAULT_BAD_VALUE, "the row has another value in identity column %s, which cannot be updated",
        QUOTED(column->name));
    fault->column = g_strdup(column->name);
    fault_hint(&fault, "to keep the row's own value, leave the field out or name it in drop");
    return fault_pass(op->fault, fault);
}

static bool update_row(const RowWrite *op)
{
    if (!check_immutable(op))
        return false;
    if (change_sets_nothing(&op->plan->change))
        return run_step(op, STEP_PROBE, true, &op->row->written);
    if (!run_step(op, STEP_UPDATE, true, &op->row->written))
        return false;
    bool found;
    return !op->row->written || !needs_read_back(op, STEP_UPDATE) ||
           run_step(op, STEP_PROBE, true, &found);
}

static bool delete_row(const RowWrite *op)
{
    int64_t mark = returned_rows_mark(op->returned);
    bool found;
    if (needs_read_back(op, STEP_DELETE) && !run_step(op, STEP_PROBE, true, &found))
        return false;
    if (!run_step(op, STEP_DELETE, true, &op->row->written))
        return false;
    if (!op->row->written)
        returned_rows_rewind(op->returned, mark);
    return true;
}

static bool upsert_row(const RowWrite *op)
{
    const Change *change = &op->plan->change;
    /* A version or a trigger can make an update skip a row that exists, so look for it first. */
    if (change->version != NO_VERSION || change->table->has_triggers) {
        bool exists;
        if (!run_step(op, STEP_PROBE, false, &exists))
            return false;
        return exists ? update_row(op) : insert_row(op);
    }
    return update_row(op) && (op->row->written || insert_row(op));
}

static bool insert_unless_present(const RowWrite *op)
{
    bool exists;
    return run_step(op, STEP_PROBE, false, &exists) && (exists || insert_row(op));
}

/* A row that is there but newer is skipped, whatever no_match says. */
static bool check_match(const RowWrite *op)
{
    if (op->row->written || !op->plan->must_find_row)
        return true;
    bool exists = false;
    if (!op->plan->template && !run_step(op, STEP_PROBE, false, &exists))
        return false;
    if (exists && op->plan->variant.doubts_version)
        return change_event_refuse_version(op->plan, op->fault);
    bool may_miss = !op->plan->template && op->plan->target->options->no_match == NO_MATCH_SKIP;
    return exists || may_miss || fault_set(op->fault, FAULT_NO_MATCH, "the record matches no row");
}

static bool run_template(const RowWrite *op)
{
    Connection *connection = op->connection;
    const Driver *driver = connection->driver;
    const Template *template = op->plan->template;
    const GPtrArray *statements = template->statements;
    Row *row = op->row;

    connection->dirty = true;
    for (guint i = 0; i < statements->len; row->statements_run = ++i) {
        Call call = { statements->pdata[i], row->cells,
                      returned_rows_sink(op->returned, op->plan) };
        if (!driver->run(connection, &call, op->fault))
            return statements->len > 1 && fault_prefix(op->fault, "statement %u: ", i + 1);
        row_add_matches(row, call.count);
        row->ended_transaction |=
            !driver->in_transaction(connection) ||
            (template->ends_transaction &&
             template_effect(template, connection->dialect, i) == EFFECT_ENDS);
    }
    /* The SQL may have begun another transaction, which is no part of the caller's. */
    return !row->ended_transaction || !driver->in_transaction(connection) ||
           driver->commit(connection, op->fault);
}

bool single_row_write(Connection *connection, Row *row, ReturnedRows *returned, Fault **fault)
{
    const RowWrite op = { connection, row->plan, row, returned, fault };
    row_clear_result(row);
    if (row->plan->template)
        return run_template(&op) && check_match(&op);

    switch (row->plan->change.action) {
    case ACTION_INSERT:
        return insert_row(&op);
    case ACTION_UPDATE:
        return update_row(&op) && check_match(&op);
    case ACTION_UPSERT:
        return upsert_row(&op);
    case ACTION_INSERT_IGNORE:
        return insert_unless_present(&op);
    case ACTION_DELETE:
        return delete_row(&op) && check_match(&op);
    }
    g_assert_not_reached();
}
