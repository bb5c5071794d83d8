#include "pool/driver/postgres/transaction.h"

#include "pool/driver/postgres/copy.h"
#include "pool/driver/postgres/errors.h"
#include "pool/driver/postgres/exchange.h"
#include "pool/driver/postgres/held.h"
#include "pool/driver/postgres/reset.h"
#include "pool/driver/postgres/wire.h"

/* A transaction that begins this soon after the last commit continues Postgres.streak. */
static const GTimeSpan STEADY_PAUSE = 2 * G_TIME_SPAN_MILLISECOND;

static bool fail_deferred(Fault *cause, Fault **fault)
{
    if (fault_blame(cause) != BLAME_CIRCUMSTANCE) {
        cause->deferred = true;
        cause->code = FAULT_DEADLOCK;
    }
    return fault_pass(fault, cause);
}

bool pg_finish_deferred(Postgres *pg, Fault **fault)
{
    Fault *cause = NULL;

    if (pg->open_copy)
        pg_end_copy(pg, &cause);
    else if (pg->open_exchange)
        pg_end_exchange(pg, NULL, NULL, &cause);
    return !cause || fail_deferred(cause, fault);
}

static RollbackResult finish_before_rollback(Postgres *pg)
{
    g_autoptr(Fault) failure = NULL;

    pg_finish_deferred(pg, &failure);
    return failure && failure->deferred ? ROLLBACK_FOUND_BAD_ROWS : ROLLBACK_COMPLETE;
}

bool pg_send_held(Postgres *pg, Fault **fault)
{
    if (!pg_finish_deferred(pg, fault))
        return false;

    g_autoptr(GString) script = pg_start_script(pg);
    return script->len == 0 || pg_script(pg, script->str, NULL, fault);
}

bool pg_send_with_begin(Postgres *pg, const char *sql, Fault **fault)
{
    g_autofree char *begin = g_ptr_array_steal_index(pg->held, 0);
    g_autofree char *script = g_strconcat(begin, ";", sql, NULL);
    guint scope_results_due = pg->scope_results_due;

    /* The scope stays held, so these results are not among its own. */
    pg->begin_held = false;
    pg->scope_results_due = 0;
    if (!pg_script(pg, script, NULL, fault))
        return false;
    pg->scope_results_due = scope_results_due > 0 ? scope_results_due - 1 : 0;
    return true;
}

bool pg_begin(Connection *connection, TransactionMode mode, Fault **fault)
{
    Postgres *pg = postgres_of(connection);

    if (connection->broken)
        return pg_fail_connection(pg, fault);
    pg->streak = g_get_monotonic_time() - pg->last_commit < STEADY_PAUSE ? pg->streak + 1 : 0;
    pg_hold_begin(pg, mode);
    return true;
}

/* Drops what is held, none of which matters any more. True if the server has a transaction. */
static bool prepare_to_end(Postgres *pg)
{
    g_ptr_array_set_size(pg->held, 0);
    if (pg->begin_held)
        pg->scope_results_due = 0;
    pg->begin_held = pg->read_only = pg->committed = false;
    return PQtransactionStatus(pg->conn) != PQTRANS_IDLE;
}

/* Only an error on a connection that still works proves that the commit did not happen. */
static bool fail_commit(Postgres *pg, Fault *cause, Fault **fault)
{
    if (!cause)
        return fault_set(fault, FAULT_SQL_ERROR,
                         "PostgreSQL rolled the transaction back, since a statement had failed");
    if (pg->base.broken) {
        cause->code = FAULT_COMMIT_UNKNOWN;
        fault_prefix(&cause, "the commit was sent and not answered: ");
    }
    return fault_pass(fault, cause);
}

/* False if the COMMIT is known not to have run, since the server refused what came before it. */
static bool send_commit(Postgres *pg, const Call *guard, Fault **cause)
{
    if (!pg->open_exchange && !guard) {
        pg_commit_and_reset(pg, cause);
        return true;
    }
    if (pg_end_exchange(pg, guard, "COMMIT", cause) || !*cause)
        return true;
    /* A fatal error may be a pooler's, which does not know how far the server got. */
    return pg->base.broken && !g_str_equal((*cause)->sqlstate, SQLSTATE_READ_ONLY);
}

static bool commit(Postgres *pg, const Call *guard, Fault **fault)
{
    Connection *connection = &pg->base;
    Fault *cause = NULL;

    connection->broken |= connection->interrupted;
    if ((pg->open_copy && !pg_finish_deferred(pg, fault)) || !pg_check_connection(pg, fault)) {
        pg_rollback(connection);
        return false;
    }
    if (!prepare_to_end(pg))
        return true;
    if (!send_commit(pg, guard, &cause)) {
        pg_rollback(connection);
        return fail_deferred(cause, fault);
    }

    pg_end_timeout_changes(pg, !pg->committed);
    if (!pg->committed)
        return fail_commit(pg, cause, fault);
    fault_free(cause);
    return true;
}

bool pg_commit_after(Postgres *pg, const Call *guard, Fault **fault)
{
    /* A transaction that the server has not heard of would be dropped, guard and all. */
    if (guard && pg->begin_held && !pg_send_held(pg, fault)) {
        pg_rollback(&pg->base);
        return false;
    }
    if (!commit(pg, guard, fault))
        return false;
    pg->last_commit = g_get_monotonic_time();
    return true;
}

bool pg_commit(Connection *connection, Fault **fault)
{
    return pg_commit_after(postgres_of(connection), NULL, fault);
}

RollbackResult pg_rollback(Connection *connection)
{
    Postgres *pg = postgres_of(connection);
    RollbackResult result = finish_before_rollback(pg);

    if (prepare_to_end(pg) && !pg_script(pg, "ROLLBACK", NULL, NULL))
        connection->broken = true;
    pg_end_timeout_changes(pg, true);
    return result;
}

/* As VACUUM does, or a procedure that commits. */
static bool refuses_transaction(const Fault *fault)
{
    return g_str_equal(fault->sqlstate, "25001") || g_str_equal(fault->sqlstate, "2D000");
}

static bool run_without_settings(Postgres *pg, Call *call, Fault **fault)
{
    size_t done;

    if (!pg->has_users_settings && !pg->base.scope)
        return pg_exchange_calls(pg, call, 1, &done, fault);
    fault_set(fault, FAULT_SQL_ERROR,
              "the statement cannot run inside a transaction, and behind a pooler only a "
              "transaction can have the settings of the tenant, the URL and init_sql");
    return fault_hint(fault, "run it in a pool that has none, or that connects to the server");
}

bool pg_run_in_own_transaction(Postgres *pg, Call *call, Fault **fault)
{
    Fault *cause = NULL;
    size_t done;

    pg_hold_begin(pg, TRANSACTION_WRITE);
    if (!pg_exchange_calls(pg, call, 1, &done, &cause)) {
        pg_rollback(&pg->base);
        if (!refuses_transaction(cause))
            return fault_pass(fault, cause);
        fault_free(cause);
        return run_without_settings(pg, call, fault);
    }
    /* After users' own BEGIN, the transaction is theirs to end. */
    if (pg->just_begun || commit(pg, NULL, &cause))
        return true;
    /* As for any lone statement, it is the caller who knows whether a lost reply leaves doubt. */
    if (cause->code == FAULT_COMMIT_UNKNOWN)
        cause->code = FAULT_UNAVAILABLE;
    return fault_pass(fault, cause);
}

bool pg_savepoint(Connection *connection, Savepoint *savepoint, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    GPtrArray *held = pg->held;
    SavepointStep step = savepoint->step;
    g_autofree char *sql = g_strdup_printf("SAVEPOINT penstock_%u", savepoint->depth);
    guint position;

    if (step == SAVEPOINT_UNDO)
        savepoint->result = finish_before_rollback(pg);
    else if (!pg_finish_deferred(pg, fault))
        return false;
    if (step == SAVEPOINT_SET) {
        g_ptr_array_add(held, g_steal_pointer(&sql));
        return true;
    }
    if (g_ptr_array_find_with_equal_func(held, sql, g_str_equal, &position)) {
        g_ptr_array_set_size(held, (int)position); /* it was never sent */
        return true;
    }
    if (step == SAVEPOINT_UNDO) {
        g_ptr_array_set_size(held, 0); /* all about savepoints within this one */
        g_ptr_array_add(held, g_strconcat("ROLLBACK TO ", sql, NULL));
        pg_end_timeout_changes(pg, true);
    }
    g_ptr_array_add(held, g_strconcat("RELEASE ", sql, NULL));
    /* An undo goes at once, or its locks would stay for as long as a borrower keeps silent. */
    return step == SAVEPOINT_RELEASE || pg_send_held(pg, fault);
}
