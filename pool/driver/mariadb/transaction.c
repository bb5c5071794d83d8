#include "pool/driver/mariadb/transaction.h"

#include "pool/driver/advisory_lock.h"
#include "pool/driver/isolation_level.h"
#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/wire.h"
#include "src/core/option.h"

enum {
    MAX_WAIT_SECONDS = 49 * 24 * 3600 /* MySQL counts its milliseconds in 32 bits */
};

/* Lock waits are set in whole seconds. A timeout of up to this long is rounded down to none. */
static const GTimeSpan NEGLIGIBLE_WAIT = 100 * G_TIME_SPAN_MILLISECOND;

static gint64 whole_units(GTimeSpan span, GTimeSpan unit)
{
    return (MIN(span, MAX_WAIT_SECONDS * G_TIME_SPAN_SECOND) + unit - 1) / unit;
}

static int lock_wait_seconds(const Mariadb *maria, GTimeSpan timeout)
{
    if (timeout == NO_LIMIT)
        return MAX_WAIT_SECONDS;
    if (timeout > NEGLIGIBLE_WAIT)
        return (int)whole_units(timeout, G_TIME_SPAN_SECOND);
    return maria->is_mariadb ? 0 : 1; /* the least that it takes */
}

bool mariadb_set_timeouts(Connection *connection, const Timeouts *timeouts,
                          Fault **fault G_GNUC_UNUSED)
{
    Mariadb *maria = mariadb_of(connection);

    if (maria->timeouts_known && maria->timeouts.statement_timeout == timeouts->statement_timeout &&
        maria->timeouts.lock_timeout == timeouts->lock_timeout)
        return true;
    maria->timeouts = *timeouts;
    maria->timeouts_known = true;

    gint64 milliseconds = whole_units(MAX(timeouts->statement_timeout, 0), G_TIME_SPAN_MILLISECOND);
    int seconds = lock_wait_seconds(maria, timeouts->lock_timeout);
    maria->waits_for_locks = seconds > 0;
    mariadb_hold(maria,
                 "SET innodb_lock_wait_timeout = %d, lock_wait_timeout = %d, %s = %" G_GINT64_FORMAT
                 "%s",
                 seconds, seconds, maria->is_mariadb ? "max_statement_time" : "max_execution_time",
                 milliseconds, maria->is_mariadb ? " / 1000" : "");
    return true;
}

bool mariadb_begin(Connection *connection, TransactionMode mode, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);

    /* So that a statement sent ahead never commits, though an earlier one ended the transaction. */
    mariadb_hold_autocommit(maria, false);
    maria->in_transaction = true;
    if (mode == TRANSACTION_WRITE && connection->isolation == ISOLATION_READ_COMMITTED) {
        mariadb_hold(maria, "START TRANSACTION");
        return true;
    }
    /* On MySQL, reading the catalog without autocommit has opened one, which bars the SET. */
    mariadb_hold(maria, "ROLLBACK");
    if (mode == TRANSACTION_WRITE) {
        mariadb_hold(maria, "SET TRANSACTION ISOLATION LEVEL %s;START TRANSACTION",
                     isolation_level_sql(connection->isolation));
        return mariadb_execute(maria, NULL, fault);
    }
    /* DDL first commits a read-only transaction, and then only a read-only session stops it. */
    maria->in_snapshot = true;
    mariadb_hold(maria, "SET SESSION TRANSACTION READ ONLY;"
                        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;"
                        "START TRANSACTION WITH CONSISTENT SNAPSHOT");
    return mariadb_execute(maria, NULL, fault);
}

static void hold_end(Mariadb *maria, const char *command)
{
    mariadb_hold(maria, "%s%s", command,
                 maria->in_snapshot ? ";SET SESSION TRANSACTION READ WRITE" : "");
    maria->in_transaction = maria->in_snapshot = false;
}

/* Sends a rollback that is held. It warns only if a table, such as MyISAM's, kept its rows. */
static bool send_rollback(Mariadb *maria, RollbackResult *result, Fault **fault)
{
    if (!mariadb_execute(maria, NULL, fault))
        return false;
    *result = mysql_warning_count(maria->mysql) > 0 ? ROLLBACK_PARTIAL : ROLLBACK_COMPLETE;
    return true;
}

RollbackResult mariadb_rollback(Connection *connection)
{
    Mariadb *maria = mariadb_of(connection);
    RollbackResult result = ROLLBACK_COMPLETE;

    if (maria->in_transaction || maria->in_snapshot) {
        hold_end(maria, "ROLLBACK");
        send_rollback(maria, &result, NULL);
    }
    advisory_lock_release(connection);
    return result;
}

bool mariadb_commit(Connection *connection, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);
    g_autoptr(Fault) cause = NULL;

    hold_end(maria, "COMMIT");
    if (!mariadb_send(maria, fault)) {
        connection->broken = true;
        return false;
    }
    if (mariadb_receive(maria, NULL, &cause)) {
        advisory_lock_release(connection);
        return true;
    }

    if (mariadb_reply_was_lost(maria)) {
        connection->broken = true;
        return fault_set(fault, FAULT_COMMIT_UNKNOWN, "the commit was sent, and then: %s",
                         cause->message);
    }
    connection->broken |= !mariadb_execute(maria, "ROLLBACK", NULL);
    advisory_lock_release(connection);
    return fault_pass(fault, g_steal_pointer(&cause));
}

bool mariadb_savepoint(Connection *connection, Savepoint *savepoint, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);
    SavepointStep step = savepoint->step;

    /* A name that is used again replaces its savepoint, so releasing one would gain nothing. */
    if (step != SAVEPOINT_RELEASE)
        mariadb_hold(maria, "%sSAVEPOINT penstock_%u", step == SAVEPOINT_UNDO ? "ROLLBACK TO " : "",
                     savepoint->depth);
    return step != SAVEPOINT_UNDO || send_rollback(maria, &savepoint->result, fault);
}

bool mariadb_in_transaction(Connection *connection)
{
    return mariadb_of(connection)->in_transaction && !connection->broken;
}
