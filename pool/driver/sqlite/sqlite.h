/* A SQLite connection, and this folder's functions. Each file calls only those listed above it. */
#pragma once

#include <sqlite3.h>

#include "pool/driver/dialect_sqlite.h"
#include "pool/driver/driver.h"
#include "pool/driver/statement_cache.h"
#include "src/core/turn.h"

/* Why the driver cut a statement short. */
typedef enum {
    STOP_NONE,
    STOP_INTERRUPTED,
    STOP_DEADLINE,
    STOP_STATEMENT_TIMEOUT,
    STOP_LOCK_TIMEOUT,
} StopReason;

typedef struct {
    Connection base;
    sqlite3 *db;
    StatementCache *statements;
    Timeouts timeouts;
    Turn *turn;           /* held for as long as the file's write lock is */
    char *journal_pragma; /* put off until the first write, so that reading changes no file */
    bool only_reads;      /* the URL says so */
    bool in_snapshot;
    bool aborted; /* an error ended the transaction, and the caller has yet to roll back */
    bool session_changed;
    uint64_t stamp; /* of the schema, as last read */

    /* Of the statement in hand. */
    struct {
        gint64 deadline; /* or 0 */
        GTimeSpan lock_wait;
        bool uninterruptible; /* it commits or rolls back, and must be left to finish */
        StopReason stop;
        const char *refusal; /* why the guard denied it */
    } running;
} Sqlite;

static inline Sqlite *sqlite_of(Connection *connection)
{
    return (Sqlite *)connection;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* url.c */
bool sqlite_parse_url(Url *url, const char *after_scheme, Fault **fault);
const char *sqlite_setting(const Url *url, const char *name);

/* guard.c */
void sqlite_install_guard(Sqlite *sqlite);

/* errors.c: the first two return false. `table` is the one being written, or NULL. */
bool sqlite_fail(Sqlite *sqlite, const Table *table, Fault **fault);
bool sqlite_fail_stopped(const Sqlite *sqlite, Fault **fault);
/* Fails if the file was deleted or replaced, since writes to it would then be lost. */
bool sqlite_check_file(Connection *connection, Fault **fault);

/* parameters.c, rows.c */
bool sqlite_bind(sqlite3_stmt *prepared, int number, const Column *column, Cell cell,
                 Fault **fault);
bool sqlite_read_rows(Sqlite *sqlite, sqlite3_stmt *prepared, Call *call, Fault **fault);

/* run.c */
void sqlite_install_timeouts(Sqlite *sqlite);
/* The cache owns the statement, which lasts until the next is prepared. */
sqlite3_stmt *sqlite_prepare(Sqlite *sqlite, const char *sql, Fault **fault);
/* Runs a statement that is bound already, and resets it. */
bool sqlite_execute(Sqlite *sqlite, sqlite3_stmt *prepared, Call *call, Fault **fault);
bool sqlite_run(Connection *connection, Call *call, Fault **fault);
bool sqlite_run_script(Connection *connection, const char *sql, Fault **fault);
/* Runs the driver's own SQL, which no timeout or interruption stops. */
bool sqlite_run_own(Sqlite *sqlite, const char *sql, Fault **fault);

/* login.c */
void sqlite_close(Connection *connection);
Connection *sqlite_open(const Url *url, const Login *login, gint64 deadline, Fault **fault);
bool sqlite_reset(Connection *connection, Fault **fault);

/* transaction.c */
bool sqlite_set_timeouts(Connection *connection, const Timeouts *timeouts, Fault **fault);
bool sqlite_in_transaction(Connection *connection);
RollbackResult sqlite_rollback(Connection *connection);
bool sqlite_begin(Connection *connection, TransactionMode mode, Fault **fault);
bool sqlite_commit(Connection *connection, Fault **fault);
bool sqlite_savepoint(Connection *connection, Savepoint *savepoint, Fault **fault);

/* catalog.c */
Table *sqlite_describe(Connection *connection, const TableName *name, Fault **fault);
GPtrArray *sqlite_list_tables(Connection *connection, const TableName *place, Fault **fault);
bool sqlite_stamp(Connection *connection, const Table *table, uint64_t *stamp, Fault **fault);

/* bulk.c */
Statement *sqlite_native_upsert(Connection *connection, const Change *change);
bool sqlite_can_bulk(Connection *connection, const Change *change);
bool sqlite_bulk(Connection *connection, Bulk *bulk, Fault **fault);
