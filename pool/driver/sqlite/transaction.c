/* Transactions and savepoints. */
#include "pool/driver/sqlite/sqlite.h"

/* A transaction may use all of cache_size, but the connection keeps only this much afterwards. */
static const int IDLE_CACHE_BYTES = 256 * 1024;

bool sqlite_set_timeouts(Connection *connection, const Timeouts *timeouts,
                         G_GNUC_UNUSED Fault **fault)
{
    sqlite_of(connection)->timeouts = *timeouts;
    return true;
}

static bool run_cached(Connection *connection, const char *sql, Fault **fault)
{
    return sqlite_run(connection, &(Call){ .statement = &(Statement){ .sql = sql } }, fault);
}

bool sqlite_in_transaction(Connection *connection)
{
    return !sqlite3_get_autocommit(sqlite_of(connection)->db);
}

static void trim_cache(Sqlite *sqlite)
{
    int used, peak;

    sqlite3_db_status(sqlite->db, SQLITE_DBSTATUS_CACHE_USED, &used, &peak, false);
    if (used > IDLE_CACHE_BYTES)
        sqlite3_db_release_memory(sqlite->db);
}

/* Also tidies up after a commit. */
RollbackResult sqlite_rollback(Connection *connection)
{
    Sqlite *sqlite = sqlite_of(connection);

    if (sqlite_in_transaction(connection))
        connection->broken |= !sqlite_run_own(sqlite, "ROLLBACK", NULL);
    if (sqlite->in_snapshot)
        connection->broken |= !sqlite_run_own(sqlite, "PRAGMA query_only = off", NULL);
    sqlite->in_snapshot = sqlite->aborted = false;
    trim_cache(sqlite);
    return ROLLBACK_COMPLETE;
}

bool sqlite_begin(Connection *connection, TransactionMode mode, Fault **fault)
{
    Sqlite *sqlite = sqlite_of(connection);

    sqlite->aborted = false;
    /* A transaction that took the lock only at its first write could not wait for it. */
    if (mode == TRANSACTION_WRITE)
        return run_cached(connection, "BEGIN IMMEDIATE", fault);

    /* The snapshot dates from the first read. */
    sqlite->in_snapshot = true;
    if (sqlite_check_file(connection, fault) &&
        sqlite_run_own(sqlite, "PRAGMA query_only = on; BEGIN; PRAGMA schema_version", fault))
        return true;
    sqlite_rollback(connection);
    return false;
}

bool sqlite_commit(Connection *connection, Fault **fault)
{
    Sqlite *sqlite = sqlite_of(connection);
    bool committed = true;

    if (sqlite->aborted) {
        committed = fault_set(fault, FAULT_SQL_ERROR, "an error has rolled the transaction back");
    } else if (sqlite_in_transaction(connection) && !run_cached(connection, "COMMIT", fault)) {
        /* The commit record may have reached the disk, for recovery to find. */
        if (fault && (sqlite3_errcode(sqlite->db) == SQLITE_IOERR_FSYNC ||
                      sqlite3_errcode(sqlite->db) == SQLITE_IOERR_DIR_FSYNC))
            (*fault)->code = FAULT_COMMIT_UNKNOWN;
        committed = false;
    }
    sqlite_rollback(connection);
    return committed;
}

static bool run_for_savepoint(Connection *connection, const char *verb, guint depth, Fault **fault)
{
    char sql[sizeof "ROLLBACK TO penstock_4294967295"];

    g_snprintf(sql, sizeof sql, "%s penstock_%u", verb, depth);
    return run_cached(connection, sql, fault);
}

bool sqlite_savepoint(Connection *connection, Savepoint *savepoint, Fault **fault)
{
    SavepointStep step = savepoint->step;
    /* Outside a transaction, SAVEPOINT would start one, and its release would commit. */
    if (!sqlite_in_transaction(connection))
        return fault_set(fault, FAULT_SQL_ERROR, "the transaction has ended");
    if (step == SAVEPOINT_SET)
        return run_for_savepoint(connection, "SAVEPOINT", savepoint->depth, fault);
    if (step == SAVEPOINT_UNDO &&
        !run_for_savepoint(connection, "ROLLBACK TO", savepoint->depth, fault))
        return false;
    return run_for_savepoint(connection, "RELEASE", savepoint->depth, fault);
}
