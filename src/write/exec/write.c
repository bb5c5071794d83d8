/* Where the write of one request starts: sets up its job, runs it, and completes its result. */
#include "src/write/exec/write.h"

#include "src/write/exec/retry.h"
#include "src/write/ledger/load_history.h"
#include "src/write/ledger/watermark.h"

enum {
    /* For a larger body, checking the tables first costs far less than a second attempt. */
    BODY_WORTH_CHECK = 1024 * 1024,
};

/* Before any transaction, which the DDL that creates the ledger could end. */
static bool open_ledger(Job *job, Fault **fault)
{
    WriteRequest *request = job->request;
    bool needs_lock = request->idempotency_key || job->options->once;
    if (job->scope == SCOPE_NONE || !(needs_lock || job->options->watermark))
        return true;
    job->ledger = ledger_open(job->connection, job->cache, job->scope == SCOPE_OWN, fault);
    if (!job->ledger || !needs_lock)
        return job->ledger != NULL;
    job->key_lock = idempotency_lock_new(job->ledger, request, fault);
    return job->key_lock != NULL;
}

static bool find_earlier_load(Job *job, bool *is_loaded, Fault **fault)
{
    if (job->key_lock) {
        bool has_looked = idempotency_lock_begin_load(job->key_lock, is_loaded, fault);
        job->builder = result_builder_start(job->request);
        return has_looked;
    }
    /* A dry run does not create the ledger, and without one nothing has been loaded. */
    g_autoptr(Ledger) ledger = ledger_open(job->connection, job->cache, false, NULL);
    if (ledger && !load_history_has(ledger, job->request, is_loaded, fault))
        return false;
    job->request->result.replayed = *is_loaded;
    return true;
}

static bool check_may_be_borrowed(const WriteRequest *request, Fault **fault)
{
    const char *clash = request->options.autocommit ? "autocommit"
                        : request->options.once     ? "once"
                        : request->idempotency_key  ? "Idempotency-Key"
                                                    : NULL;
    return !clash || fault_set(fault, FAULT_BAD_REQUEST,
                               "%s has no meaning in a borrowed transaction", clash);
}

/* DDL that cannot be taken back waits until a dry run has found nothing wrong with the records. */
static bool check_before_ddl(const Job *job, Fault **fault)
{
    if (!schema_change_plan(job->schema_change, fault))
        return false;
    if (!schema_change_is_irreversible(job->schema_change) ||
        job->options->on_error == ON_ERROR_COMMIT)
        return true;

    WriteRequest dry_run = *job->request;
    dry_run.options.dry_run = true;
    dry_run.result = (WriteResult){ 0 };
    write_in_own_transactions(job->connection, job->cache, &dry_run);
    Fault *failure = g_steal_pointer(&dry_run.result.fault);
    write_request_clear(&dry_run);
    return !failure || fault_pass(fault, failure);
}

static bool run_job(Job *job, Fault **fault)
{
    Connection *connection = job->connection;
    const WriteOptions *options = job->options;
    if (job->scope == SCOPE_CLIENT && !check_may_be_borrowed(job->request, fault))
        return false;
    if (options->dry_run || options->autocommit)
        job->scope = SCOPE_NONE;

    if (!write_options_set_timeouts(options, connection, fault) || !open_ledger(job, fault))
        return false;
    if (job->ledger && watermark_is_claim(options))
        return watermark_claim(job->ledger, job->request, fault);
    bool is_loaded = false;
    if (options->once && !find_earlier_load(job, &is_loaded, fault))
        return false;
    if (is_loaded)
        return true;

    job->schema_change =
        schema_change_new(connection, job->cache, job->request, job->scope == SCOPE_CLIENT);
    bool written = check_before_ddl(job, fault) && retry_run_attempts(job, fault);
    schema_change_finish(job->schema_change, *fault);
    g_clear_pointer(&job->schema_change, schema_change_free);
    return written;
}

/* A cached description is checked in the transaction, and costs a second attempt if it is stale. */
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
    request->may_rerun = false;

    Job job = { connection, cache, request, options, scope, result_builder_start(request) };
    job.freshness = first_freshness(&job);
    /* Most requests either succeed or fail whole, and need no savepoint for that. */
    job.use_savepoints = !options->autocommit && (options->max_errors != 0 || options->pre_sql ||
                                                  options->on_error == ON_ERROR_COMMIT);

    job.contention = contention_new(connection, cache, request, scope == SCOPE_OWN);
    Fault *fault = NULL;
    bool succeeded = run_job(&job, &fault);
    g_clear_pointer(&job.contention, contention_free);
    if (!succeeded)
        write_request_fail(request, connection, fault);
    else if (job.key_lock)
        ledger_prune(job.ledger, request->queued_since);

    result->replayed &= !had_lost_commit;
    request->may_rerun &= scope == SCOPE_OWN;
    result->transaction_ended |= scope == SCOPE_CLIENT && connection->broken;
    if (job.scope != SCOPE_CLIENT && !options->dry_run)
        result->committed = options->skip + counts_of_input(result->counts);
    if (job.key_lock && options->once)
        idempotency_lock_end_load(job.key_lock);
    else if (succeeded && job.ledger && options->watermark && job.scope == SCOPE_OWN)
        load_history_end_watermark(job.ledger, request);

    g_clear_pointer(&job.known_faults, g_hash_table_unref);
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
