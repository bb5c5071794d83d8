#include "src/write/exec/transaction.h"

#include "pool/driver/storage_engines.h"
#include "src/write/exec/regroup.h"
#include "src/write/exec/single_row.h"
#include "src/write/ledger/queue_position.h"
#include "src/write/ledger/watermark.h"

enum {
    REQUEST_SAVEPOINT = 1
};

static void note_rollback(Fault *cause, RollbackResult result)
{
    cause->partial_rollback |= result == ROLLBACK_PARTIAL;
    cause->deferred |= result == ROLLBACK_FOUND_BAD_ROWS;
}

static bool run_savepoint(const Job *job, Savepoint savepoint, Fault *cause, Fault **fault)
{
    bool ran = job->connection->driver->savepoint(job->connection, &savepoint, fault);
    if (cause)
        note_rollback(cause, savepoint.result);
    return ran;
}

static bool request_savepoint(const Job *job, SavepointStep step, Fault *cause, Fault **fault)
{
    return !job->connection->dialect->has_savepoints ||
           run_savepoint(job, (Savepoint){ step, REQUEST_SAVEPOINT }, cause, fault);
}

bool transaction_savepoint(Job *job, SavepointStep step, Fault *cause, Fault **fault)
{
    guint depth = job->scope == SCOPE_CLIENT ? REQUEST_SAVEPOINT + 1 : 1;
    depth += job->attempt.siblings.has_savepoint;
    return run_savepoint(job, (Savepoint){ step, depth }, cause, fault);
}

bool transaction_keep_savepoint(Job *job, const Statement *statement, Fault **fault)
{
    Connection *connection = job->connection;

    if (!request_savepoint(job, SAVEPOINT_RELEASE, NULL, fault))
        return false;
    job->attempt.request_savepoint = REQUEST_SAVEPOINT_GONE;
    return connection->driver->run(connection, &(Call){ statement }, fault);
}

/* Every transaction of a queued request locks the position, and the last one moves it. */
static bool hold_queue_position(const Job *job, EntryState state, Fault **fault)
{
    const QueuePosition *position = job->request->queue_position;
    return !position ||
           queue_position_move(job->ledger, position,
                               state == ENTRY_DONE ? position->to : position->at, fault);
}

bool transaction_open(Job *job, Fault **fault)
{
    if (!write_request_check_not_cancelled(job->request, fault))
        return false;
    if (job->attempt.in_transaction || job->scope == SCOPE_NONE)
        return true;

    if (job->scope == SCOPE_OWN)
        contention_before_begin(job->contention);
    job->attempt.in_transaction = true;
    bool begun = job->scope == SCOPE_CLIENT
                     ? request_savepoint(job, SAVEPOINT_SET, NULL, fault)
                     : job->connection->driver->begin(job->connection, TRANSACTION_WRITE, fault);
    if (!begun || !hold_queue_position(job, ENTRY_OPEN, fault) ||
        (job->key_lock && !idempotency_lock_acquire(job->key_lock, fault)))
        return false;
    return !job->options->watermark || watermark_advance(job->ledger, job->request, fault);
}

static bool store_progress(Job *job, EntryState state, Fault **fault)
{
    if (job->ledger && job->options->watermark)
        return watermark_save_result(job->ledger, job->request, &job->builder, fault);
    if (state == ENTRY_DONE && !hold_queue_position(job, state, fault))
        return false;
    return !job->key_lock ||
           idempotency_lock_save_result(job->key_lock, &job->builder, state, fault);
}

static void mark_committed(Job *job)
{
    job->attempt.in_transaction = job->attempt.has_hidden_writes = false;
    schema_change_committed(job->schema_change);
    job->request->result.kept_pre_sql |= job->attempt.ran_pre_sql && job->scope == SCOPE_OWN;
    result_builder_keep(&job->builder);
    if (job->key_lock)
        idempotency_lock_committed(job->key_lock);
}

static bool end_scope(Job *job, Fault **fault)
{
    if (job->scope == SCOPE_OWN) {
        bool may_defer = !job->use_savepoints && job->freshness == FRESHNESS_CACHED;
        return schema_check_commit(job->attempt.schema_check, may_defer, fault);
    }
    if (!schema_check_finish(job->attempt.schema_check, fault))
        return false;
    return job->scope == SCOPE_NONE || job->attempt.request_savepoint != REQUEST_SAVEPOINT_LATEST ||
           request_savepoint(job, SAVEPOINT_RELEASE, NULL, fault);
}

bool transaction_commit(Job *job, bool finishes, Fault **fault)
{
    if (!job->attempt.in_transaction && job->scope != SCOPE_NONE && !(finishes && job->key_lock))
        return true;
    if (job->scope != SCOPE_NONE && !transaction_open(job, fault))
        return false;
    if (!store_progress(job, finishes ? ENTRY_DONE : ENTRY_OPEN, fault))
        return false;
    /* A ledger is pruned after the commit, and may need pre_sql's settings for that. */
    job->connection->is_ending = finishes && job->scope == SCOPE_OWN && !job->ledger;
    bool ended = end_scope(job, fault);
    job->connection->is_ending = false;
    if (!ended)
        return false;
    mark_committed(job);
    return true;
}

void transaction_abort(Job *job, Fault *failure)
{
    Connection *connection = job->connection;
    bool must_roll_back = job->scope != SCOPE_CLIENT;
    if (job->scope == SCOPE_CLIENT && job->attempt.in_transaction) {
        must_roll_back = connection->broken || !connection->dialect->has_savepoints ||
                         job->attempt.request_savepoint == REQUEST_SAVEPOINT_GONE ||
                         !connection->driver->in_transaction(connection) ||
                         !request_savepoint(job, SAVEPOINT_UNDO, failure, NULL);
        job->request->result.transaction_ended |= must_roll_back;
    }
    if (must_roll_back && !connection->broken && !job->options->dry_run)
        note_rollback(failure, connection->driver->rollback(connection));
    job->attempt.rolled_back_ddl = connection->has_uncommitted_ddl;
    schema_change_rolled_back(job->schema_change);
    result_builder_discard(&job->builder);
}

bool transaction_fail_at_record(Job *job, Fault *cause, Fault **fault)
{
    /* A failure to commit comes first, and so is the one that is reported. */
    if (job->options->on_error == ON_ERROR_COMMIT && job_uncommitted(job) > 0)
        transaction_commit(job, false, fault);
    return fault_pass(fault, cause);
}

static bool cannot_roll_back(const Job *job, const Plan *plan)
{
    return plan->template ? !job->connection->dialect->has_transactions
                          : plan->change.table->nontransactional;
}

static bool hides_writes(const Row *row)
{
    const Table *table = row->plan ? row->plan->change.table : NULL;
    return row_is_sql(row) || (table && (table->has_triggers || table->is_view));
}

/* A lost connection cannot report a partial rollback, so find out now whether one is possible. */
static bool note_hidden_writes(Job *job, const Row *rows, size_t count, Fault **fault)
{
    WriteAttempt *attempt = &job->attempt;
    if (attempt->has_hidden_writes || job->scope != SCOPE_OWN)
        return true;
    for (size_t i = 0; i < count && !attempt->has_hidden_writes; i++)
        attempt->has_hidden_writes = hides_writes(&rows[i]);
    /* Between users' statements, a query would change what ROW_COUNT() and its like give. */
    return !attempt->has_hidden_writes || attempt->ran_sql ||
           storage_engines_check(job->connection, schema_cache_engines(job->cache), fault);
}

bool transaction_before_rows(Job *job, const Row *rows, size_t count, Fault **fault)
{
    if (job->options->dry_run)
        return true;
    if (!note_hidden_writes(job, rows, count, fault))
        return false;
    SchemaCheck *check = job->attempt.schema_check;
    if (row_is_sql(rows)) {
        job->attempt.ran_sql = true;
        return schema_check_finish(check, fault);
    }
    if (!schema_check_rows(check, rows, count, fault))
        return false;
    return job->rows_are_unrelated || !regroup_could_help(rows, count) ||
           schema_check_references(check, rows, count, fault);
}

static bool prepare_for_early_commit(Job *job, const Plan *plan, Fault **fault)
{
    if (job->options->watermark ||
        (cannot_roll_back(job, plan) && (job->key_lock || job->scope == SCOPE_CLIENT)))
        return fault_set(fault, FAULT_NONTRANSACTIONAL,
                         "a write that cannot be rolled back cannot be part of %s",
                         job->ledger ? "an exactly-once request" : "a borrowed transaction");
    /* Such a row counts once it is sent, and so must all those before it. */
    if (cannot_roll_back(job, plan) && job_uncommitted(job) > 0)
        return transaction_commit(job, false, fault) && transaction_open(job, fault);
    /* If it does commit, the ledger must know of the records before it, and that it was begun. */
    return store_progress(job, ENTRY_IN_DOUBT, fault);
}

bool transaction_before_row(Job *job, const Row *row, Fault **fault)
{
    if (!transaction_open(job, fault))
        return false;
    if (row->plan->may_commit && !prepare_for_early_commit(job, row->plan, fault))
        return false;
    return transaction_before_rows(job, row, 1, fault);
}

static void accept_early_end(Job *job)
{
    write_result_warn(
        &job->request->result,
        "the SQL ended the transaction, so what came before it can no longer be undone");
    job->request->result.transaction_ended = true;
    job->scope = SCOPE_OWN;
    mark_committed(job);
}

/* Updates the ledger at once after SQL that has committed, since a later failure cannot undo it. */
static bool record_early_commit(Job *job, Fault **fault)
{
    return !job->key_lock ||
           (transaction_open(job, fault) && transaction_commit(job, false, fault));
}

bool transaction_after_row(Job *job, const Row *row, Fault **fault)
{
    if (job->scope == SCOPE_NONE)
        return true;
    if (cannot_roll_back(job, row->plan)) {
        write_result_warn(
            &job->request->result,
            "the table has no transactions, so each record was committed as it was sent");
        result_builder_keep(&job->builder);
        return transaction_commit(job, false, fault);
    }
    if (!row->ended_transaction)
        return true;
    accept_early_end(job);
    return !row->record || record_early_commit(job, fault);
}

static TransactionEffect effect_of_failed(const Row *row, const Dialect *dialect)
{
    const Template *template = row->plan->template;
    if (!template || row->statements_run == template->statements->len)
        return EFFECT_NONE;
    return template_effect(template, dialect, row->statements_run);
}

void transaction_after_failure(Job *job, const Row *row, Fault *failure)
{
    Connection *connection = job->connection;
    WriteResult *result = &job->request->result;
    if (!row->plan->may_commit)
        return;

    TransactionEffect effect = effect_of_failed(row, connection->dialect);
    bool follows_uncounted = row->statements_run > 0 || job->scope == SCOPE_CLIENT;
    bool outage = fault_blame(failure) == BLAME_CIRCUMSTANCE;
    bool gone = !connection->broken && !connection->driver->in_transaction(connection);
    /* Where DDL commits, no error but an outage rolls a whole transaction back. */
    bool commits_first = connection->dialect->ddl_commits &&
                         (effect == EFFECT_DDL || (effect == EFFECT_UNKNOWN && gone && !outage));
    bool ended = row->ended_transaction || (gone && commits_first);
    if (ended && job->scope != SCOPE_NONE && !cannot_roll_back(job, row->plan)) {
        note_rollback(failure, connection->driver->rollback(connection));
        accept_early_end(job);
        if (job->key_lock && !follows_uncounted)
            idempotency_lock_clear_doubt(job->key_lock);
    }

    bool may_have_ended = ended || (connection->broken && (commits_first || effect == EFFECT_ENDS));
    result->has_uncounted_writes |= may_have_ended && follows_uncounted;
    bool was_victim = failure->code == FAULT_DEADLOCK && job->scope != SCOPE_NONE;
    bool may_have_hidden_commit = effect == EFFECT_UNKNOWN && gone && !was_victim;
    if (outage && (connection->broken || result->has_uncounted_writes || may_have_hidden_commit))
        failure->code = FAULT_COMMIT_UNKNOWN;
}

bool transaction_run_sql(Job *job, const char *option, const char *sql, Fault **fault)
{
    const Dialect *dialect = job->connection->dialect;
    Template *template =
        template_parse_for_write(dialect, option, span_of(sql), TEMPLATE_PLAIN, fault);
    if (!template)
        return false;
    g_autoptr(Plan) plan = plan_for_template(template, dialect, NULL);
    Row row = { .plan = plan };
    if (job->options->dry_run)
        return true;
    if (!transaction_before_row(job, &row, fault))
        return false;
    if (!single_row_write(job->connection, &row, NULL, fault)) {
        transaction_after_failure(job, &row, *fault);
        return fault_prefix(fault, "%s: ", option);
    }
    job->attempt.ran_pre_sql = job->options->pre_sql != NULL;
    if (!transaction_after_row(job, &row, fault))
        return false;
    /* After post_sql comes the commit that finishes the request. */
    return !row.ended_transaction || !g_str_equal(option, "pre_sql") ||
           record_early_commit(job, fault);
}
