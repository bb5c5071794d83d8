#include "pool/driver/odbc/transaction.h"

#include "pool/driver/advisory_lock.h"
#include "pool/driver/isolation_level.h"
#include "pool/driver/odbc/errors.h"
#include "pool/driver/odbc/execute.h"
#include "src/core/option.h"

static bool set_manual_commit(Odbc *odbc, bool manual, Fault **fault)
{
    SQLPOINTER mode = api_integer(manual ? SQL_AUTOCOMMIT_OFF : SQL_AUTOCOMMIT_ON);

    odbc_watch_call(odbc);
    SQLRETURN set = SQLSetConnectAttr(odbc->handle, SQL_ATTR_AUTOCOMMIT, mode, 0);
    odbc_stop_watch(odbc);
    if (SQL_SUCCEEDED(set))
        return true;
    odbc->base.broken = true;
    return odbc_fail(odbc, SQL_HANDLE_DBC, odbc->handle, false, fault);
}

static bool end_transaction(Odbc *odbc, bool commit, Fault **fault)
{
    const Profile *profile = &odbc->profile;

    if (profile->begin)
        return odbc_run_own(odbc, commit ? profile->commit : profile->rollback, fault);

    odbc_watch_call(odbc);
    SQLRETURN ended = SQLEndTran(SQL_HANDLE_DBC, odbc->handle, commit ? SQL_COMMIT : SQL_ROLLBACK);
    odbc->last_watch = odbc_stop_watch(odbc);
    if (!SQL_SUCCEEDED(ended))
        return odbc_fail(odbc, SQL_HANDLE_DBC, odbc->handle, true, fault);
    set_manual_commit(odbc, false, NULL);
    return true;
}

/* Right after a rollback, whose warning is the only sign of a table such as MyISAM's. */
static RollbackResult read_rollback_warnings(Odbc *odbc)
{
    enum {
        CODE = 1
    };
    static const char incomplete_rollback[] = "1196";

    if (!odbc->base.dialect->has_storage_engines || odbc->base.broken)
        return ROLLBACK_COMPLETE;
    g_autoptr(Rows) warnings = odbc_query(odbc, "SHOW WARNINGS", NULL, 0, NULL);
    for (guint i = 0; warnings && i < warnings->len; i++) {
        char **warning = warnings->pdata[i];
        if (g_strcmp0(warning[CODE], incomplete_rollback) == 0)
            return ROLLBACK_PARTIAL;
    }
    return ROLLBACK_COMPLETE;
}

bool odbc_refuse_after_failure(Fault **fault)
{
    return fault_set(fault, FAULT_SQL_ERROR, "an earlier error has ended the transaction");
}

bool odbc_set_timeouts(Connection *connection, const Timeouts *timeouts, Fault **fault)
{
    Odbc *odbc = odbc_of(connection);
    const LockTimeout *lock = &odbc->profile.lock_timeout;

    odbc->timeouts = *timeouts;
    /* A shared session takes settings only for the length of a transaction. */
    if (!lock->set || (connection->dialect->shares_session && odbc->state == STATE_IDLE))
        return true;

    int64_t units = timeouts->lock_timeout == NO_LIMIT
                        ? lock->max
                        : (timeouts->lock_timeout + lock->unit - 1) / lock->unit;
    units = CLAMP(units, lock->min, lock->max);
    if (units == odbc->lock_timeout_sent)
        return true;

    g_autofree char *sql = profile_fill(lock->set, "%" G_GINT64_FORMAT, units);
    bool set = odbc_run_own(odbc, sql, fault);
    /* A rollback may undo it. */
    odbc->lock_timeout_sent = set && odbc->state == STATE_IDLE ? units : -1;
    return set;
}

/* 0 if the ODBC driver does not tell. */
static SQLUINTEGER get_isolation(Odbc *odbc)
{
    SQLULEN level = 0; /* some drivers write all of this, and some 32 bits */

    odbc_watch_call(odbc);
    SQLRETURN got = SQLGetConnectAttr(odbc->handle, SQL_ATTR_TXN_ISOLATION, &level, 0, NULL);
    odbc_stop_watch(odbc);
    return SQL_SUCCEEDED(got) ? (SQLUINTEGER)level : 0;
}

/* A driver may put another level in its place, and only warn. */
static bool set_isolation(Odbc *odbc, SQLUINTEGER level)
{
    odbc_watch_call(odbc);
    SQLRETURN set = SQLSetConnectAttr(odbc->handle, SQL_ATTR_TXN_ISOLATION, api_integer(level), 0);
    odbc_stop_watch(odbc);
    return SQL_SUCCEEDED(set) && get_isolation(odbc) == level;
}

/* For manual-commit mode. Oracle, for one, has only the stricter of the two levels. */
static bool raise_isolation(Odbc *odbc, Fault **fault)
{
    IsolationLevel wanted = odbc->base.isolation;

    odbc->usual_isolation = get_isolation(odbc);
    odbc->is_isolated = odbc->usual_isolation != 0;
    if (odbc->is_isolated && wanted == ISOLATION_REPEATABLE_READ &&
        set_isolation(odbc, SQL_TXN_REPEATABLE_READ))
        return true;
    if (odbc->is_isolated && set_isolation(odbc, SQL_TXN_SERIALIZABLE))
        return true;
    return fault_set(fault, odbc->base.broken ? FAULT_UNAVAILABLE : FAULT_BAD_REQUEST,
                     "the ODBC driver of %s does not give the isolation level %s",
                     odbc->profile.dialect.name, isolation_level_sql(wanted));
}

static bool restore_isolation(Odbc *odbc)
{
    return odbc->profile.begin ? odbc_run_own(odbc, odbc->profile.end_isolated, NULL)
                               : set_isolation(odbc, odbc->usual_isolation);
}

static bool start_transaction(Odbc *odbc, Fault **fault)
{
    const Profile *profile = &odbc->profile;
    IsolationLevel level = odbc->base.isolation;
    bool is_raised = level != ISOLATION_READ_COMMITTED;

    if (!profile->begin && is_raised && !raise_isolation(odbc, fault))
        return false;
    odbc->state = STATE_OPEN;
    if (!profile->begin && !set_manual_commit(odbc, true, fault))
        return false;
    if (odbc->in_snapshot && level == ISOLATION_SERIALIZABLE &&
        profile->begin_serializable_snapshot)
        return odbc_run_own(odbc, profile->begin_serializable_snapshot, fault);
    if (odbc->in_snapshot)
        return odbc_run_own(odbc, profile->begin_snapshot, fault);
    if (!is_raised || !profile->begin)
        return odbc_run_own(odbc, profile->begin, fault);

    g_autofree char *script =
        profile_fill(profile->begin_isolated, "%s", isolation_level_sql(level));
    odbc->is_isolated = true;
    return odbc_run_own(odbc, script, fault);
}

bool odbc_begin(Connection *connection, TransactionMode mode, Fault **fault)
{
    Odbc *odbc = odbc_of(connection);
    const Profile *profile = &odbc->profile;

    odbc->in_snapshot = mode == TRANSACTION_SNAPSHOT;
    if (!profile->dialect.has_transactions)
        return true;
    if (odbc->lock_timeout_sent < 0 && !odbc_set_timeouts(connection, &odbc->timeouts, fault))
        return false;

    if (start_transaction(odbc, fault) &&
        (!profile->dialect.shares_session || odbc_set_timeouts(connection, &odbc->timeouts, fault)))
        return true;
    odbc_rollback(connection);
    return false;
}

RollbackResult odbc_rollback(Connection *connection)
{
    Odbc *odbc = odbc_of(connection);
    RollbackResult result = ROLLBACK_COMPLETE;

    if (!connection->broken && odbc->state != STATE_IDLE) {
        connection->broken |= !end_transaction(odbc, false, NULL);
        result = read_rollback_warnings(odbc);
        /* The warning would linger, and be taken for that of a later rollback. */
        connection->broken |= result == ROLLBACK_PARTIAL;
    }
    odbc->state = STATE_IDLE;
    if (!connection->broken && odbc->in_snapshot &&
        !odbc_run_own(odbc, odbc->profile.end_snapshot, NULL))
        connection->broken = true;
    if (!connection->broken && odbc->is_isolated && !restore_isolation(odbc))
        connection->broken = true;
    odbc->in_snapshot = odbc->is_isolated = false;
    advisory_lock_release(connection);
    return result;
}

bool odbc_commit(Connection *connection, Fault **fault)
{
    Odbc *odbc = odbc_of(connection);
    g_autoptr(Fault) failure = NULL;

    if (odbc->state == STATE_FAILED) {
        odbc_refuse_after_failure(&failure);
    } else if (odbc->state == STATE_OPEN && !odbc->in_snapshot) {
        if (end_transaction(odbc, true, &failure)) {
            odbc->state = STATE_IDLE;
            odbc->arrays_paused = false;
        } else if (connection->broken || connection->interrupted ||
                   (failure->code == FAULT_TIMEOUT && odbc->last_watch != WATCH_QUIET)) {
            failure->code = FAULT_COMMIT_UNKNOWN;
        }
    }
    if (odbc_rollback(connection) == ROLLBACK_PARTIAL && failure)
        failure->partial_rollback = true;
    return !failure || fault_pass(fault, g_steal_pointer(&failure));
}

bool odbc_savepoint(Connection *connection, Savepoint *savepoint, Fault **fault)
{
    Odbc *odbc = odbc_of(connection);
    SavepointStep step = savepoint->step;

    if (odbc->state == STATE_IDLE || (odbc->state == STATE_FAILED && step != SAVEPOINT_UNDO))
        return odbc_refuse_after_failure(fault);

    g_autofree char *script = profile_fill(odbc->profile.savepoints[step], "%u", savepoint->depth);
    if (!odbc_run_own(odbc, script, fault))
        return false;
    if (step == SAVEPOINT_UNDO)
        savepoint->result = read_rollback_warnings(odbc);
    /* The savepoint was still there, and so is its transaction. */
    odbc->state = STATE_OPEN;
    return true;
}

bool odbc_in_transaction(Connection *connection)
{
    Odbc *odbc = odbc_of(connection);

    return odbc->state == STATE_OPEN ||
           (odbc->state == STATE_FAILED && connection->dialect->has_savepoints);
}
