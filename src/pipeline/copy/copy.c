/* The steps of a copy: take a snapshot, plan, create the targets, write them, and verify. */
#include <inttypes.h>

#include "src/pipeline/copy/schema/schema.h"
#include "src/value/portable.h"

/* Few sources can do this. The jobs of the others take turns at one connection. */
static bool take_shared_snapshot(DatabaseCopy *copy, Fault **fault)
{
    g_autoptr(OptionValues) options = option_values_new();

    option_values_set(options, "read_only", "true");
    option_values_set(options, "export_snapshot", "true");
    g_autoptr(Reply) reply = session_begin_with(endpoint_use(&copy->from), options, fault);
    if (reply)
        copy->snapshot = g_strdup(json_find_text(reply_json(reply), "snapshot"));
    else if (fault_blame(*fault) != BLAME_CIRCUMSTANCE)
        fault_clear(fault);
    return reply != NULL;
}

static bool take_snapshot(DatabaseCopy *copy, Fault **fault)
{
    if (copy->settings->jobs > 1 && (take_shared_snapshot(copy, fault) || *fault))
        return !*fault;
    if (session_begin(endpoint_use(&copy->from), true, fault))
        return true;
    if ((*fault)->code != FAULT_NONTRANSACTIONAL)
        return false;
    copy->settings->observer->notice("warning: %s, so the tables are not read as of one moment",
                                     (*fault)->message);
    fault_clear(fault);
    return true;
}

/* With only its columns, NOT NULL and primary key, which takes no more than the ddl permission. */
static Reply *create_plain_table(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autofree char *keys = g_strjoinv(",", table->source->primary_key);

    for (size_t i = 0; i < table->source->column_count; i++) {
        const ColumnDescription *column = &table->source->columns[i];
        column_types_append(columns, column->name, column->portable_type, column->not_null);
    }

    g_autoptr(SessionRequest) request =
        endpoint_request(&copy->to, OPERATION_CREATE_TABLE, table->name);
    SpanSource body = span_source_of((Span){ columns->str, columns->len });
    request->body = &body.source;
    option_values_set(request->options, "ignore_defaults", "all");
    option_values_set(request->options, "keys", *keys ? keys : NULL);
    option_values_set(request->options, "dry_run", copy->settings->dry_run ? "true" : NULL);
    return session_call(request, fault);
}

static bool report_statements(DatabaseCopy *copy, Fault **fault)
{
    const CopySettings *settings = copy->settings;

    for (guint i = 0; i < copy->tables->len; i++) {
        const TableCopy *table = copy->tables->pdata[i];
        if (table->target || table->ddl)
            continue;
        g_autofree char *for_hive = hive_table_statement(copy, table);
        if (for_hive) {
            settings->on_statement(settings->context, for_hive);
            continue;
        }
        g_autoptr(Reply) reply = create_plain_table(copy, table, fault);
        if (!reply)
            return table_copy_blame(table, fault);
        for (size_t k = 0; k < json_find_length(reply_json(reply), "ddl"); k++)
            settings->on_statement(settings->context,
                                   json_find_item(reply_json(reply), "ddl", k)->text);
    }
    schema_report_statements(copy);
    schema_report_omissions(copy);
    return true;
}

static bool describe_target(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    g_clear_pointer(&table->target, table_description_free);
    table->target = session_describe(endpoint_use(&copy->to), copy->to.schema, table->name, fault);
    return table->target != NULL;
}

static bool is_sqlite(const Endpoint *endpoint)
{
    return endpoint->engine && endpoint->engine->id == ENGINE_SQLITE;
}

static bool has_namesake(const DatabaseCopy *copy, const TableCopy *table)
{
    for (guint i = 0; copy->tables->pdata[i] != table; i++) {
        if (g_ascii_strcasecmp(((TableCopy *)copy->tables->pdata[i])->name, table->name) == 0)
            return true;
    }
    return false;
}

static bool prepare_target(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    bool is_new = !table->target;

    if (table->has_leftovers && !ranges_discard(copy, table, fault))
        return false;
    if (!is_new && (!table->ddl || copy_skips(copy, table)))
        return true;
    /* SQLite ignores case in names, so the caller is to refuse the table that this finds. */
    if (is_new && is_sqlite(&copy->to) && has_namesake(copy, table))
        return describe_target(copy, table, fault);
    g_autofree char *for_hive = hive_table_statement(copy, table);
    if (table->ddl) {
        if (!schema_prepare_table(copy, table, fault))
            return false;
    } else if (for_hive) {
        if (!endpoint_execute(&copy->to, for_hive, fault))
            return false;
    } else {
        g_autoptr(Reply) reply = create_plain_table(copy, table, fault);
        if (!reply)
            return false;
    }
    if (!describe_target(copy, table, fault) ||
        !columns_match(table, copy->settings->may_round, fault))
        return false;
    if (is_new)
        columns_warn_of_lost_types(table, copy->settings->observer);
    return true;
}

/* Names that differ only in case may lead to one target. */
static bool refuse_shared_target(const DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    TableCopy *const *earlier = (TableCopy *const *)copy->tables->pdata;

    while (!g_str_equal((*earlier)->target->sql_name, table->target->sql_name))
        earlier++;
    fault_set(fault, FAULT_BAD_REQUEST, "it would go into the same table as %s",
              QUOTED((*earlier)->name));
    fault_hint(fault, "copy one of the two under another name, with --query");
    return table_copy_blame(table, fault);
}

static bool prepare_targets(DatabaseCopy *copy, Fault **fault)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < copy->tables->len; i++) {
        TableCopy *table = copy->tables->pdata[i];
        if (!prepare_target(copy, table, fault))
            return table_copy_blame(table, fault);
        if (!g_hash_table_add(seen, (char *)table->target->sql_name))
            return refuse_shared_target(copy, table, fault);
        copy_plan_verbatim(copy, table);
    }
    /* SQLite tells of a foreign key only once its parent is there. */
    for (guint i = 0; is_sqlite(&copy->to) && i < copy->tables->len; i++) {
        TableCopy *table = copy->tables->pdata[i];
        if (table->ddl && table->is_in_cycle && !describe_target(copy, table, fault))
            return table_copy_blame(table, fault);
    }
    /* A new table has fewer foreign keys than its source, or none yet. */
    dependencies_sort(copy->tables);
    return true;
}

static bool write_tables(DatabaseCopy *copy, Fault **fault)
{
    ExistingRows existing = copy->settings->existing;
    TableGroup all = { (TableCopy **)copy->tables->pdata, copy->tables->len };

    /* Hive commits one table at a time, and the plan has found no rows to delete there. */
    if (!existing_rows_are_deleted(existing) || copy->to.hive != HIVE_NONE)
        return jobs_write_tables(copy, fault);
    return (existing == EXISTING_MIRROR ? copy_write_mirror : copy_write_group)(copy, all, fault) &&
           copy_build_indexes(copy, all, fault);
}

static bool verify_count(DatabaseCopy *copy, const TableCopy *table, Fault **fault)
{
    const CopySettings *settings = copy->settings;
    const TableDifference *difference = table->difference;
    CopiedTable result = { table->name, copy_skips(copy, table), table->source_rows };

    if (!endpoint_count(&copy->to, table_copy_target_from(table), &result.target_rows, fault))
        return false;
    if (settings->existing == EXISTING_MIRROR) {
        result.is_mirrored = true;
        result.inserted = difference ? difference->inserted.count : table->source_rows;
        result.updated = difference ? difference->updated.count : 0;
        result.deleted = difference ? difference->deleted.count : table->rows_before;
    }
    settings->on_table(settings->context, &result);
    if (!result.skipped)
        return table_copy_check_count(table, settings->existing, result.target_rows, fault);
    if (table->source_rows != ROWS_UNKNOWN && result.target_rows != table->source_rows)
        settings->observer->notice("warning: table %s was skipped, and has %" PRId64
                                   " rows in the source",
                                   QUOTED(table->name), table->source_rows);
    return true;
}

static bool run_steps(DatabaseCopy *copy, Fault **fault)
{
    if (!take_snapshot(copy, fault))
        return false;
    if (!copy_plan(copy, fault) || !schema_plan(copy, fault))
        return false;
    if (copy->settings->dry_run)
        return report_statements(copy, fault);
    if (copy->settings->takes_ledger && !copy_read_ledger(copy, fault))
        return false;
    if (!prepare_targets(copy, fault) || !schema_create_sequences(copy, fault))
        return false;

    bool is_written = write_tables(copy, fault);
    copy->settings->observer->progress(NULL);
    if (!is_written)
        return false;
    /* The snapshot holds back the source's housekeeping, and keys can take long. */
    session_rollback(&copy->from.scope);
    if (!schema_finish(copy, fault))
        return false;
    for (guint i = 0; i < copy->tables->len; i++) {
        if (!verify_count(copy, copy->tables->pdata[i], fault))
            return table_copy_blame(copy->tables->pdata[i], fault);
    }
    schema_report_omissions(copy);
    return copy_write_ledger(copy, fault) && schema_check_refusals(copy, fault);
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

    copy.to.lock_timeout = option_values_get(settings->write_options, "lock_timeout");
    bool copied = run_steps(&copy, fault);
    if (!copied)
        (*fault)->line = 0; /* of a body that the user never sees */
    session_rollback(&copy.to.scope);
    session_rollback(&copy.from.scope);
    g_clear_pointer(&copy.schema, schema_plan_free);
    g_clear_pointer(&copy.ledger, table_description_free);
    g_clear_pointer(&copy.ledger_entries, spool_free);
    g_free(copy.snapshot);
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
