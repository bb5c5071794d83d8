/* SQLite's errors as faults. */
#include "pool/driver/sqlite/sqlite.h"

/* A function in a CHECK, a generated column or a trigger refuses a value without a code.
 */
static bool is_about_a_value(const char *message)
{
    return g_str_has_prefix(message, "malformed JSON") || g_str_equal(message, "integer overflow");
}

static FaultCode classify(const Sqlite *sqlite, int code, const char *message)
{
    switch (code & 0xFF) {
    case SQLITE_CONSTRAINT:
        return code == SQLITE_CONSTRAINT_DATATYPE ? FAULT_BAD_VALUE : FAULT_CONSTRAINT;
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        return FAULT_BAD_VALUE;
    case SQLITE_BUSY:
        /* With no timeout behind it, SQLite has seen that waiting could not help. */
        return FAULT_DEADLOCK;
    case SQLITE_READONLY:
        return sqlite->in_snapshot || sqlite->only_reads ? FAULT_SQL_ERROR : FAULT_UNAVAILABLE;
    case SQLITE_CANTOPEN:
    case SQLITE_CORRUPT:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOLFS:
    case SQLITE_NOMEM:
    case SQLITE_NOTADB:
    case SQLITE_PERM:
    case SQLITE_PROTOCOL:
        return FAULT_UNAVAILABLE;
    default:
        return is_about_a_value(message) ? FAULT_BAD_VALUE : FAULT_SQL_ERROR;
    }
}

/* From a message such as "NOT NULL constraint failed: orders.total". */
static char *blamed_column(const Table *table, const char *message)
{
    g_autofree char *marker = g_strdup_printf("failed: %s.", table->name);
    const char *found = strstr(message, marker);
    const char *name = found ? found + strlen(marker) : NULL;

    return name && table_find_column(table, name) >= 0 ? g_strdup(name) : NULL;
}

bool sqlite_fail_stopped(const Sqlite *sqlite, Fault **fault)
{
    switch (sqlite->running.stop) {
    case STOP_INTERRUPTED:
        return fault_set(fault, FAULT_UNAVAILABLE, "the statement was interrupted");
    case STOP_STATEMENT_TIMEOUT:
        return fault_set(fault, FAULT_TIMEOUT, "the statement ran past statement_timeout (%g s)",
                         (double)sqlite->timeouts.statement_timeout / G_TIME_SPAN_SECOND);
    case STOP_LOCK_TIMEOUT:
        fault_set(fault, FAULT_TIMEOUT, "the database stayed locked past lock_timeout (%g s)",
                  (double)sqlite->timeouts.lock_timeout / G_TIME_SPAN_SECOND);
        return fault_hint(fault, "a SQLite file has one writer at a time: look for a long "
                                 "transaction, here or in another program");
    default:
        return fault_set(fault, FAULT_TIMEOUT, "the database did not answer in time");
    }
}

bool sqlite_fail(Sqlite *sqlite, const Table *table, Fault **fault)
{
    int code = sqlite3_extended_errcode(sqlite->db);
    int family = code & 0xFF;
    const char *message = sqlite3_errmsg(sqlite->db);

    if (sqlite->running.stop && (family == SQLITE_INTERRUPT || family == SQLITE_BUSY))
        return sqlite_fail_stopped(sqlite, fault);
    if (sqlite->running.refusal)
        return fault_set(fault, FAULT_SQL_ERROR, "%s", sqlite->running.refusal);

    Fault *raised = fault_new(classify(sqlite, code, message), "%s", message);
    raised->duplicate_key = code == SQLITE_CONSTRAINT_PRIMARYKEY ||
                            code == SQLITE_CONSTRAINT_UNIQUE || code == SQLITE_CONSTRAINT_ROWID;
    if (table && family == SQLITE_CONSTRAINT)
        raised->column = blamed_column(table, message);
    if ((family == SQLITE_IOERR || family == SQLITE_CANTOPEN) && sqlite3_system_errno(sqlite->db))
        fault_hint(&raised, "the system said: %s", g_strerror(sqlite3_system_errno(sqlite->db)));
    /* SQLite finds a file read-only as it opens it, so only a new connection sees a repair.
     */
    sqlite->base.broken |= raised->code == FAULT_UNAVAILABLE && family != SQLITE_FULL;
    return fault_pass(fault, raised);
}

bool sqlite_check_file(Connection *connection, Fault **fault)
{
    Sqlite *sqlite = sqlite_of(connection);
    int moved = 0;

    sqlite3_file_control(sqlite->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    sqlite->base.broken |= moved;
    return !moved || fault_set(fault, FAULT_UNAVAILABLE, "%s was deleted or replaced while in use",
                               sqlite3_db_filename(sqlite->db, "main"));
}
