/*
 * Small requests share a transaction, as one attempt at one job whose rows come from them all.
 * If it fails before its commit, the others go on without the request that is to blame. That one
 * runs alone, as all do if none can be blamed.
 */
#include "src/core/json_scan.h"
#include "src/write/exec/attempt.h"
#include "src/write/exec/transaction.h"
#include "src/write/exec/write.h"
#include "src/write/exec/writer.h"

enum {
    LARGEST_MEMBER_BODY = 32 * 1024,
    /* Of all the records once read, since a small body of Avro may unpack to any size. */
    LARGEST_GROUP_CHUNK = 8 * 1024 * 1024,
    /* How long a member that is stuck on a lock may hold up the others. */
    GROUP_LOCK_TIMEOUT = 50 * G_TIME_SPAN_MILLISECOND,
    /* With more bad members than this allows for, running alone is faster. */
    MOST_GROUP_ATTEMPTS = 8,
    MEMBERS_IN_A_SLICE = 128,
};

typedef struct {
    WriteRequest *const *requests;
    size_t count;
    TransactionScope scope;
    bool needs_suspect; /* see SendContext */

    /* For the length of an attempt. */
    Job *job;
    Batch *batch;
    size_t *ends; /* of each request's rows in the batch */

    /* After a failure. */
    WriteRequest *suspect; /* or NULL */
    bool has_bad_row;
} GroupWrite;

bool group_write_accepts(const WriteRequest *request)
{
    const WriteOptions *options = &request->options;
    SourceSize size = source_size(request->source);
    return options->table && !request->body_is_statement && !size.compression &&
           size.bytes <= LARGEST_MEMBER_BODY && !write_options_run_sql(options) &&
           !options->table_field && !options->reject_table && !options->watermark &&
           !options->once && !options->dry_run && !options->column_types && options->skip == 0 &&
           options->batch_size == 0 && !request->may_rerun;
}

static bool plan_request(Planner *planner, WriteRequest *request, Batch *batch, Fault **fault)
{
    g_autoptr(RecordCursor) cursor = planner_open_source(planner, request, fault);
    if (!cursor || request->cancelled)
        return false;
    if (!record_cursor_read(cursor, batch->chunk, LARGEST_GROUP_CHUNK, fault) || !cursor->at_end)
        return false;
    if (cursor->traits->notice)
        write_result_warn(&request->result, "%s", cursor->traits->notice);
    /* Not idle, so that the plans of the requests before it are kept. */
    if (planner_plan(planner, batch, cursor, false, fault) != PLANNED_ALL)
        return false;
    planner_add_remarks(planner, &request->result);
    return true;
}

static WriteRequest *request_of_row(const GroupWrite *group, const Row *row)
{
    size_t member = 0;
    while (batch_row(group->batch, group->ends[member]) <= row)
        member++;
    return group->requests[member];
}

/* Otherwise there is no telling which of the returned rows are whose. */
static bool returns_at_most_one_row(const Plan *plan)
{
    return plan->change.returning_count == 0 || plan_inserts(plan) ||
           (change_is_keyed_uniquely(&plan->change) && !plan->change.null_matches_null);
}

static bool row_can_share(const Job *job, const Row *row)
{
    if (row->fault || !row->plan)
        return !row->fault;
    return !(job->options->add_columns && row->plan->homeless->len > 0) &&
           returns_at_most_one_row(row->plan);
}

/* Fails, perhaps without a fault, if any request has to run alone. */
static bool plan_all(GroupWrite *group, Planner *planner, Fault **fault)
{
    Job *job = group->job;
    GArray *rows = group->batch->rows;
    job->rows_are_unrelated = job->scope == SCOPE_OWN;
    for (size_t i = 0, start = 0; i < group->count; start = group->ends[i++]) {
        if (!plan_request(planner, group->requests[i], group->batch, fault)) {
            group->suspect = group->requests[i];
            return false;
        }
        group->ends[i] = rows->len;
        job->rows_are_unrelated &= rows->len - start <= 1;
    }
    size_t count;
    const Record *records = chunk_records(group->batch->chunk, &count);
    for (size_t i = 0; i < count; i++) {
        Row *row = batch_row(group->batch, i);
        row->record = &records[i]; /* reading a later request may have moved the chunk's records */
        if (!row_can_share(job, row)) {
            group->suspect = request_of_row(group, row);
            return false;
        }
    }
    return true;
}

static bool open_ledger(const GroupWrite *group, Fault **fault)
{
    Job *job = group->job;
    for (size_t i = 0; i < group->count; i++) {
        if (group->requests[i]->idempotency_key) {
            job->ledger = ledger_open(job->connection, job->cache, true, fault);
            return job->ledger != NULL;
        }
    }
    return true;
}

static void fill_results(const GroupWrite *group)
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
            result->counts.extra += row->record->has_next_sibling;
        }
        result->committed = counts_of_input(result->counts);
    }
}

static bool fail_to_deal_out(Fault **fault)
{
    return fault_set(fault, FAULT_SQL_ERROR, "the returned rows cannot be given to their requests");
}

/* The job's list has an element for each row that was written, in the order of the rows. */
static bool deal_out_returned(const GroupWrite *group, Fault **fault)
{
    const Spool *list = group->job->request->result.returned;
    size_t size = (size_t)result_list_size(list);
    if (size > LARGEST_GROUP_CHUNK)
        return fail_to_deal_out(fault);
    g_autofree char *text = g_malloc0(size + 1);
    if (list && spool_read(list, 0, text, size, fault) < 0)
        return false;

    JsonCursor cursor = json_cursor((Span){ text, size }, JSON_MAX_DEPTH);
    g_autoptr(GString) element = g_string_new(NULL);
    for (size_t i = 0; i < group->count; i++) {
        WriteRequest *request = group->requests[i];
        for (int64_t left = request->result.counts.written; left > 0; left--) {
            JsonToken token;
            if (!json_scan(&cursor, &token, NULL))
                return fail_to_deal_out(fault);
            cursor.at += *cursor.at == ',';
            g_string_append_len(g_string_truncate(element, 0), token.text.data,
                                (gssize)token.text.size);
            if (!result_list_append(&request->result.returned, request->spool_space, element,
                                    fault))
                return false;
        }
    }
    return cursor.at == cursor.end || fail_to_deal_out(fault);
}

static bool write_slice(GroupWrite *slice, Planner *planner, Writer *writer, Fault **fault)
{
    Job *job = slice->job;
    batch_clear(slice->batch);
    if (!plan_all(slice, planner, fault) || !open_ledger(slice, fault) ||
        !transaction_open(job, fault))
        return false;
    if (!writer_write(writer, batch_row(slice->batch, 0), slice->batch->rows->len, fault)) {
        if (job->attempt.suspect)
            slice->suspect = request_of_row(slice, job->attempt.suspect);
        return false;
    }
    fill_results(slice);
    return true;
}

/*
 * A group in the caller's transaction may be long. It is sent bit by bit, so that the server works
 * on one while the next is planned. Any other is planned whole, before its transaction begins.
 */
static bool write_and_commit(GroupWrite *group, Planner *planner, Fault **fault)
{
    Job *job = group->job;
    g_autoptr(Writer) writer = writer_new(job);
    size_t most = job->scope == SCOPE_CLIENT ? MEMBERS_IN_A_SLICE : group->count;
    GroupWrite slice = *group;

    for (size_t done = 0; done < group->count; done += slice.count) {
        slice.requests = group->requests + done;
        slice.count = MIN(group->count - done, most);
        if (!write_slice(&slice, planner, writer, fault)) {
            group->suspect = slice.suspect;
            return false;
        }
    }
    if (job->options->returning && !deal_out_returned(group, fault))
        return false;
    if (job->ledger &&
        !idempotency_lock_finish_group(job->ledger, group->requests, group->count, fault))
        return false;
    return transaction_commit(job, true, fault);
}

static GroupWriteResult attempt_group_write(GroupWrite *group, Fault **fault)
{
    Job *job = group->job;
    Connection *connection = job->connection;
    const WriteOptions *options = job->options;
    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };
    /* With one lock for everything, no member would get on any sooner alone. */
    if (!connection->dialect->has_one_writer && job->scope == SCOPE_OWN &&
        (timeouts.lock_timeout == NO_LIMIT || timeouts.lock_timeout > GROUP_LOCK_TIMEOUT))
        timeouts.lock_timeout = GROUP_LOCK_TIMEOUT;
    if (!connection->driver->set_timeouts(connection, &timeouts, fault))
        return GROUP_WRITE_FAILED;

    g_autoptr(Planner) planner = job_new_planner(job, fault);
    if (!planner)
        return GROUP_WRITE_FAILED;
    const Table *table = target_set_find(job->attempt.targets, options->table)->table;
    if (table->has_triggers || table->has_deferrable_constraints || table->is_view ||
        table->nontransactional)
        return GROUP_WRITE_UNFIT;
    return write_and_commit(group, planner, fault) ? GROUP_WRITE_DONE : GROUP_WRITE_FAILED;
}

static GroupWriteResult run_attempt(GroupWrite *group, Connection *connection, SchemaCache *cache)
{
    WriteRequest *const *requests = group->requests;
    WriteRequest whole = { requests[0]->options, .spool_space = requests[0]->spool_space };
    whole.options.commit = COMMIT_AT_END;
    whole.options.max_errors = 0;
    whole.options.on_error = ON_ERROR_ROLLBACK;
    Job job = { connection,     cache,        &whole,
                &whole.options, group->scope, result_builder_start(&whole) };
    job.is_group_write = true;
    job.needs_suspect = group->needs_suspect;

    g_autoptr(Batch) batch = batch_new();
    g_autofree size_t *ends = g_new(size_t, group->count);
    g_autoptr(Fault) failure = NULL;
    *group = (GroupWrite){ requests, group->count, group->scope, group->needs_suspect,
                           &job,     batch,        ends };
    attempt_init(&job);
    GroupWriteResult result = attempt_group_write(group, &failure);
    if (failure)
        transaction_abort(&job, failure);
    else if (job.ledger)
        ledger_prune(job.ledger, requests[0]->queued_since);
    group->has_bad_row = failure && (failure->deferred || fault_blame(failure) == BLAME_DATA);
    attempt_clear(&job);
    g_clear_pointer(&job.ledger, ledger_free);
    write_result_clear(&whole.result);

    bool commit_is_unknown =
        group->scope == SCOPE_OWN && failure && failure->code == FAULT_COMMIT_UNKNOWN;
    for (size_t i = 0; result != GROUP_WRITE_DONE && i < group->count; i++) {
        write_result_clear(&requests[i]->result);
        if (commit_is_unknown)
            write_request_fail(requests[i], connection, fault_copy(failure));
    }
    return commit_is_unknown ? GROUP_WRITE_DONE : result;
}

static void leave_out(GroupWrite *group, WriteRequest **members)
{
    size_t kept = 0;
    for (size_t i = 0; i < group->count; i++) {
        if (members[i] != group->suspect)
            members[kept++] = members[i];
    }
    group->count = kept;
}

GroupWriteResult group_write_run(Connection *connection, SchemaCache *cache,
                                 WriteRequest **requests, size_t *count)
{
    GroupWrite group = { requests, *count, SCOPE_OWN };
    for (int attempt = 0; attempt < MOST_GROUP_ATTEMPTS && group.count > 1; attempt++) {
        GroupWriteResult result = run_attempt(&group, connection, cache);
        *count = group.count;
        if (result != GROUP_WRITE_FAILED || connection->broken)
            return result;
        if (group.suspect)
            leave_out(&group, requests);
        else if (group.has_bad_row && !group.needs_suspect)
            group.needs_suspect = true;
        else
            break;
    }
    return GROUP_WRITE_FAILED;
}

GroupWriteResult group_write_in_transaction(Connection *connection, SchemaCache *cache,
                                            WriteRequest *const *requests, size_t count)
{
    return run_attempt(&(GroupWrite){ requests, count, SCOPE_CLIENT }, connection, cache);
}
