/* MariaDB and MySQL through libmariadb: the driver's table, and transactions. */
#include "pool/driver/advisory_lock.h"
#include "pool/driver/mariadb/bulk.h"
#include "pool/driver/mariadb/catalog.h"
#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/login.h"
#include "pool/driver/mariadb/run.h"
#include "pool/driver/mariadb/stamp.h"
#include "src/core/option.h"

enum {
    MAX_WAIT_SECONDS = 49 * 24 * 3600 /* MySQL counts its milliseconds in 32 bits */
};

/* Lock waits are set in whole seconds. Up to this long, not waiting is the nearer meaning. */
static const GTimeSpan NEGLIGIBLE_WAIT = 100 * G_TIME_SPAN_MILLISECOND;

static bool ping(Connection *connection, Fault **fault)
{
    Mariadb *maria = (Mariadb *)connection;

    if (!mariadb_enter(maria, fault))
        return false;
    if (mysql_ping(maria->mysql) == 0)
        return true;
    maria->left_running = false;
    return mariadb_fail(maria, fault);
}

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

static bool set_timeouts(Connection *connection, const Timeouts *timeouts,
                         Fault **fault G_GNUC_UNUSED)
{
    Mariadb *maria = (Mariadb *)connection;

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

static bool begin(Connection *connection, TransactionMode mode, Fault **fault)
{
    Mariadb *maria = (Mariadb *)connection;

    /* So that a statement sent ahead never commits, though an earlier one ended the transaction. */
    mariadb_hold_autocommit(maria, false);
    maria->in_transaction = true;
    if (mode == TRANSACTION_WRITE) {
        mariadb_hold(maria, "START TRANSACTION");
        return true;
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

/* Sends a rollback that is held. Its one warning is of a table such as MyISAM's. */
static bool send_rollback(Mariadb *maria, Fault **fault)
{
    if (!mariadb_execute(maria, NULL, fault))
        return false;
    maria->base.undo_fell_short |= mysql_warning_count(maria->mysql) > 0;
    return true;
}

static void rollback(Connection *connection)
{
    Mariadb *maria = (Mariadb *)connection;

    if (maria->in_transaction || maria->in_snapshot) {
        hold_end(maria, "ROLLBACK");
        send_rollback(maria, NULL);
    }
    advisory_lock_release(connection);
}

static bool commit(Connection *connection, Fault **fault)
{
    Mariadb *maria = (Mariadb *)connection;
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

static bool savepoint(Connection *connection, SavepointStep step, guint depth, Fault **fault)
{
    Mariadb *maria = (Mariadb *)connection;

    /* A name that is used again replaces its savepoint, so releasing one would gain nothing. */
    if (step != SAVEPOINT_RELEASE)
        mariadb_hold(maria, "%sSAVEPOINT penstock_%u", step == SAVEPOINT_UNDO ? "ROLLBACK TO " : "",
                     depth);
    return step != SAVEPOINT_UNDO || send_rollback(maria, fault);
}

static bool in_transaction(Connection *connection)
{
    return ((Mariadb *)connection)->in_transaction && !connection->broken;
}

const Driver mariadb_driver = {
    .name = "mariadb",
    .schemes = (const char *const[]){ "mariadb:", "mysql:", "jdbc:mariadb:", "jdbc:mysql:", NULL },
    .default_port = 3306,
    .parse_url = mariadb_parse_url,
    .open = mariadb_open,
    .close = mariadb_close,
    .ping = ping,
    .reset = mariadb_reset,
    .inspect = mariadb_inspect,
    .set_timeouts = set_timeouts,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .savepoint = savepoint,
    .in_transaction = in_transaction,
    .describe = mariadb_describe,
    .list_tables = mariadb_list_tables,
    .stamp = mariadb_stamp,
    .lock_and_stamp = mariadb_lock_and_stamp,
    .check_references = mariadb_check_references,
    .run = mariadb_run,
    .run_script = mariadb_run_script,
    .pipeline = mariadb_pipeline,
    .native_upsert = mariadb_native_upsert,
    .can_bulk = mariadb_can_bulk,
    .bulk_can_keep_order = mariadb_bulk_can_keep_order,
    .bulk = mariadb_bulk,
};
