#include "src/write/exec/writer.h"

#include "src/write/exec/bisect.h"
#include "src/write/exec/hidden_conflict.h"
#include "src/write/exec/multi_row.h"
#include "src/write/exec/regroup.h"
#include "src/write/exec/row_results.h"
#include "src/write/exec/siblings.h"
#include "src/write/exec/transaction.h"

struct Writer {
    Job *job;
    SendContext context;
    Bisect bisect;
    int64_t retried; /* by its place in the counts, the last row that was given a second try */
};

typedef enum {
    SEND_DONE,
    SEND_UNDONE,  /* it failed, and the transaction is as it was before */
    SEND_ABORTED, /* it failed, and only a new transaction can go on */
} SendResult;

Writer *writer_new(Job *job)
{
    Writer *writer = g_new0(Writer, 1);
    writer->job = job;
    writer->context.connection = job->connection;
    writer->context.exact = job->is_group_write;
    writer->context.needs_suspect = job->needs_suspect;
    writer->context.returned = returned_rows_new(&job->builder, job->options->values.binary_format);
    return writer;
}

void writer_free(Writer *writer)
{
    returned_rows_free(writer->context.returned);
    g_free(writer);
}

static bool is_one_statement(const Row *rows, size_t count)
{
    return count == 1 && (!rows->plan->template || rows->plan->template->statements->len == 1);
}

static SendResult undo(Job *job, bool has_savepoint, bool atomic, Fault **failure)
{
    Connection *connection = job->connection;
    if (connection->broken || fault_blame(*failure) == BLAME_CIRCUMSTANCE ||
        !connection->driver->in_transaction(connection))
        return SEND_ABORTED;
    if (!has_savepoint)
        return atomic && !connection->dialect->has_savepoints ? SEND_UNDONE : SEND_ABORTED;
    g_autoptr(Fault) undoing = NULL;
    if (transaction_savepoint(job, SAVEPOINT_UNDO, *failure, &undoing))
        return (*failure)->partial_rollback ? SEND_ABORTED : SEND_UNDONE;
    if (fault_blame(undoing) == BLAME_CIRCUMSTANCE) {
        fault_clear(failure);
        *failure = g_steal_pointer(&undoing);
    }
    return SEND_ABORTED;
}

static bool choose_order(Writer *writer, const Row *rows, size_t count, Fault **fault)
{
    const Job *job = writer->job;
    /* A group write has only brief lock waits from its start, and is never retried. */
    if (job->is_group_write) {
        const Dialect *dialect = job->connection->dialect;
        writer->context.in_order = !dialect->has_one_writer && !dialect->has_brief_lock_waits;
        return true;
    }
    bool reorders =
        contention_allows_reordering(job->contention) && regroup_could_help(rows, count);
    bool holds_several = count > 1 || job_uncommitted(job) > 0;

    writer->context.in_order = !reorders;
    return contention_before_send(job->contention, reorders, holds_several, fault);
}

static SendResult send_or_undo(Writer *writer, Row *rows, size_t count, Fault **failure)
{
    Job *job = writer->job;
    ReturnedRows *returned = writer->context.returned;
    if (!choose_order(writer, rows, count, failure))
        return SEND_ABORTED;
    bool has_savepoint = job->use_savepoints && job->connection->dialect->has_savepoints;
    if (has_savepoint && !transaction_savepoint(job, SAVEPOINT_SET, NULL, failure))
        return SEND_ABORTED;

    /* Without a savepoint any failure costs the whole attempt, so it may as well be deferred. */
    writer->context.may_defer = !job->use_savepoints && job->options->batch_size == 0;
    int64_t mark = returned_rows_mark(returned);
    bool sent = count == 1 ? multi_row_send_one(&writer->context, rows, failure)
                           : multi_row_send(&writer->context, rows, count, failure);
    has_savepoint = has_savepoint && !rows->ended_transaction;
    if (!sent) {
        returned_rows_rewind(returned, mark);
        return undo(job, has_savepoint, is_one_statement(rows, count), failure);
    }
    if (has_savepoint && !transaction_savepoint(job, SAVEPOINT_RELEASE, NULL, failure))
        return SEND_ABORTED;
    return SEND_DONE;
}

/* Ends the attempt with the failure, which it takes. retry.c decides what comes next. */
static bool abort_attempt(Job *job, AbortCause cause, Fault *failure, Fault **fault)
{
    job->attempt.aborted_by = cause;
    return fault_pass(fault, failure);
}

static bool is_caused_by_record(const Row *row, const Fault *failure)
{
    return fault_blame(failure) == BLAME_DATA ||
           (row->plan->statements_vary && failure->code == FAULT_SQL_ERROR);
}

/* Another transaction may have inserted the row between the look for it and the insert. */
static bool may_have_lost_race(const Row *row, const Fault *failure)
{
    Action action = row->plan->change.action;
    return failure->duplicate_key && (action == ACTION_UPSERT || action == ACTION_INSERT_IGNORE);
}

static bool write_one(Writer *writer, Row *row, Fault **fault)
{
    Job *job = writer->job;
    if (!transaction_before_row(job, row, fault))
        return false;
    g_autoptr(Fault) failure = NULL;
    SendResult sent_as = send_or_undo(writer, row, 1, &failure);
    if (sent_as == SEND_DONE) {
        bisect_passed(&writer->bisect, 1);
        return row_results_add(job, row, 1, fault) && transaction_after_row(job, row, fault);
    }

    transaction_after_failure(job, row, failure);
    if (!is_caused_by_record(row, failure))
        return fault_pass(fault, g_steal_pointer(&failure));
    fault_locate(failure, row->record);
    /* A record that may have been partly written cannot count as a reject. */
    if (job->request->result.has_uncounted_writes)
        return fault_pass(fault, g_steal_pointer(&failure));
    if (sent_as == SEND_UNDONE && may_have_lost_race(row, failure) &&
        !hidden_conflict_check(job, row, fault))
        return false;
    bool can_go_on = sent_as == SEND_UNDONE || !job->attempt.in_transaction;
    int64_t place = counts_total(job->builder.counts) + 1;
    if (may_have_lost_race(row, failure) && writer->retried != place) {
        writer->retried = place;
        if (can_go_on)
            return true;
        if (!job->use_savepoints)
            return abort_attempt(job, ABORTED_BY_RACE, g_steal_pointer(&failure), fault);
    }
    if (!can_go_on &&
        (row_results_rejects_left(job) > 0 || job->options->on_error == ON_ERROR_COMMIT))
        return abort_attempt(job, ABORTED_BY_RECORD, g_steal_pointer(&failure), fault);
    bisect_found(&writer->bisect);
    return row_results_add_bad(job, row, failure, fault);
}

static bool write_group(Writer *writer, Row *rows, size_t count, Fault **fault)
{
    Job *job = writer->job;
    if (!transaction_before_rows(job, rows, count, fault))
        return false;
    g_autoptr(Fault) failure = NULL;
    bool has_nothing_to_send = job->options->dry_run || count == 1;
    switch (has_nothing_to_send ? SEND_DONE : send_or_undo(writer, rows, count, &failure)) {
    case SEND_DONE:
        bisect_passed(&writer->bisect, count);
        return row_results_add(job, rows, count, fault);
    case SEND_UNDONE: {
        const Row *suspect = writer->context.suspect;
        bisect_failed(&writer->bisect, count, suspect ? (size_t)(suspect - rows) : count);
        return true;
    }
    case SEND_ABORTED:
        break;
    }
    if (fault_blame(failure) == BLAME_CIRCUMSTANCE)
        return fault_pass(fault, g_steal_pointer(&failure));
    job->attempt.aborted_group_end = rows[count - 1].record->number;
    job->attempt.suspect = writer->context.suspect;
    return abort_attempt(job, ABORTED_BY_GROUP, g_steal_pointer(&failure), fault);
}

/* How many more records the open transaction may take. Rejects count only with commit=batch. */
static int64_t room_before_commit(const Job *job)
{
    const WriteOptions *options = job->options;
    Counts now = job->builder.counts;
    Counts kept = job->request->result.counts;
    int64_t batch = options->batch_size;
    if (job->scope != SCOPE_OWN || options->commit == COMMIT_AT_END ||
        job->attempt.siblings.are_held)
        return INT64_MAX;
    if (options->commit == COMMIT_EACH_BATCH)
        return batch ? batch - job_uncommitted(job) : INT64_MAX;
    int64_t every = options->commit;
    if (batch && every % batch)
        every += MIN(batch - every % batch, INT64_MAX - every);
    return every - (now.written + now.skipped - kept.written - kept.skipped);
}

/* How many leading rows can go together, without passing a commit or max_errors. */
static size_t group_size(const Writer *writer, Row *rows, size_t count)
{
    const Job *job = writer->job;
    int64_t room = room_before_commit(job);
    int64_t rejects_left = row_results_rejects_left(job);
    size_t most = MIN(count, bisect_next_size(&writer->bisect));
    /* The driver then only holds each row, and so a bad one costs no second attempt. */
    if (job->connection->dialect->defers_writes)
        return 1;
    if (job->options->batch_size > 0)
        most = MIN(most, (size_t)job->options->batch_size);

    size_t size = 0;
    for (; size < most && room > 0; size++) {
        Row *row = &rows[size];
        if (job->known_faults && !row->fault)
            row->fault = g_hash_table_lookup(job->known_faults,
                                             &(int64_t){ record_number_in_body(row->record) });
        bool goes_alone = row->fault ? rejects_left-- == 0
                                     : row->plan && (row->plan->may_commit ||
                                                     row->record->number <= job->single_rows_until);
        /* Tables are checked before SQL that could alter them. */
        if (goes_alone || (row_is_sql(row) && !row_is_sql(rows)))
            break;
        room -= !row->fault || job->options->commit == COMMIT_EACH_BATCH;
    }
    return MAX(size, 1);
}

static bool commit_so_far(Job *job, Fault **fault)
{
    if (!transaction_commit(job, false, fault))
        return false;
    contention_after_commit(job->contention);
    return true;
}

static bool write_rows(Writer *writer, Row *rows, size_t count, Fault **fault)
{
    if (count == 1 && row_needs_sending(rows) && !writer->job->options->dry_run)
        return write_one(writer, rows, fault);
    return write_group(writer, rows, count, fault);
}

/* Writes at most `size` of the leading siblings, or rejects their record if any of them is bad. */
static bool write_siblings(Writer *writer, Row *rows, size_t count, size_t size, Fault **fault)
{
    Job *job = writer->job;
    int64_t number = rows->record->number;

    count = siblings_count(rows, count);
    for (Row *row = rows; row < rows + count; row++) {
        if (row->fault)
            return write_group(writer, row, 1, fault);
    }
    size = MIN(size, count);
    if (!siblings_hold(job, rows, size, fault) || !write_rows(writer, rows, size, fault))
        return false;
    return job_position(job) < number || siblings_release(job, fault);
}

static bool write_next_rows(Writer *writer, Row *rows, size_t count, Fault **fault)
{
    Job *job = writer->job;
    size_t size = group_size(writer, rows, count);

    if (!transaction_open(job, fault))
        return false;
    if (!job->options->script)
        return write_rows(writer, rows, size, fault);
    size_t whole = job->attempt.siblings.are_held ? 0 : siblings_count_whole(rows, size);
    if (whole > 0)
        return write_rows(writer, rows, whole, fault);
    return write_siblings(writer, rows, count, size, fault);
}

/* Those that an earlier attempt dealt with, and the rest of a rejected record's siblings. */
static Row *skip_done_rows(const Job *job, Row *next, const Row *end)
{
    /* In a group write, each request numbers its own records. */
    while (!job->is_group_write && next < end && next->record->number <= job_position(job))
        next++;
    return next;
}

bool writer_write(Writer *writer, Row *rows, size_t count, Fault **fault)
{
    Job *job = writer->job;
    const WriteOptions *options = job->options;
    if (count == 0)
        return true;
    /* Without a batch_size, a batch is whatever has been read together. */
    bool ends_batch = options->commit == COMMIT_EACH_BATCH && options->batch_size == 0 &&
                      job->scope == SCOPE_OWN && job_uncommitted(job) > 0 &&
                      !job->attempt.siblings.are_held;
    if (ends_batch && !commit_so_far(job, fault))
        return false;

    const Row *end = rows + count;
    for (Row *next = rows; (next = skip_done_rows(job, next, end)) < end;) {
        int64_t counted = counts_total(job->builder.counts);
        if (!write_next_rows(writer, next, (size_t)(end - next), fault))
            return false;
        next += MAX(counts_total(job->builder.counts) - counted, 0);
        if (room_before_commit(job) <= 0 && !commit_so_far(job, fault))
            return false;
    }
    return true;
}
