/* Small requests share a transaction. At any trouble before its commit, each runs alone. */
#include "src/write/exec/multi_row.h"
#include "src/write/ledger/idempotency_lock.h"
#include "src/write/plan/planner.h"
#include "src/write/write.h"

enum {
    LARGEST_MERGED_BODY = 32 * 1024,
    /* Of all the records once read, since a small body of Avro may unpack to any size. */
    LARGEST_MERGED_CHUNK = 8 * 1024 * 1024,
    /* How long a member that is stuck on a lock may hold up the others. */
    MERGED_LOCK_TIMEOUT = 50 * G_TIME_SPAN_MILLISECOND,
};

typedef struct {
    Connection *connection;
    SchemaCache *cache;
    WriteRequest *const *requests;
    size_t count;
    SchemaCheck *check;
    TargetSet *targets;
    Batch *batch;
    size_t *ends; /* of each request's rows in the batch */
} MergedWrite;

bool write_may_merge(const WriteRequest *request)
{
    const WriteOptions *options = &request->options;
    SourceSize size = source_size(request->source);
    return options->table && !request->body_is_statement && !size.is_compressed &&
           size.bytes <= LARGEST_MERGED_BODY && !write_options_run_sql(options) &&
           !options->table_field && !options->returning && !options->reject_table &&
           !options->watermark && !options->dry_run && !options->column_types &&
           options->skip == 0 && options->batch_size == 0 && !request->may_rerun;
}

static bool read_request(MergedWrite *group, Planner *planner, WriteRequest *request)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(RecordCursor) cursor = planner_open_source(planner, request->source, &fault);
    Batch *batch = group->batch;
    /* Not idle, so that the plans of the requests before it are kept. */
    if (!cursor || request->cancelled ||
        !record_cursor_read(cursor, batch->chunk, LARGEST_MERGED_CHUNK, &fault) ||
        !cursor->at_end || planner_plan(planner, batch, cursor, false, &fault) != PLANNED_ALL)
        return false;
    if (cursor->traits->notice)
        write_result_warn(&request->result, "%s", cursor->traits->notice);
    return true;
}

static bool read_all(MergedWrite *group, Planner *planner)
{
    for (size_t i = 0; i < group->count; i++) {
        if (!read_request(group, planner, group->requests[i]))
            return false;
        group->ends[i] = group->batch->rows->len;
    }

    bool has_unmatched = false;
    for (size_t i = 0; i < group->batch->rows->len; i++) {
        const Row *row = batch_row(group->batch, i);
        if (row->fault)
            return false;
        has_unmatched |= row->plan && row->plan->has_unmatched;
    }
    return !has_unmatched || !group->requests[0]->options.add_columns;
}

static void fill_results(const MergedWrite *group)
{
    const Plan *remarked = NULL;
    for (size_t i = 0, next = 0; i < group->count; i++, remarked = NULL) {
        WriteResult *result = &group->requests[i]->result;
        for (; next < group->ends[i]; next++) {
            const Row *row = batch_row(group->batch, next);
            if (row->plan && row->plan != remarked)
                plan_add_remarks(remarked = row->plan, result);
            result->counts.written += row->written;
            result->counts.skipped += !row->written;
        }
        result->committed = counts_total(result->counts);
    }
}

static bool has_keys(const MergedWrite *group)
{
    for (size_t i = 0; i < group->count; i++) {
        if (group->requests[i]->idempotency_key)
            return true;
    }
    return false;
}

/* No order is owed between requests, but it is within each. */
static bool owes_order(const MergedWrite *group)
{
    for (size_t i = 0, start = 0; i < group->count; start = group->ends[i++]) {
        if (group->ends[i] - start > 1)
            return true;
    }
    return false;
}

static bool write_together(MergedWrite *group, Fault **fault)
{
    Connection *connection = group->connection;
    g_autoptr(Ledger) ledger = NULL;
    if (has_keys(group) && !(ledger = ledger_open(connection, group->cache, true, fault)))
        return false;

    const Dialect *dialect = connection->dialect;
    bool may_reorder = dialect->has_one_writer || dialect->has_brief_lock_waits;
    SendContext context = { connection, .exact = true, .in_order = !may_reorder,
                            .may_defer = true };
    Row *rows = batch_row(group->batch, 0);
    size_t count = group->batch->rows->len;
    if (!connection->driver->begin(connection, TRANSACTION_WRITE, fault) ||
        !schema_check_rows(group->check, rows, count, owes_order(group), fault) ||
        !multi_row_send(&context, rows, count, fault))
        return false;
    fill_results(group);
    if ((ledger && !idempotency_lock_finish_group(ledger, group->requests, group->count, fault)) ||
        !schema_check_commit(group->check, true, fault))
        return false;
    if (ledger)
        ledger_prune(ledger);
    return true;
}

static MergeResult merge(MergedWrite *group, Fault **fault)
{
    Connection *connection = group->connection;
    const WriteOptions *options = &group->requests[0]->options;
    bool is_patient =
        options->lock_timeout == NO_LIMIT || options->lock_timeout > MERGED_LOCK_TIMEOUT;
    /* With one lock for everything, no member would get on any sooner alone. */
    bool hurries = is_patient && !connection->dialect->has_one_writer;
    Timeouts timeouts = { options->statement_timeout,
                          hurries ? MERGED_LOCK_TIMEOUT : options->lock_timeout };
    if (!connection->driver->set_timeouts(connection, &timeouts, fault))
        return MERGE_FAILED;

    g_autoptr(Planner) planner =
        planner_new(options, connection->dialect,
                    schema_cache_settings(group->cache)->database_time_zone, group->targets, fault);
    if (!planner)
        return MERGE_FAILED;
    const Table *table = target_set_find(group->targets, options->table)->table;
    if (table->has_triggers || table->has_deferrable_constraints || table->is_view ||
        table->nontransactional)
        return MERGE_UNFIT;
    return read_all(group, planner) && write_together(group, fault) ? MERGE_ANSWERED : MERGE_FAILED;
}

MergeResult write_merged(Connection *connection, SchemaCache *cache, WriteRequest *const *requests,
                         size_t count)
{
    g_autoptr(SchemaCheck) check = schema_check_new(connection, cache);
    g_autoptr(TargetSet) targets =
        target_set_new(connection, cache, &requests[0]->options, FRESHNESS_CACHED, check);
    g_autoptr(Batch) batch = batch_new();
    g_autofree size_t *ends = g_new(size_t, count);
    MergedWrite group = { connection, cache, requests, count, check, targets, batch, ends };
    g_autoptr(Fault) fault = NULL;
    MergeResult result = merge(&group, &fault);
    if (result == MERGE_ANSWERED)
        return result;

    if (!connection->broken)
        connection->driver->rollback(connection);
    connection->trust_broken = false;
    bool commit_is_unknown = fault && fault->code == FAULT_COMMIT_UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        write_result_clear(&requests[i]->result);
        if (commit_is_unknown)
            write_request_fail(requests[i], connection, fault_copy(fault));
    }
    return commit_is_unknown ? MERGE_ANSWERED : result;
}
