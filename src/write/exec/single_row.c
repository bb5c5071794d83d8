#include "src/write/exec/single_row.h"

#include "src/write/plan/change_event.h"

/* One row's trip along the plain path. */
typedef struct {
    Connection *connection;
    Plan *plan;
    Row *row;
    Returned *returned;
    Fault **fault;
} Trip;

static bool run(const Trip *trip, const Statement *statement, bool keep_rows, bool *found)
{
    Call call = { statement, trip->row->cells,
                  keep_rows ? returned_sink(trip->returned, trip->plan) : NULL };
    bool ran = trip->connection->driver->run(trip->connection, &call, trip->fault);
    *found = call.count > 0;
    return ran;
}

static bool run_step(const Trip *trip, Step step, bool keep_rows, bool *found)
{
    return run(trip, plan_step(trip->plan, trip->connection->dialect, step), keep_rows, found);
}

static bool needs_read_back(const Trip *trip, Step step)
{
    return !plan_step_returns(trip->plan, trip->connection->dialect, step);
}

static const Column *identity_of(const Table *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        if (table_column(table, i)->identity)
            return table_column(table, i);
    }
    return NULL;
}

static bool read_back_by_identity(const Trip *trip)
{
    const Dialect *dialect = trip->connection->dialect;
    const Change *change = &trip->plan->change;
    const Column *identity = identity_of(change->table);
    if (!identity || !dialect->last_identity) {
        fault_set(trip->fault, FAULT_BAD_REQUEST, "%s cannot return a new row that has no key",
                  dialect->name);
        return fault_hint(trip->fault, "give the key in each record, or leave out returning");
    }
    g_autoptr(GString) sql = g_string_new("SELECT ");
    sql_append_columns(sql, dialect, "", change->returning, change->returning_count);
    g_string_append_printf(sql, " FROM %s WHERE ", change->table->sql_name);
    sql_append_name(sql, dialect, identity->name);
    g_string_append_printf(sql, " = %s", dialect->last_identity);
    bool found;
    return run(trip, &(Statement){ .sql = sql->str, .table = change->table }, true, &found);
}

static bool read_back_new_row(const Trip *trip)
{
    Plan *plan = trip->plan;
    bool has_key = plan->key_count > 0;
    for (guint i = 0; i < plan->key_count; i++)
        has_key = has_key && trip->row->cells[i].data;
    if (!has_key)
        return read_back_by_identity(trip);

    if (!plan->read_back) {
        Change by_key = plan->change;
        by_key.key_count = plan->key_count;
        plan->read_back = sql_for_step(trip->connection->dialect, &by_key, STEP_PROBE);
    }
    bool found;
    return run(trip, plan->read_back, true, &found);
}

static bool insert(const Trip *trip)
{
    if (trip->plan->insert_fault)
        return fault_pass(trip->fault, fault_copy(trip->plan->insert_fault));
    if (!run_step(trip, STEP_INSERT, true, &trip->row->written))
        return false;
    return !trip->row->written || !needs_read_back(trip, STEP_INSERT) || read_back_new_row(trip);
}

/* An update leaves an immutable column alone, so a value that differs would be lost. */
static bool check_immutable(const Trip *trip)
{
    const Column *column = change_immutable_column(&trip->plan->change);
    bool differs = false;
    if (column && !run_step(trip, STEP_MISMATCH, false, &differs))
        return false;
    if (!differs)
        return true;
    Fault *fault = fault_new(
        FAULT_BAD_VALUE, "the row has another value in identity column %s, which cannot be updated",
        excerpt(span_of(column->name)).text);
    fault->column = g_strdup(column->name);
    fault_hint(&fault, "to keep the row's own value, leave the field out or name it in drop");
    return fault_pass(trip->fault, fault);
}

static bool update(const Trip *trip)
{
    if (!check_immutable(trip))
        return false;
    if (change_sets_nothing(&trip->plan->change))
        return run_step(trip, STEP_PROBE, true, &trip->row->written);
    bool found;
    return run_step(trip, STEP_UPDATE, true, &trip->row->written) &&
           (!trip->row->written || !needs_read_back(trip, STEP_UPDATE) ||
            run_step(trip, STEP_PROBE, true, &found));
}

static bool erase(const Trip *trip)
{
    int64_t mark = returned_mark(trip->returned);
    bool found;
    if (needs_read_back(trip, STEP_DELETE) && !run_step(trip, STEP_PROBE, true, &found))
        return false;
    if (!run_step(trip, STEP_DELETE, true, &trip->row->written))
        return false;
    if (!trip->row->written)
        returned_rewind(trip->returned, mark);
    return true;
}

static bool upsert(const Trip *trip)
{
    const Change *change = &trip->plan->change;
    /* Here an update that changes nothing does not show that the row is missing. */
    if (change->version != NO_VERSION || change->table->has_triggers) {
        bool exists;
        return run_step(trip, STEP_PROBE, false, &exists) && (exists ? update : insert)(trip);
    }
    return update(trip) && (trip->row->written || insert(trip));
}

static bool insert_unless_present(const Trip *trip)
{
    bool exists;
    return run_step(trip, STEP_PROBE, false, &exists) && (exists || insert(trip));
}

/* A row that is there but newer is skipped, whatever no_match says. */
static bool check_match(const Trip *trip)
{
    if (trip->row->written || !trip->plan->must_find_row)
        return true;
    bool exists = false;
    if (!trip->plan->template && !run_step(trip, STEP_PROBE, false, &exists))
        return false;
    if (exists && trip->plan->caution.doubts_version)
        return event_refuse_version(trip->plan, trip->fault);
    bool may_miss = !trip->plan->template && trip->plan->target->options->no_match == NO_MATCH_SKIP;
    return exists || may_miss ||
           fault_set(trip->fault, FAULT_NO_MATCH, "the record matches no row");
}

static bool run_template(const Trip *trip)
{
    Connection *connection = trip->connection;
    const Driver *driver = connection->driver;
    const Template *template = trip->plan->template;
    const GPtrArray *statements = template->statements;
    Row *row = trip->row;

    connection->dirty = true;
    for (guint i = 0; i < statements->len; row->statements_run = ++i) {
        Call call = { statements->pdata[i], row->cells, returned_sink(trip->returned, trip->plan) };
        if (!driver->run(connection, &call, trip->fault))
            return statements->len > 1 && fault_prefix(trip->fault, "statement %u: ", i + 1);
        row_add_matches(row, call.count);
        row->ended_transaction |=
            !driver->in_transaction(connection) ||
            (template->ends_transaction &&
             template_effect(template, connection->dialect, i) == EFFECT_ENDS);
    }
    /* The SQL may have begun another transaction, which is no part of the caller's. */
    return !row->ended_transaction || !driver->in_transaction(connection) ||
           driver->commit(connection, trip->fault);
}

bool apply_row(Connection *connection, Row *row, Returned *returned, Fault **fault)
{
    const Trip trip = { connection, row->plan, row, returned, fault };
    row_clear_result(row);
    if (row->plan->template)
        return run_template(&trip) && check_match(&trip);

    switch (row->plan->change.action) {
    case ACTION_INSERT:
        return insert(&trip);
    case ACTION_UPDATE:
        return update(&trip) && check_match(&trip);
    case ACTION_UPSERT:
        return upsert(&trip);
    case ACTION_INSERT_IGNORE:
        return insert_unless_present(&trip);
    case ACTION_DELETE:
        return erase(&trip) && check_match(&trip);
    }
    g_assert_not_reached();
}
