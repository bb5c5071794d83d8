/* A job's transactions, and what goes into each besides its records. */
#pragma once

#include "src/write/exec/job.h"

/* Does nothing if one is open. Locks the Idempotency-Key, and advances the watermark. */
bool transaction_open(Job *job, Fault **fault);

/* Keeps the results so far. `finishes` tells the ledger that the request is done. */
bool transaction_commit(Job *job, bool finishes, Fault **fault);

/* Rolls back, and discards what was not kept. Adds what the rollback showed to the failure. */
void transaction_abort(Job *job, Fault *failure);

/* Fails with `cause`, which it takes, after keeping what came before it if on_error says so. */
bool transaction_fail_at_record(Job *job, Fault *cause, Fault **fault);

/* Around a group of rows. An undo adds what it showed to `cause`, which is otherwise NULL. */
bool transaction_savepoint(Job *job, SavepointStep step, Fault *cause, Fault **fault);

/*
 * After a client's lone SAVEPOINT has succeeded: sets it again with the request's own released, or
 * one of those would stay behind each that the client releases.
 */
bool transaction_keep_savepoint(Job *job, const Statement *statement, Fault **fault);

static inline bool row_is_sql(const Row *row)
{
    return row->plan && row->plan->template;
}

/* Before a group is sent or counted. If any of its rows is users' SQL, the first must be. */
bool transaction_before_rows(Job *job, const Row *rows, size_t count, Fault **fault);

/*
 * Around a row that is sent alone, and may commit by itself. After it comes the second, once the
 * row has been counted, or else the third, which may change the failure.
 */
bool transaction_before_row(Job *job, const Row *row, Fault **fault);
bool transaction_after_row(Job *job, const Row *row, Fault **fault);
void transaction_after_failure(Job *job, const Row *row, Fault *failure);

/* Runs the SQL of the option that has this name. */
bool transaction_run_sql(Job *job, const char *option, const char *sql, Fault **fault);
