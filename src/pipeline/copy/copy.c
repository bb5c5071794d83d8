/* The steps of a copy: take a snapshot, plan, create the targets, write them, and verify. */
#include <inttypes.h>

#include "src/pipeline/copy/internal.h"
#include "src/value/portable.h"

static bool take_snapshot(DatabaseCopy *copy, Fault **fault)
{
    if (session_begin(endpoint_use(&copy->from), true, fault))
        return true;
    if ((*fault)->code != FAULT_NONTRANSACTIONAL)
        return false;
    copy->settings->observer->notice("warning: %s, so the tables are not read as of one moment",
                                     (*fault)->message);
    fault_clear(fault);
    return true;
}

static bool create_target(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    Endpoint *to = &copy->to;
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autofree char *keys = g_strjoinv(",", table->source->primary_key);

    for (size_t i = 0; i < table->source->column_count; i++) {
        const ColumnDescription *column = &table->source->columns[i];
        column_types_append(columns, column->name, column->portable_type, column->not_null);
    }

    g_autoptr(SessionRequest) request = endpoint_request(to, OPERATION_CREATE_TABLE, table->name);
    SpanSource body = span_source_of((Span){ columns->str, columns->len });
    request->body = &body.source;
    option_values_set(request->options, "ignore_defaults", "all");
    option_values_set(request->options, "keys", *keys ? keys : NULL);
    if (!session_perform(request, fault))
        return false;

    table->target = session_describe(endpoint_use(to), to->schema, table->name, fault);
    if (!table->target || !columns_match(table, copy->settings->may_round, fault))
        return false;
    columns_warn_of_lost_types(table, copy->settings->observer);
    return true;
}

static bool create_targets(DatabaseCopy *copy, Fault **fault)
{
    g_autoptr(GHashTable) by_target = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < copy->tables->len; i++) {
        TableCopy *table = copy->tables->pdata[i];
        if (!table->target && !create_target(copy, table, fault))
            return table_copy_blame(table, fault);

        /* Names that differ only in case may lead to one target. */
        const TableCopy *earlier = g_hash_table_lookup(by_target, table->target->sql_name);
        if (earlier) {
            fault_set(fault, FAULT_BAD_REQUEST, "it would go into the same table as %s",
                      QUOTED(earlier->name));
            fault_hint(fault, "copy one of the two under another name, with --query");
            return table_copy_blame(table, fault);
        }
        g_hash_table_insert(by_target, (char *)table->target->sql_name, table);
    }
    return true;
}

static bool empty_target(TableCopy *table, Endpoint *to, Fault **fault)
{
    g_autoptr(SessionRequest) request = endpoint_request(to, OPERATION_SQL, NULL);
    g_autofree char *sql = g_strconcat("DELETE FROM ", table_copy_target_from(table), NULL);
    SpanSource body = span_source_of(span_of(sql));

    request->body = &body.source;
    option_values_set(request->options, "ignore_defaults", "all");
    table->rows_before = 0;
    return session_perform(request, fault);
}

/* Writes the rows, and moves the table's sequences past them. */
static bool fill_target(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    if (!copy_rows(copy, table, fault))
        return false;
    if (table->source_rows == 0)
        return true;

    g_autoptr(SessionRequest) request =
        endpoint_request(&copy->to, OPERATION_SEQUENCES, table->name);
    return session_perform(request, fault);
}

static bool commit(DatabaseCopy *copy, Fault **fault)
{
    if (!session_commit(endpoint_use(&copy->to), fault))
        return false;
    *copy->has_committed = true;
    return true;
}

static bool is_skipped(const DatabaseCopy *copy, const TableCopy *table)
{
    return copy->settings->existing == EXISTING_SKIP && table->rows_before > 0;
}

/* Each table has a transaction of its own. */
static bool write_tables(DatabaseCopy *copy, Fault **fault)
{
    for (guint i = 0; i < copy->tables->len; i++) {
        TableCopy *table = copy->tables->pdata[i];
        if (is_skipped(copy, table))
            continue;
        if (!session_begin(endpoint_use(&copy->to), false, fault))
            return false;
        if (!fill_target(copy, table, fault) || !commit(copy, fault))
            return table_copy_blame(table, fault);
    }
    return true;
}

/* Children are emptied before their parents and filled after them, so all commit together. */
static bool replace_tables(DatabaseCopy *copy, Fault **fault)
{
    if (!session_begin(endpoint_use(&copy->to), false, fault))
        return false;
    for (guint i = copy->tables->len; i-- > 0;) {
        TableCopy *table = copy->tables->pdata[i];
        if (table->rows_before > 0 && !empty_target(table, &copy->to, fault))
            return table_copy_blame(table, fault);
    }
    for (guint i = 0; i < copy->tables->len; i++) {
        if (!fill_target(copy, copy->tables->pdata[i], fault))
            return table_copy_blame(copy->tables->pdata[i], fault);
    }
    return commit(copy, fault);
}

static bool verify_count(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    const CopySettings *settings = copy->settings;
    bool skipped = is_skipped(copy, table);
    int64_t count;

    if (!endpoint_count(&copy->to, table_copy_target_from(table), &count, fault))
        return false;
    settings->on_table(settings->context,
                       &(CopiedTable){ table->name, skipped, table->source_rows, count });
    if (skipped && table->source_rows != ROWS_UNKNOWN && count != table->source_rows)
        settings->observer->notice("warning: table %s was skipped, and has %" PRId64
                                   " rows in the source",
                                   QUOTED(table->name), table->source_rows);

    int64_t most = table->rows_before + table->source_rows;
    int64_t least =
        settings->existing == EXISTING_UPSERT ? MAX(table->rows_before, table->source_rows) : most;
    if (skipped || (count >= least && count <= most))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "the target has %" PRId64 " rows, and should have %" PRId64,
              count, CLAMP(count, least, most));
    return fault_hint(fault, "a trigger or another client may have changed it");
}

static bool run_steps(DatabaseCopy *copy, Fault **fault)
{
    bool replaces = copy->settings->existing == EXISTING_REPLACE;

    if (!take_snapshot(copy, fault))
        return false;
    if (!copy_plan(copy, fault))
        return false;
    if (copy->settings->takes_ledger && !copy_read_ledger(copy, fault))
        return false;
    if (!create_targets(copy, fault))
        return false;
    if (!(replaces ? replace_tables(copy, fault) : write_tables(copy, fault)))
        return false;
    for (guint i = 0; i < copy->tables->len; i++) {
        if (!verify_count(copy, copy->tables->pdata[i], fault))
            return table_copy_blame(copy->tables->pdata[i], fault);
    }
    return copy_write_ledger(copy, fault);
}

bool copy_database(const CopySettings *settings, const Session *from, const Session *to,
                   bool *has_committed, Fault **fault)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_copy_free);
    DatabaseCopy copy = {
        .settings = settings,
        .from = { .scope.session = from, .schema = settings->from_schema, .other = &copy.to },
        .to = { .scope.session = to, .schema = settings->to_schema, .other = &copy.from },
        .tables = tables,
        .has_committed = has_committed,
    };

    bool copied = run_steps(&copy, fault);
    if (!copied)
        (*fault)->line = 0; /* of a body that the user never sees */
    session_rollback(&copy.to.scope);
    session_rollback(&copy.from.scope);
    g_clear_pointer(&copy.ledger, table_description_free);
    g_clear_pointer(&copy.ledger_entries, spool_free);
    return copied;
}

Outcome copy_outcome(const Fault *fault, bool has_committed)
{
    if (!fault)
        return OUTCOME_SUCCESS;
    if (fault->code == FAULT_COMMIT_UNKNOWN)
        return OUTCOME_UNKNOWN;
    if (has_committed)
        return OUTCOME_PARTIAL;
    return fault_blame(fault) == BLAME_CIRCUMSTANCE ? OUTCOME_RETRY : OUTCOME_FAILURE;
}
