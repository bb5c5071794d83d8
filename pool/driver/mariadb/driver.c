/* MariaDB and MySQL through libmariadb: the driver's table, and transactions. */
#include "pool/driver/advisory_lock.h"
#include "pool/driver/mariadb/bulk.h"
#include "pool/driver/mariadb/catalog.h"
#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/execute.h"
#include "pool/driver/mariadb/login.h"
#include "pool/driver/mariadb/stamp.h"
#include "src/core/option.h"

enum {
    LONGEST_WAIT_SECONDS = 49 * 24 * 3600 /* MySQL counts its milliseconds in 32 bits */
};

/* Lock waits are set in whole seconds. Up to this long, not waiting is the nearer meaning. */
static const GTimeSpan NEGLIGIBLE_WAIT = 100 * G_TIME_SPAN_MILLISECOND;

static bool ping(Connection *connection, Fault **fault)
{
    Session *self = (Session *)connection;

    if (!session_enter(self, fault))
        return false;
    if (mysql_ping(self->mysql) == 0)
        return true;
    self->left_running = false;
    return session_fail(self, fault);
}

static gint64 whole_units(GTimeSpan span, GTimeSpan unit)
{
    return (MIN(span, LONGEST_WAIT_SECONDS * G_TIME_SPAN_SECOND) + unit - 1) / unit;
}

static int lock_wait_seconds(const Session *self, GTimeSpan timeout)
{
    if (timeout == NO_LIMIT)
        return LONGEST_WAIT_SECONDS;
    if (timeout > NEGLIGIBLE_WAIT)
        return (int)whole_units(timeout, G_TIME_SPAN_SECOND);
    return self->is_mariadb ? 0 : 1; /* the least that it takes */
}

static bool set_timeouts(Connection *connection, const Timeouts *timeouts,
                         Fault **fault G_GNUC_UNUSED)
{
    Session *self = (Session *)connection;

    if (self->timeouts_known && self->timeouts.statement_timeout == timeouts->statement_timeout &&
        self->timeouts.lock_timeout == timeouts->lock_timeout)
        return true;
    self->timeouts = *timeouts;
    self->timeouts_known = true;

    gint64 milliseconds = whole_units(MAX(timeouts->statement_timeout, 0), G_TIME_SPAN_MILLISECOND);
    int seconds = lock_wait_seconds(self, timeouts->lock_timeout);
    self->waits_for_locks = seconds > 0;
    session_hold(self,
                 "SET innodb_lock_wait_timeout = %d, lock_wait_timeout = %d, %s = %" G_GINT64_FORMAT
                 "%s",
                 seconds, seconds, self->is_mariadb ? "max_statement_time" : "max_execution_time",
                 milliseconds, self->is_mariadb ? " / 1000" : "");
    return true;
}

static bool begin(Connection *connection, TransactionMode mode, Fault **fault)
{
    Session *self = (Session *)connection;

    /* So that a statement sent ahead never commits, though an earlier one ended the transaction. */
    session_hold_autocommit(self, false);
    self->in_transaction = true;
    if (mode == TRANSACTION_WRITE) {
        session_hold(self, "START TRANSACTION");
        return true;
    }
    /* DDL first commits a read-only transaction, and then only a read-only session stops it. */
    self->in_snapshot = true;
    session_hold(self, "SET SESSION TRANSACTION READ ONLY;"
                       "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;"
                       "START TRANSACTION WITH CONSISTENT SNAPSHOT");
    return session_execute(self, NULL, fault);
}

static void hold_end(Session *self, const char *command)
{
    session_hold(self, "%s%s", command,
                 self->in_snapshot ? ";SET SESSION TRANSACTION READ WRITE" : "");
    self->in_transaction = self->in_snapshot = false;
}

/* Sends a rollback that is held. Its one warning is of a table such as MyISAM's. */
static bool send_rollback(Session *self, Fault **fault)
{
    if (!session_execute(self, NULL, fault))
        return false;
    self->base.undo_fell_short |= mysql_warning_count(self->mysql) > 0;
    return true;
}

static void rollback(Connection *connection)
{
    Session *self = (Session *)connection;

    if (self->in_transaction || self->in_snapshot) {
        hold_end(self, "ROLLBACK");
        send_rollback(self, NULL);
    }
    advisory_lock_release(connection);
}

static bool commit(Connection *connection, Fault **fault)
{
    Session *self = (Session *)connection;
    g_autoptr(Fault) cause = NULL;

    hold_end(self, "COMMIT");
    if (!session_send(self, fault)) {
        connection->broken = true;
        return false;
    }
    if (session_receive(self, NULL, &cause)) {
        advisory_lock_release(connection);
        return true;
    }

    if (session_lost_answer(self)) {
        connection->broken = true;
        return fault_set(fault, FAULT_COMMIT_UNKNOWN, "the commit was sent, and then: %s",
                         cause->message);
    }
    connection->broken |= !session_execute(self, "ROLLBACK", NULL);
    advisory_lock_release(connection);
    return fault_pass(fault, g_steal_pointer(&cause));
}

static bool savepoint(Connection *connection, SavepointStep step, guint depth, Fault **fault)
{
    Session *self = (Session *)connection;

    /* A name that is used again replaces its savepoint, so releasing one would gain nothing. */
    if (step != SAVEPOINT_RELEASE)
        session_hold(self, "%sSAVEPOINT penstock_%u", step == SAVEPOINT_UNDO ? "ROLLBACK TO " : "",
                     depth);
    return step != SAVEPOINT_UNDO || send_rollback(self, fault);
}

static bool in_transaction(Connection *connection)
{
    return ((Session *)connection)->in_transaction && !connection->broken;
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
    .fuse = mariadb_fuse,
    .can_bulk = mariadb_can_bulk,
    .bulk_can_keep_order = mariadb_bulk_can_keep_order,
    .bulk = mariadb_bulk,
};
