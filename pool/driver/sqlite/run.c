/* Prepares and runs statements, within their timeouts and in turn with other writers. */
#include "pool/driver/sqlite/sqlite.h"
#include "src/core/option.h"

enum {
    STEPS_BETWEEN_CHECKS = 4000
};

/* How soon a writer in the queue notices an interruption or a deadline. */
static const GTimeSpan QUEUE_SLICE = 20 * G_TIME_SPAN_MILLISECOND;
/* Another program's lock can only be polled, and the gaps between its transactions are short. */
static const GTimeSpan LOCK_POLL = 2 * G_TIME_SPAN_MILLISECOND;

static bool is_past(gint64 deadline)
{
    return deadline && g_get_monotonic_time() >= deadline;
}

static bool must_stop(Sqlite *sqlite)
{
    if (sqlite->base.interrupted)
        sqlite->running.stop = STOP_INTERRUPTED;
    else if (is_past(sqlite->base.deadline))
        sqlite->running.stop = STOP_DEADLINE;
    else if (is_past(sqlite->running.deadline))
        sqlite->running.stop = STOP_STATEMENT_TIMEOUT;
    return sqlite->running.stop != STOP_NONE;
}

/* How long the next wait for the lock may be, up to `max`; 0 when it is time to give up. */
static GTimeSpan next_wait(Sqlite *sqlite, GTimeSpan max)
{
    if (must_stop(sqlite))
        return 0;
    if (sqlite->timeouts.lock_timeout == NO_LIMIT)
        return max;

    GTimeSpan left = sqlite->timeouts.lock_timeout - sqlite->running.lock_wait;
    if (left <= 0)
        sqlite->running.stop = STOP_LOCK_TIMEOUT;
    return CLAMP(left, 0, max);
}

static int on_busy(void *data, G_GNUC_UNUSED int attempts)
{
    Sqlite *sqlite = data;
    gint64 start = g_get_monotonic_time();
    GTimeSpan pause = next_wait(sqlite, LOCK_POLL);

    g_usleep(pause);
    sqlite->running.lock_wait += g_get_monotonic_time() - start;
    return pause > 0;
}

static int on_progress(void *data)
{
    Sqlite *sqlite = data;

    return !sqlite->running.uninterruptible && must_stop(sqlite);
}

/* SQLite asks on_progress once more after a commit, and would then report it as interrupted. */
static int on_commit(void *data)
{
    Sqlite *sqlite = data;

    sqlite->running.uninterruptible = true;
    return 0;
}

void sqlite_install_timeouts(Sqlite *sqlite)
{
    sqlite3_busy_handler(sqlite->db, on_busy, sqlite);
    sqlite3_progress_handler(sqlite->db, STEPS_BETWEEN_CHECKS, on_progress, sqlite);
    sqlite3_commit_hook(sqlite->db, on_commit, sqlite);
}

static void start_timeouts(Sqlite *sqlite)
{
    GTimeSpan limit = sqlite->timeouts.statement_timeout;

    memset(&sqlite->running, 0, sizeof sqlite->running);
    sqlite->running.deadline = limit > 0 ? g_get_monotonic_time() + limit : 0;
}

/* SQLite's own lock has no queue: waiters sleep and try again, and a busy writer starves them. */
static bool await_turn(Sqlite *sqlite, const char *path, Fault **fault)
{
    GTimeSpan slice = 0;

    sqlite->turn = turn_request(path);
    do {
        gint64 start = g_get_monotonic_time();
        bool came = turn_wait(sqlite->turn, slice);

        sqlite->running.lock_wait += g_get_monotonic_time() - start;
        if (came)
            return true;
    } while ((slice = next_wait(sqlite, QUEUE_SLICE)) > 0);

    g_clear_pointer(&sqlite->turn, turn_end);
    return sqlite_fail_stopped(sqlite, fault);
}

static bool set_journal_mode(Sqlite *sqlite, Fault **fault)
{
    g_autofree char *pragma = g_steal_pointer(&sqlite->journal_pragma);
    int result;

    /* The change upgrades a read lock, for which SQLite itself never waits. */
    sqlite->running.uninterruptible = true;
    do
        result = sqlite3_exec(sqlite->db, pragma, NULL, NULL, NULL);
    while ((result & 0xFF) == SQLITE_BUSY && on_busy(sqlite, 0));
    sqlite->running.uninterruptible = false;

    if (result == SQLITE_OK)
        return true;
    sqlite->journal_pragma = g_steal_pointer(&pragma);
    return sqlite_fail(sqlite, NULL, fault);
}

static bool prepare_to_write(Sqlite *sqlite, Fault **fault)
{
    const char *path = sqlite3_db_filename(sqlite->db, "main");

    /* It would commit by itself, where its caller counts on a transaction. */
    if (sqlite->aborted)
        return fault_set(fault, FAULT_SQL_ERROR, "an earlier error has ended the transaction");
    if (sqlite->turn || sqlite->in_snapshot || !*path)
        return true;
    if (!await_turn(sqlite, path, fault) || !sqlite_check_file(&sqlite->base, fault))
        return false;
    return !sqlite->journal_pragma || !sqlite3_get_autocommit(sqlite->db) ||
           set_journal_mode(sqlite, fault);
}

static void pass_turn_if_done(Sqlite *sqlite)
{
    if (sqlite3_txn_state(sqlite->db, NULL) != SQLITE_TXN_WRITE)
        g_clear_pointer(&sqlite->turn, turn_end);
}

bool sqlite_execute(Sqlite *sqlite, sqlite3_stmt *prepared, Call *call, Fault **fault)
{
    bool was_in_transaction = !sqlite3_get_autocommit(sqlite->db);

    start_timeouts(sqlite);
    if (must_stop(sqlite))
        return sqlite_fail_stopped(sqlite, fault);

    bool ran = (sqlite3_stmt_readonly(prepared) || prepare_to_write(sqlite, fault)) &&
               sqlite_read_rows(sqlite, prepared, call, fault);
    sqlite3_reset(prepared);
    if (!was_in_transaction || sqlite3_get_autocommit(sqlite->db)) {
        sqlite->aborted |= was_in_transaction && !ran;
        pass_turn_if_done(sqlite);
    }
    return ran;
}

/* Prepares the first statement and moves `*sql` past it. Blanks and comments give NULL. */
static bool compile(Sqlite *sqlite, const char **sql, sqlite3_stmt **prepared, Fault **fault)
{
    start_timeouts(sqlite);
    return sqlite3_prepare_v2(sqlite->db, *sql, -1, prepared, sql) == SQLITE_OK ||
           sqlite_fail(sqlite, NULL, fault);
}

static sqlite3_stmt *compile_one(Sqlite *sqlite, const char *sql, Fault **fault)
{
    g_autoptr(sqlite3_stmt) first = NULL;
    g_autoptr(sqlite3_stmt) second = NULL;

    if (!compile(sqlite, &sql, &first, fault))
        return NULL;
    if (!first)
        fault_set(fault, FAULT_SQL_ERROR, "the statement is empty");
    else if (*sql && (!compile(sqlite, &sql, &second, NULL) || second))
        fault_set(fault, FAULT_SQL_ERROR, "there is more than one statement");
    else
        return g_steal_pointer(&first);
    return NULL;
}

sqlite3_stmt *sqlite_prepare(Sqlite *sqlite, const char *sql, Fault **fault)
{
    sqlite3_stmt *prepared = statement_cache_find(sqlite->statements, sql);

    if (!prepared && (prepared = compile_one(sqlite, sql, fault)))
        statement_cache_add(sqlite->statements, sql, prepared);
    return prepared;
}

static bool bind_and_execute(Sqlite *sqlite, sqlite3_stmt *prepared, Call *call, Fault **fault)
{
    const Statement *statement = call->statement;
    guint wanted = sqlite3_bind_parameter_count(prepared);

    if (wanted != statement->parameter_count)
        return fault_set(fault, FAULT_SQL_ERROR, "the statement has %u parameters, and got %u",
                         wanted, statement->parameter_count);
    for (guint i = 0; i < wanted; i++) {
        if (!sqlite_bind(prepared, i + 1, statement->columns ? statement->columns[i] : NULL,
                         statement_cell(statement, call->cells, i), fault))
            return false;
    }
    return sqlite_execute(sqlite, prepared, call, fault);
}

bool sqlite_run(Connection *connection, Call *call, Fault **fault)
{
    Sqlite *sqlite = sqlite_of(connection);
    g_autoptr(sqlite3_stmt) own = NULL;
    sqlite3_stmt *prepared = call->statement->once
                                 ? (own = compile_one(sqlite, call->statement->sql, fault))
                                 : sqlite_prepare(sqlite, call->statement->sql, fault);

    call->count = 0;
    return prepared && bind_and_execute(sqlite, prepared, call, fault);
}

bool sqlite_run_script(Connection *connection, const char *sql, Fault **fault)
{
    while (*sql) {
        g_autoptr(sqlite3_stmt) prepared = NULL;
        Call call = { .statement = &(Statement){ .sql = sql } };

        if (!compile(sqlite_of(connection), &sql, &prepared, fault) ||
            (prepared && !bind_and_execute(sqlite_of(connection), prepared, &call, fault)))
            return false;
    }
    return true;
}

bool sqlite_run_own(Sqlite *sqlite, const char *sql, Fault **fault)
{
    start_timeouts(sqlite);
    sqlite->running.uninterruptible = true;

    bool ran = sqlite3_exec(sqlite->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
               sqlite_fail(sqlite, NULL, fault);
    pass_turn_if_done(sqlite);
    return ran;
}
