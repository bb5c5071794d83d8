/* A job's transactions, and what goes into each besides its records. */
#pragma once

#include "src/write/exec/job.h"

/* Does nothing if one is open. Holds the key, and advances the watermark. */
bool transaction_open(Job *job, Fault **fault);

/* Keeps the tally. `finishes` tells the ledger that the request is done. */
bool transaction_commit(Job *job, bool finishes, Fault **fault);

/* Rolls back, and discards the tally. */
void transaction_abort(Job *job);

/* Fails with `cause`, which it takes, after keeping what came before it if on_error says so. */
bool transaction_fail_at_record(Job *job, Fault *cause, Fault **fault);

/* Around what may have to be undone by itself. */
bool transaction_savepoint(Job *job, SavepointStep step, Fault **fault);

static inline bool row_is_sql(const Row *row)
{
    return row->plan && row->plan->template;
}

/* Before a group is sent or settled. If any of its rows is users' SQL, the first must be. */
bool transaction_before_rows(Job *job, const Row *rows, size_t count, Fault **fault);

/*
 * Around a row that is applied alone, and may have effects that a rollback does not undo. The
 * second comes once the row is in the tally, or with the fault that it met, which it may change.
 */
bool transaction_before_row(Job *job, const Row *row, Fault **fault);
bool transaction_after_row(Job *job, const Row *row, Fault **fault);
void transaction_after_failure(Job *job, const Row *row, Fault *failure);

/* Runs the SQL of the option that has this name. */
bool transaction_run_sql(Job *job, const char *option, const char *sql, Fault **fault);
