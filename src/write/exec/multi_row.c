#include "src/write/exec/multi_row.h"

#include "pool/driver/advisory_lock.h"
#include "pool/driver/isolation_level.h"
#include "src/write/exec/hot_keys.h"
#include "src/write/exec/regroup.h"

enum {
    ROWS_BETWEEN_REPLANS = 1000
};

/*
 * Has the server drop its query plans every so many rows. A plan made for a small table scans all
 * of it, however it grows. That goes for the plans of triggers and foreign keys too.
 */
static bool replan_if_due(Connection *connection, size_t count, Fault **fault)
{
    const char *sql = connection->dialect->replan;
    bool is_due = sql && connection->rows_since_replan >= ROWS_BETWEEN_REPLANS;

    connection->rows_since_replan = (is_due ? 0 : connection->rows_since_replan) + count;
    return !is_due ||
           connection->driver->run(connection, &(Call){ &(Statement){ sql, .once = true } }, fault);
}

/* Without a unique index, nothing stops two transactions that miss a key from both inserting it. */
static bool needs_table_lock(const Plan *plan)
{
    if (plan->template || plan->target->keys->len == 0)
        return false;
    /* Nor does one that is checked at the commit, when it is too late to update instead. */
    const Table *table = plan->target->table;
    const Key *unique_key = plan->target->unique_key;
    if (unique_key && !(unique_key == table->primary_key && table->defers_primary_key))
        return false;
    /* With mixed statement types, lock the table before any row, or the two could deadlock. */
    return plan->change.action == ACTION_UPSERT || plan->change.action == ACTION_INSERT_IGNORE ||
           plan->target->options->type_field;
}

/* Taking turns is of no use to one who cannot see what the last turn wrote. */
static bool refuse_in_snapshot(const Table *table, Fault **fault)
{
    fault_set(fault, FAULT_BAD_REQUEST,
              "at this isolation level, the keys of table %s need a unique index that is not "
              "deferrable, or a row could be doubled",
              QUOTED(table->name));
    return fault_hint(fault, "add the index, or use isolation=read_committed");
}

static bool lock_tables(Connection *connection, Row *const *rows, size_t count, Fault **fault)
{
    g_autoptr(GHashTable) locked = NULL;
    for (size_t i = 0; i < count; i++) {
        const Plan *plan = rows[i]->plan;
        if (!needs_table_lock(plan))
            continue;
        if (connection_keeps_snapshot(connection))
            return refuse_in_snapshot(plan->change.table, fault);
        if (!locked)
            locked = g_hash_table_new(NULL, NULL);
        if (g_hash_table_add(locked, plan->target) &&
            !advisory_lock_take(connection, plan->change.table, plan->target->options->lock_timeout,
                                fault))
            return false;
    }
    return true;
}

static bool fail_on_missing_row(Fault **fault)
{
    return fault_set(fault, FAULT_NO_MATCH, "a record matches no row");
}

/* Whether one statement for `grouped` can stand for the plan's steps. */
static bool is_groupable(const Plan *plan)
{
    bool may_insert =
        plan->grouped.action != ACTION_UPDATE && plan->grouped.action != ACTION_DELETE;
    return !(may_insert && plan->insert_fault) && !change_sets_nothing(&plan->change) &&
           !change_immutable_column(&plan->change);
}

static bool must_keep_order(const SendContext *context, const Plan *plan)
{
    return context->in_order || !plan->commutes;
}

static bool suits_bulk(const SendContext *context, const Row *row)
{
    const Driver *driver = context->connection->driver;
    const Plan *plan = row->plan;
    const Change *change = &plan->grouped;
    if (!driver->bulk || plan->template || !is_groupable(plan) ||
        change_is_seen_by_triggers(change) || change->table->references_itself)
        return false;
    bool can_return = driver->bulk_inserts_return && plan_inserts(plan);
    if (context->needs_suspect || (change->returning_count > 0 && !can_return))
        return false;
    if (must_keep_order(context, plan) && driver->bulk_can_keep_order &&
        !driver->bulk_can_keep_order(context->connection, change))
        return false;

    bool may_skip = change->version != NO_VERSION ||
                    (change->action != ACTION_INSERT && change->action != ACTION_UPSERT);
    return (plan_inserts(plan) || row->wave != NO_WAVE) && !(may_skip && context->exact) &&
           driver->can_bulk(context->connection, change);
}

/* A bulk insert or upsert goes straight to its index, but foreign keys are checked by queries. */
static bool depends_on_query_plans(const Change *change)
{
    return change->action == ACTION_UPDATE || change->action == ACTION_DELETE ||
           change->table->parents->len > 0 ||
           (change->action == ACTION_UPSERT && change->table->is_referenced);
}

static bool send_bulk(SendContext *context, Row **rows, size_t count, Fault **fault)
{
    const Plan *plan = rows[0]->plan;
    g_autofree const Cell **cells = g_new(const Cell *, count);
    for (size_t i = 0; i < count; i++)
        cells[i] = rows[i]->cells;

    /* Such rows may go into a bulk call that is still open, which any other statement would end. */
    if (!depends_on_query_plans(&plan->grouped))
        context->connection->rows_since_replan += count;
    else if (!replan_if_due(context->connection, count, fault))
        return false;

    Bulk bulk = { &plan->grouped,
                  cells,
                  count,
                  .suspect = count,
                  .in_order = must_keep_order(context, plan),
                  .may_defer = context->may_defer,
                  .sink = returned_rows_sink(context->returned, plan) };
    if (!context->connection->driver->bulk(context->connection, &bulk, fault)) {
        context->suspect = bulk.suspect < count ? rows[bulk.suspect] : NULL;
        return false;
    }
    if ((size_t)bulk.written < count && (plan->must_find_row || context->exact))
        return fail_on_missing_row(fault);
    for (size_t i = 0; i < count; i++)
        rows[i]->written = i < (size_t)bulk.written;
    return true;
}

static Statement *make_pipelined(Connection *connection, Plan *plan)
{
    static const SqlStep steps[] = {
        [ACTION_INSERT] = STEP_INSERT, [ACTION_UPDATE] = STEP_UPDATE, [ACTION_DELETE] = STEP_DELETE
    };
    Action action = plan->grouped.action;
    if (!is_groupable(plan))
        return NULL;
    if (action == ACTION_UPSERT || action == ACTION_INSERT_IGNORE)
        return connection->driver->native_upsert
                   ? connection->driver->native_upsert(connection, &plan->grouped)
                   : NULL;
    return plan_step_returns(plan, connection->dialect, steps[action])
               ? sql_for_step(connection->dialect, &plan->grouped, steps[action])
               : NULL;
}

/* A row's statements, if none of them depends on another's result. Returns how many, or 0. */
static guint pipelined_statements(Connection *connection, Plan *plan, Statement ***statements)
{
    if (plan->template) {
        *statements = (Statement **)plan->template->statements->pdata;
        return plan->template->statements->len;
    }
    if (!plan->has_looked_for_pipelined)
        plan->pipelined = make_pipelined(connection, plan);
    plan->has_looked_for_pipelined = true;
    *statements = &plan->pipelined;
    return plan->pipelined ? 1 : 0;
}

static bool run_calls(Connection *connection, Call *calls, size_t count, size_t *done,
                      Fault **fault)
{
    if (connection->driver->pipeline)
        return connection->driver->pipeline(connection, calls, count, done, fault);
    while (*done < count && connection->driver->run(connection, &calls[*done], fault))
        ++*done;
    return *done == count;
}

/* Pipelines as many leading rows as can go together, which may be none, and sets `*count` so. */
static bool send_pipelined(SendContext *context, Row **rows, size_t *count, Fault **fault)
{
    Connection *connection = context->connection;
    RowSink *sink = returned_rows_sink(context->returned, rows[0]->plan);
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(Call));
    g_autoptr(GPtrArray) callers = g_ptr_array_new();

    size_t taken = 0;
    for (; taken < *count && returned_rows_alike(rows[0]->plan, rows[taken]->plan); taken++) {
        Statement **statements;
        guint statement_count = pipelined_statements(connection, rows[taken]->plan, &statements);
        if (statement_count == 0)
            break;
        connection->dirty |= rows[taken]->plan->template != NULL;
        for (guint i = 0; i < statement_count; i++) {
            g_array_append_vals(calls, &(Call){ statements[i], rows[taken]->cells, sink }, 1);
            g_ptr_array_add(callers, rows[taken]);
        }
    }
    *count = taken;

    size_t done = 0;
    if (taken > 0 &&
        !run_calls(connection, (Call *)(void *)calls->data, calls->len, &done, fault)) {
        context->suspect = done < callers->len ? callers->pdata[done] : NULL;
        return false;
    }
    for (guint i = 0; i < calls->len; i++)
        row_add_matches(callers->pdata[i], g_array_index(calls, Call, i).count);
    for (size_t i = 0; i < taken; i++) {
        if (rows[i]->plan->must_find_row && !rows[i]->written) {
            context->suspect = rows[i];
            return fail_on_missing_row(fault);
        }
    }
    return true;
}

static bool send_slice(SendContext *context, Row **rows, size_t count, Fault **fault)
{
    for (size_t done = 0, size; done < count; done += MAX(size, 1)) {
        size = count - done;
        if (!send_pipelined(context, rows + done, &size, fault))
            return false;
        if (size == 0 &&
            !single_row_write(context->connection, rows[done], context->returned, fault)) {
            context->suspect = rows[done];
            return false;
        }
    }
    return true;
}

static bool send_in_order(SendContext *context, Row **rows, size_t count, Fault **fault)
{
    for (size_t done = 0, size; done < count; done += size) {
        size = MIN(count - done, ROWS_BETWEEN_REPLANS);
        if (!replan_if_due(context->connection, size, fault) ||
            !send_slice(context, rows + done, size, fault))
            return false;
    }
    return true;
}

bool multi_row_send_one(SendContext *context, Row *row, Fault **fault)
{
    Connection *connection = context->connection;
    Plan *plan = row->plan;
    if (connection->dialect->defers_writes && !plan->template) {
        if (plan->must_find_row)
            return fault_set(fault, FAULT_BAD_REQUEST,
                             "%s cannot tell whether a record finds a row",
                             connection->dialect->name);
        row_clear_result(row);
        return send_bulk(context, &row, 1, fault);
    }
    /* Other SQL may have to be the first of its transaction, or outside any. */
    bool changes_rows = !plan->template || plan->template->only_changes_rows;
    if (changes_rows && !replan_if_due(connection, 1, fault))
        return false;
    if (!lock_tables(connection, &row, 1, fault))
        return false;

    if (!context->may_defer || plan->template || plan->change.action != ACTION_INSERT ||
        plan->insert_fault || plan->change.returning_count > 0 || plan->change.table->has_triggers)
        return single_row_write(connection, row, context->returned, fault);

    Call call = { plan_step(plan, connection->dialect, STEP_INSERT), row->cells,
                  .may_defer = true };
    row_clear_result(row);
    bool sent = connection->driver->run(connection, &call, fault);
    row->written = sent && call.count > 0;
    return sent;
}

static size_t run_length(Row *const *rows, size_t count)
{
    size_t length = 1;
    while (length < count && rows[length]->plan == rows[0]->plan &&
           (rows[length]->wave == rows[0]->wave || plan_inserts(rows[0]->plan)))
        length++;
    return length;
}

/* Runs of like rows go in bulk, and those between them one by one. */
static bool send_runs(SendContext *context, Row **rows, size_t count, Fault **fault)
{
    size_t sent = 0;
    for (size_t start = 0, length; start < count; start += length) {
        length = run_length(rows + start, count - start);
        if (length < MIN_BULK_ROWS || !suits_bulk(context, rows[start]))
            continue;
        if (!send_in_order(context, rows + sent, start - sent, fault) ||
            !send_bulk(context, rows + start, length, fault))
            return false;
        sent = start + length;
    }
    return send_in_order(context, rows + sent, count - sent, fault);
}

bool multi_row_send(SendContext *context, Row *rows, size_t count, Fault **fault)
{
    Connection *connection = context->connection;
    g_autofree Row **order = g_new(Row *, count);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        row_clear_result(&rows[i]);
        if (row_needs_sending(&rows[i]))
            order[total++] = &rows[i];
    }
    /* Unless it could help, the foreign keys to their tables have not been checked. */
    context->in_order |= !regroup_could_help(rows, count);
    regroup_rows(order, total,
                 (RegroupLimits){ .in_order = context->in_order,
                                  .deletes_stay = context->has_failed,
                                  .checks_in_order = connection->driver->bulk_can_keep_order });
    size_t repeats =
        connection->dialect->keeps_row_versions ? hot_keys_count_at_end(order, total) : 0;

    context->suspect = NULL;
    if (!lock_tables(connection, order, total, fault))
        return false;
    if (!send_runs(context, order, total - repeats, fault)) {
        context->has_failed = true;
        return false;
    }
    return repeats == 0 ||
           hot_keys_send(context, order + total - repeats, repeats, send_in_order, fault);
}
