#include "src/write/exec/retry.h"

#include "src/write/exec/attempt.h"
#include "src/write/exec/transaction.h"

enum {
    MOST_CONFLICTS = 10,
    /* A bad record that aborts its transaction has all before it run again, which is quadratic. */
    FREE_RERUN_RECORDS = 1000 * 1000,
    MOST_RERUNS_OF_A_RECORD = 20,
};

typedef enum {
    VERDICT_DONE,
    VERDICT_FAILED,
    VERDICT_PARTLY_ROLLED_BACK, /* a table that cannot roll back has, or may have, kept rows */
    VERDICT_CONNECTION_LOST,    /* before another attempt could show if a record was to blame */
    VERDICT_RESUME_FROM_LEDGER, /* another sending of the request has committed records */
    VERDICT_AGAIN_WITH_SAVEPOINTS,
    VERDICT_AGAIN_ROW_BY_ROW,
    VERDICT_AGAIN_WITHOUT_RECORD,
    VERDICT_AGAIN_AFTER_TABLE_CHANGE,
    VERDICT_AGAIN_AFTER_DEADLOCK,
    VERDICT_AGAIN_IN_ORDER, /* a brief wait for a lock ran out: see contention.h */
} Verdict;

/* What keeps a job from retrying for ever. */
typedef struct {
    int conflicts;     /* since the job last committed anything */
    int table_changes; /* while the job stood at `changed_at` */
    int64_t changed_at;
    int64_t records_rerun;
} RetryCounts;

/* Whether the records caused the failure, and the attempt could not get past it. */
static bool was_aborted_by_data(const Job *job, const Fault *failure)
{
    return job->attempt.aborted_by != ABORTED_BY_NOTHING || failure->deferred;
}

static bool table_has_changed(const Job *job, const Fault *failure)
{
    const WriteAttempt *attempt = &job->attempt;
    if (schema_check_saw_change(attempt->schema_check))
        return true;
    if (fault_blame(failure) == BLAME_CIRCUMSTANCE && !was_aborted_by_data(job, failure))
        return false;
    /* Users' SQL may have made the change itself, and the rollback has undone it. */
    if (attempt->ran_sql)
        return false;
    if (schema_change_is_outdated(job->schema_change, failure))
        return true;
    return !attempt->rolled_back_ddl && schema_check_finds_change(attempt->schema_check);
}

/* Follows the rollback. The first rule that applies decides. */
static Verdict judge_failure(const Job *job, const Fault *failure)
{
    const Connection *connection = job->connection;
    AbortCause aborted_by = job->attempt.aborted_by;

    if (failure->partial_rollback || (connection->broken && job->attempt.has_hidden_writes &&
                                      connection->has_nontransactional_tables))
        return VERDICT_PARTLY_ROLLED_BACK;
    if (connection->broken && was_aborted_by_data(job, failure))
        return VERDICT_CONNECTION_LOST;
    if (job->key_lock && idempotency_lock_is_stale(job->key_lock))
        return VERDICT_RESUME_FROM_LEDGER;
    if (connection->broken ||
        (job->scope == SCOPE_CLIENT && job->request->result.transaction_ended))
        return VERDICT_FAILED;
    if (table_has_changed(job, failure))
        return VERDICT_AGAIN_AFTER_TABLE_CHANGE;
    if (aborted_by == ABORTED_BY_RECORD)
        return VERDICT_AGAIN_WITHOUT_RECORD;
    if (aborted_by == ABORTED_BY_GROUP &&
        (job->use_savepoints || !connection->dialect->has_savepoints))
        return VERDICT_AGAIN_ROW_BY_ROW;
    if (was_aborted_by_data(job, failure))
        return VERDICT_AGAIN_WITH_SAVEPOINTS;
    if (job->scope == SCOPE_CLIENT || !contention_caused(job->contention, failure))
        return VERDICT_FAILED;
    return failure->code == FAULT_DEADLOCK ? VERDICT_AGAIN_AFTER_DEADLOCK : VERDICT_AGAIN_IN_ORDER;
}

static Verdict make_attempt(Job *job, Fault **failure)
{
    attempt_init(job);
    Verdict verdict = VERDICT_DONE;
    if (!attempt_run(job, failure)) {
        transaction_abort(job, *failure);
        verdict = judge_failure(job, *failure);
    }
    attempt_clear(job);
    return verdict;
}

/* The wait is random, since requests that wait equally long would only collide again. */
static bool back_off(RetryCounts *counts)
{
    if (++counts->conflicts > MOST_CONFLICTS)
        return false;
    int longest = (int)G_TIME_SPAN_MILLISECOND << MIN(counts->conflicts, 7);
    g_usleep((gulong)g_random_int_range(0, longest));
    return true;
}

static bool resume_from_ledger(Job *job, RetryCounts *counts, bool *finished, Fault **fault)
{
    int64_t before = job_position(job);
    result_builder_discard_remarks(&job->builder);
    if (!idempotency_lock_refresh(job->key_lock, finished, fault))
        return false;
    job->builder = result_builder_start(job->request);
    return *finished || job_position(job) > before || back_off(counts) ||
           fault_set(fault, FAULT_DEADLOCK, "another request keeps taking this Idempotency-Key");
}

static bool remember_bad_record(Job *job, RetryCounts *counts, Fault *failure)
{
    counts->records_rerun += failure->record;
    if (counts->records_rerun > FREE_RERUN_RECORDS + failure->record * MOST_RERUNS_OF_A_RECORD) {
        fault_prefix(&failure, "too many bad records have each rolled the transaction back: ");
        return fault_hint(&failure, "have the trigger or constraint undo only its statement, as "
                                    "RAISE(ABORT) does, or send smaller requests");
    }
    if (!job->known_faults)
        job->known_faults =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)fault_free);
    Fault *copy = fault_copy(failure);
    g_hash_table_replace(job->known_faults, &copy->record, copy);
    return true;
}

/* What was learnt of the records holds only for the table as it was. */
static bool forget_old_tables(Job *job, RetryCounts *counts, Fault *failure)
{
    int64_t position = job_position(job);
    counts->table_changes = position == counts->changed_at ? counts->table_changes + 1 : 1;
    counts->changed_at = position;
    job->freshness = FRESHNESS_CHECKED;
    job->single_rows_until = 0;
    schema_change_forget_plan(job->schema_change);
    g_clear_pointer(&job->known_faults, g_hash_table_unref);
    if (counts->table_changes <= MOST_CONFLICTS)
        return true;
    failure->code = FAULT_DEADLOCK;
    return false;
}

static void report_partial_rollback(Job *job, Fault *failure)
{
    job->request->result.has_uncounted_writes = true;
    failure->code = FAULT_COMMIT_UNKNOWN;
    fault_prefix(&failure, "a table that cannot roll back %s part of this failed write: ",
                 failure->partial_rollback ? "keeps" : "may keep");
}

bool retry_run_attempts(Job *job, Fault **fault)
{
    for (RetryCounts counts = { 0 };;) {
        int64_t start = job_position(job);
        g_autoptr(Fault) failure = NULL;
        Verdict verdict = make_attempt(job, &failure);
        if (job_position(job) > start)
            counts.conflicts = 0;

        bool again = false;
        bool finished = false;
        switch (verdict) {
        case VERDICT_DONE:
            return true;
        case VERDICT_FAILED:
            break;
        case VERDICT_PARTLY_ROLLED_BACK:
            report_partial_rollback(job, failure);
            break;
        case VERDICT_CONNECTION_LOST:
            return fault_set(fault, FAULT_UNAVAILABLE, "the connection to the database is lost");
        case VERDICT_RESUME_FROM_LEDGER:
            if (!resume_from_ledger(job, &counts, &finished, fault))
                return false;
            if (finished)
                return true;
            continue;
        case VERDICT_AGAIN_WITH_SAVEPOINTS:
            again = true;
            break;
        case VERDICT_AGAIN_ROW_BY_ROW:
            job->single_rows_until = job->attempt.aborted_group_end;
            again = true;
            break;
        case VERDICT_AGAIN_WITHOUT_RECORD:
            again = remember_bad_record(job, &counts, failure);
            break;
        case VERDICT_AGAIN_AFTER_TABLE_CHANGE:
            again = forget_old_tables(job, &counts, failure);
            break;
        case VERDICT_AGAIN_AFTER_DEADLOCK:
            again = back_off(&counts) && contention_await_turn(job->contention, failure);
            break;
        case VERDICT_AGAIN_IN_ORDER:
            again = contention_await_turn(job->contention, failure);
            break;
        }
        if (!again)
            return fault_pass(fault, g_steal_pointer(&failure));
        job->use_savepoints |= was_aborted_by_data(job, failure);
        result_builder_discard_remarks(&job->builder);
    }
}
