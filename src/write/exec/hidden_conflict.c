#include "src/write/exec/hidden_conflict.h"

#include "pool/driver/isolation_level.h"
#include "src/write/exec/transaction.h"

/* Runs a step of the row's change with `clause` at its end, and without its returned columns. */
static bool run_with_clause(Connection *connection, const Row *row, SqlStep step,
                            const char *clause, int64_t *count, Fault **fault)
{
    Change change = row->plan->change;
    change.returning_count = 0;
    g_autoptr(Statement) plain = sql_for_step(connection->dialect, &change, step);
    g_autofree char *sql = g_strconcat(plain->sql, " ", clause, NULL);
    Statement statement = *plain;
    statement.sql = sql;

    Call call = { &statement, row->cells };
    bool ran = connection->driver->run(connection, &call, fault);
    *count = call.count;
    return ran;
}

static bool compare_with_latest(Connection *connection, const Row *row, Fault **fault)
{
    int64_t seen, latest;

    if (!run_with_clause(connection, row, STEP_PROBE, "", &seen, fault) ||
        !run_with_clause(connection, row, STEP_PROBE, connection->dialect->reads_latest, &latest,
                         fault))
        return false;
    return latest <= seen ||
           fault_set(fault, FAULT_DEADLOCK,
                     "another transaction has inserted this key since the snapshot was taken");
}

static bool have_server_judge(Job *job, const Row *row, Fault **fault)
{
    Connection *connection = job->connection;
    g_autoptr(Fault) failure = NULL;
    int64_t count;

    if (!transaction_savepoint(job, SAVEPOINT_SET, NULL, fault))
        return false;
    run_with_clause(connection, row, STEP_INSERT, connection->dialect->skips_seen_conflict, &count,
                    &failure);
    if (failure && fault_blame(failure) == BLAME_CIRCUMSTANCE)
        return fault_pass(fault, g_steal_pointer(&failure));
    return transaction_savepoint(job, SAVEPOINT_UNDO, NULL, fault);
}

bool hidden_conflict_check(Job *job, const Row *row, Fault **fault)
{
    if (!connection_keeps_snapshot(job->connection))
        return true;
    return job->connection->dialect->reads_latest ? compare_with_latest(job->connection, row, fault)
                                                  : have_server_judge(job, row, fault);
}
