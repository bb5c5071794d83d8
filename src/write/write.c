#include "src/write/write.h"

#include "src/write/ddl/create.h"
#include "src/write/exec/pipeline.h"
#include "src/write/exec/transaction.h"
#include "src/write/ledger/watermark.h"
#include "src/write/sql/session_sql.h"
#include "src/write/sql/user_sql.h"

enum {
    MOST_CONFLICTS = 10,
    /* Beside such a body an early check costs little, and a second attempt much. */
    BODY_WORTH_CHECK = 1024 * 1024,
};

void write_request_clear(WriteRequest *request)
{
    write_result_clear(&request->result);
}

/* A request may resume in another session, where its tables' names would mean other tables. */
static bool repeat_settings(Job *job, const char *pre_sql, Fault **fault)
{
    const Dialect *dialect = job->connection->dialect;
    g_autoptr(Template) template =
        user_sql_parse(dialect, "pre_sql", span_of(pre_sql), TEMPLATE_PLAIN, fault);

    for (guint i = 0; template && i < template->statements->len; i++) {
        const Statement *statement = template->statements->pdata[i];
        if (session_sql_is_setting(dialect, statement->sql) &&
            !transaction_run_sql(job, "pre_sql", statement->sql, fault))
            return false;
    }
    return template != NULL;
}

static bool run_pre_sql(Job *job, Fault **fault)
{
    const char *sql = job->options->pre_sql;
    WriteResult *result = &job->request->result;
    if (!sql)
        return true;
    if (write_result_has_kept_any(result))
        return repeat_settings(job, sql, fault);
    if (job->options->skip == 0)
        return transaction_run_sql(job, "pre_sql", sql, fault);
    write_result_warn(result,
                      "pre_sql was not run, but for any settings, since skip resumes a request "
                      "that has run it");
    return repeat_settings(job, sql, fault);
}

/* Before the transaction, which the DDL that creates it could end. */
static bool open_reject_table(Job *job, Fault **fault)
{
    if (!job->options->reject_table || job->scope == SCOPE_NONE)
        return true;
    bool may_create = job->scope == SCOPE_OWN && job->request->may_run_ddl;
    g_clear_pointer(&job->reject_table, reject_table_free);
    job->reject_table = reject_table_open(job->connection, job->cache, job->options, may_create,
                                          job->schema_check, fault);
    return job->reject_table != NULL;
}

static bool attempt(Job *job, Fault **fault)
{
    const char *post_sql = job->options->post_sql;
    return open_reject_table(job, fault) && transaction_open(job, fault) &&
           run_pre_sql(job, fault) &&
           (job->request->body_is_statement ? statement_request_run : write_pipeline_run)(job,
                                                                                          fault) &&
           (!post_sql || transaction_run_sql(job, "post_sql", post_sql, fault)) &&
           transaction_commit(job, true, fault);
}

static bool met_changed_table(Job *job, const Fault *failure)
{
    if (schema_check_saw_change(job->schema_check))
        return true;
    /* Users' SQL may have made the change itself, and the rollback has undone it. */
    bool is_outage = fault_blame(failure) == BLAME_CIRCUMSTANCE && !job->try_again;
    return !is_outage && !job->ran_sql && schema_check_finds_change(job->schema_check);
}

/* What was learnt of the records holds only for the table as it was. */
static bool start_over_after_change(Job *job, Fault *failure)
{
    int64_t position = job_position(job);
    job->changes_met = position == job->changed_at ? job->changes_met + 1 : 1;
    job->changed_at = position;
    job->freshness = FRESHNESS_CHECKED;
    job->single_rows_until = 0;
    g_clear_pointer(&job->known_faults, g_hash_table_unref);
    if (job->changes_met <= MOST_CONFLICTS)
        return true;
    failure->code = FAULT_DEADLOCK;
    return false;
}

/* Rivals that wait for equal times would only meet again. */
static bool wait_out_conflict(int *conflicts)
{
    if (++*conflicts > MOST_CONFLICTS)
        return false;
    g_usleep((gulong)g_random_int_range(0, (int)G_TIME_SPAN_MILLISECOND << MIN(*conflicts, 7)));
    return true;
}

static bool outlive_rival(Job *job, const Fault *failure, int *conflicts)
{
    if (job->scope == SCOPE_CLIENT)
        return false;
    if (failure->code == FAULT_DEADLOCK && !wait_out_conflict(conflicts))
        return false;
    return contention_await_turn(job->contention, failure);
}

static bool deserves_another_attempt(Job *job, Fault *failure, int *conflicts)
{
    bool lost_borrowed = job->scope == SCOPE_CLIENT && job->request->result.transaction_ended;
    if (job->connection->broken || lost_borrowed)
        return false;
    if (met_changed_table(job, failure))
        return start_over_after_change(job, failure);
    if (contention_caused(job->contention, failure) && !job->try_again)
        return outlive_rival(job, failure, conflicts);
    return job->try_again;
}

/* Takes over whatever another sending of the request has committed. */
static bool catch_up(Job *job, int *conflicts, bool *finished, Fault **fault)
{
    int64_t before = job_position(job);
    if (!idempotency_lock_refresh(job->key_lock, finished, fault))
        return false;
    job->builder = result_builder_start(job->request);
    return *finished || job_position(job) > before || wait_out_conflict(conflicts) ||
           fault_set(fault, FAULT_DEADLOCK, "another request keeps taking this Idempotency-Key");
}

static bool rollback_may_be_partial(const Job *job)
{
    const Connection *connection = job->connection;
    return connection->undo_fell_short || (connection->broken && job->has_hidden_writes &&
                                           connection->has_nontransactional_tables);
}

/* Takes the failure that called for the rollback. */
static bool report_partial_rollback(Job *job, Fault *failure, Fault **fault)
{
    job->request->result.has_uncounted_writes = true;
    failure->code = FAULT_COMMIT_UNKNOWN;
    fault_prefix(&failure, "a table that cannot roll back %s part of this failed write: ",
                 job->connection->undo_fell_short ? "keeps" : "may keep");
    return fault_pass(fault, failure);
}

static bool attempt_until_settled(Job *job, Fault **fault)
{
    for (int conflicts = 0;;) {
        g_autoptr(SchemaCheck) check = schema_check_new(job->connection, job->cache);
        g_autoptr(TargetSet) targets =
            target_set_new(job->connection, job->cache, job->options, job->freshness,
                           job->options->dry_run ? NULL : check);
        target_set_use_dry_run_tables(targets, job->dry_run_tables);
        job->schema_check = check;
        job->targets = targets;
        job->ran_sql = job->has_hidden_writes = job->try_again = false;
        int64_t start = job_position(job);
        g_autoptr(Fault) failure = NULL;
        if (attempt(job, &failure))
            return true;

        transaction_abort(job);
        if (job_position(job) > start)
            conflicts = 0;
        if (job->connection->trust_broken)
            job->try_again = job->use_savepoints = true;
        job->connection->trust_broken = false;
        if (rollback_may_be_partial(job))
            return report_partial_rollback(job, g_steal_pointer(&failure), fault);
        bool behind = job->key_lock && idempotency_lock_is_stale(job->key_lock);
        /* Only the next attempt would have told whether the records were to blame. */
        if (job->try_again && job->connection->broken)
            return fault_set(fault, FAULT_UNAVAILABLE, "the connection to the database is lost");
        if (!behind && !deserves_another_attempt(job, failure, &conflicts))
            return fault_pass(fault, g_steal_pointer(&failure));
        result_builder_discard_remarks(&job->builder);

        bool finished = false;
        if (behind && !catch_up(job, &conflicts, &finished, fault))
            return false;
        if (finished)
            return true;
    }
}

/* Penstock's own tables are made here, since DDL may end a transaction. */
static bool prepare(Job *job, Fault **fault)
{
    Connection *connection = job->connection;
    const WriteOptions *options = job->options;
    bool outside = job->scope == SCOPE_OWN;
    if (job->scope == SCOPE_CLIENT && (job->request->idempotency_key || options->autocommit))
        return fault_set(fault, FAULT_BAD_REQUEST, "%s has no meaning in a borrowed transaction",
                         options->autocommit ? "autocommit" : "Idempotency-Key");
    if (options->dry_run || options->autocommit)
        job->scope = SCOPE_NONE;

    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };
    if (!connection->driver->set_timeouts(connection, &timeouts, fault))
        return false;
    if (job->scope == SCOPE_NONE)
        return true;

    if ((job->request->idempotency_key || options->watermark) &&
        !(job->ledger = ledger_open(connection, job->cache, outside, fault)))
        return false;
    if (job->request->idempotency_key &&
        !(job->key_lock = idempotency_lock_new(job->ledger, job->request, fault)))
        return false;
    return true;
}

static bool run(Job *job, Fault **fault)
{
    if (!prepare(job, fault))
        return false;
    if (job->ledger && watermark_is_claim(job->options))
        return watermark_claim(job->ledger, job->request, fault);
    return create_missing_schema(job, fault) && attempt_until_settled(job, fault);
}

void write_request_fail(WriteRequest *request, const Connection *connection, Fault *fault)
{
    WriteResult *result = &request->result;
    bool ledger_knows = request->idempotency_key && !result->has_uncounted_writes;
    request->may_rerun =
        connection->broken && !request->cancelled &&
        (fault->code == FAULT_UNAVAILABLE || (fault->code == FAULT_COMMIT_UNKNOWN && ledger_knows));
    write_result_fail(result, fault);

    if (fault_blame(fault) == BLAME_DATA && request->options.rollback_on_failure &&
        !result->has_uncounted_writes)
        result->outcome = write_result_has_kept_any(result) ? OUTCOME_PARTIAL : OUTCOME_RETRY;
    if (ledger_knows && result->outcome != OUTCOME_FAILURE)
        result->outcome = OUTCOME_RETRY;
}

/* A description from the cache is checked in the transaction, at the price of a second attempt. */
static Freshness first_freshness(const Job *job)
{
    bool is_large = source_size(job->request->source).bytes > BODY_WORTH_CHECK;
    bool cannot_undo = job->scope == SCOPE_CLIENT && !job->connection->dialect->has_savepoints;
    bool checks_first = is_large || cannot_undo || job->options->dry_run;
    return checks_first ? FRESHNESS_CHECKED : FRESHNESS_CACHED;
}

static void write_in_scope(Connection *connection, SchemaCache *cache, WriteRequest *request,
                           TransactionScope scope)
{
    const WriteOptions *options = &request->options;
    WriteResult *result = &request->result;
    bool had_lost_commit = result->fault && result->fault->code == FAULT_COMMIT_UNKNOWN;
    fault_clear(&result->fault);
    result->outcome = OUTCOME_SUCCESS;
    result->dry_run = options->dry_run;
    request->may_rerun = connection->undo_fell_short = false;

    Job job = { connection, cache, request, options, scope, result_builder_start(request) };
    job.freshness = first_freshness(&job);
    /* Most requests either succeed or fail whole, and need no savepoint for that. */
    job.use_savepoints = !options->autocommit && (options->max_errors != 0 || options->pre_sql ||
                                                  options->on_error == ON_ERROR_COMMIT);

    job.contention = contention_new(connection, cache, request, scope == SCOPE_OWN);
    Fault *fault = NULL;
    bool succeeded = run(&job, &fault);
    g_clear_pointer(&job.contention, contention_free);
    if (!succeeded)
        write_request_fail(request, connection, fault);
    else if (job.key_lock)
        ledger_prune(job.ledger);

    result->replayed &= !had_lost_commit;
    request->may_rerun &= scope == SCOPE_OWN;
    result->transaction_ended |= scope == SCOPE_CLIENT && connection->broken;
    if (job.scope != SCOPE_CLIENT && !options->dry_run)
        result->committed = options->skip + counts_total(result->counts);

    g_clear_pointer(&job.dry_run_tables, g_ptr_array_unref);
    g_clear_pointer(&job.known_faults, g_hash_table_unref);
    g_clear_pointer(&job.reject_table, reject_table_free);
    g_clear_pointer(&job.key_lock, idempotency_lock_free);
    g_clear_pointer(&job.ledger, ledger_free);
}

void write_in_own_transactions(Connection *connection, SchemaCache *cache, WriteRequest *request)
{
    write_in_scope(connection, cache, request, SCOPE_OWN);
}

void write_in_client_transaction(Connection *connection, SchemaCache *cache, WriteRequest *request)
{
    write_in_scope(connection, cache, request, SCOPE_CLIENT);
}
