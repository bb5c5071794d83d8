/* Transaction control, held back where it can be so that it costs no round trip of its own. */
#include "pool/driver/postgres/postgres.h"
#include "src/core/option.h"

static const GTimeSpan TIMEOUT_UNKNOWN = G_MININT64;

/* Load is steady after so many transactions, each begun within this long of the last commit. */
static const guint STEADY_STREAK = 8;
static const GTimeSpan STEADY_PAUSE = 2 * G_TIME_SPAN_MILLISECOND;

static void hold_timeout(Postgres *pg, const char *setting, TimeoutSetting *timeout)
{
    const char *set = pg->pooled ? "SET LOCAL" : "SET";

    if (timeout->wanted == timeout->sent || (pg->pooled && !pg_in_transaction(&pg->base)))
        return;
    /* To the server 0 is no limit, so the shortest wait is a millisecond. */
    int milliseconds = (int)CLAMP(timeout->wanted / G_TIME_SPAN_MILLISECOND, 1, INT32_MAX);
    g_ptr_array_add(pg->held, timeout->wanted < 0
                                  ? g_strdup_printf("%s %s TO DEFAULT", set, setting)
                                  : g_strdup_printf("%s %s = %d", set, setting, milliseconds));
    timeout->sent = timeout->wanted;
    timeout->undoable |= pg_in_transaction(&pg->base);
}

static void end_timeout_changes(Postgres *pg, bool undone)
{
    TimeoutSetting *timeouts[] = { &pg->statement_timeout, &pg->lock_timeout };

    for (size_t i = 0; i < G_N_ELEMENTS(timeouts); i++) {
        if (undone && timeouts[i]->undoable)
            timeouts[i]->sent = TIMEOUT_UNKNOWN;
        timeouts[i]->undoable = false;
    }
}

GPtrArray *pg_take_held(Postgres *pg)
{
    hold_timeout(pg, "statement_timeout", &pg->statement_timeout);
    hold_timeout(pg, "lock_timeout", &pg->lock_timeout);
    for (guint i = 0; i < pg->evicted->len; i++) {
        const PgPrepared *prepared = pg->evicted->pdata[i];
        if (prepared->exists)
            g_ptr_array_add(pg->held, g_strconcat("DEALLOCATE ", prepared->name, NULL));
    }
    g_ptr_array_set_size(pg->evicted, 0);

    GPtrArray *held = pg->held;
    pg->held = g_ptr_array_new_with_free_func(g_free);
    pg->begin_held = false;
    return held;
}

static bool fail_deferred(Postgres *pg, Fault *cause, Fault **fault)
{
    if (fault_blame(cause) != BLAME_CIRCUMSTANCE) {
        pg->base.trust_broken = true;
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
    return !cause || fail_deferred(pg, cause, fault);
}

GString *pg_start_script(Postgres *pg)
{
    g_autoptr(GPtrArray) held = pg_take_held(pg);
    GString *script = g_string_new(NULL);

    for (guint i = 0; i < held->len; i++)
        g_string_append_c(g_string_append(script, held->pdata[i]), ';');
    return script;
}

bool pg_send_held(Postgres *pg, Fault **fault)
{
    if (!pg_finish_deferred(pg, fault))
        return false;

    g_autoptr(GString) script = pg_start_script(pg);
    return script->len == 0 || pg_script(pg, script->str, NULL, fault);
}

bool pg_set_timeouts(Connection *connection, const Timeouts *timeouts, G_GNUC_UNUSED Fault **fault)
{
    Postgres *pg = postgres_of(connection);

    pg->statement_timeout.wanted = timeouts->statement_timeout;
    pg->lock_timeout.wanted = timeouts->lock_timeout;
    return true;
}

/*
 * That saves a round trip, but if the line then fails, nobody knows whether the insert took effect.
 * So it is done only under steady load, when the saving counts and the line has just proved sound.
 */
bool pg_should_defer_insert(const Postgres *pg)
{
    return pg->streak >= STEADY_STREAK && pg->statement_timeout.wanted <= 0 && !pg->base.broken;
}

static void hold_begin(Postgres *pg, TransactionMode mode)
{
    pg->read_only = mode == TRANSACTION_SNAPSHOT;
    pg->begin_held = true;
    g_ptr_array_add(pg->held,
                    g_strdup(pg->read_only ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                             : pg->stricter_default ? "BEGIN ISOLATION LEVEL READ COMMITTED"
                                                    : "BEGIN"));
    if (!pg->pooled)
        return;
    for (guint i = 0; i < pg->settings->len; i++)
        g_ptr_array_add(pg->held, g_strdup(pg->settings->pdata[i]));
    pg->statement_timeout.sent = pg->lock_timeout.sent = NO_LIMIT;
}

bool pg_begin(Connection *connection, TransactionMode mode, Fault **fault)
{
    Postgres *pg = postgres_of(connection);

    if (connection->broken)
        return pg_fail_connection(pg, fault);
    pg->streak = g_get_monotonic_time() - pg->last_commit < STEADY_PAUSE ? pg->streak + 1 : 0;
    hold_begin(pg, mode);
    return true;
}

/* Drops what is held, none of which matters any more. True if the server has a transaction. */
static bool prepare_to_end(Postgres *pg)
{
    g_ptr_array_set_size(pg->held, 0);
    pg->begin_held = pg->read_only = pg->committed = false;
    return PQtransactionStatus(pg->conn) != PQTRANS_IDLE;
}

/* Only an error from a server that goes on talking proves that the commit did not happen. */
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
        pg_script(pg, "COMMIT", NULL, cause);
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
        return fail_deferred(pg, cause, fault);
    }

    end_timeout_changes(pg, !pg->committed);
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

void pg_rollback(Connection *connection)
{
    Postgres *pg = postgres_of(connection);

    pg_finish_deferred(pg, NULL);
    if (prepare_to_end(pg) && !pg_script(pg, "ROLLBACK", NULL, NULL))
        connection->broken = true;
    end_timeout_changes(pg, true);
}

/* As VACUUM does, or a procedure that commits. */
static bool refuses_transaction(const Fault *fault)
{
    return g_str_equal(fault->sqlstate, "25001") || g_str_equal(fault->sqlstate, "2D000");
}

static bool run_without_settings(Postgres *pg, Call *call, Fault **fault)
{
    size_t done;

    if (!pg->has_users_settings)
        return pg_pipeline(&pg->base, call, 1, &done, fault);
    fault_set(fault, FAULT_SQL_ERROR,
              "the statement cannot run inside a transaction, and behind a pooler only a "
              "transaction can have the settings of the URL and init_sql");
    return fault_hint(fault, "run it in a pool that has none, or that connects to the server");
}

bool pg_run_in_own_transaction(Postgres *pg, Call *call, Fault **fault)
{
    Fault *cause = NULL;
    size_t done;

    hold_begin(pg, TRANSACTION_WRITE);
    if (!pg_pipeline(&pg->base, call, 1, &done, &cause)) {
        pg_rollback(&pg->base);
        if (!refuses_transaction(cause))
            return fault_pass(fault, cause);
        fault_free(cause);
        return run_without_settings(pg, call, fault);
    }
    /* After users' own BEGIN, the transaction is theirs to end. */
    if (pg->just_begun || commit(pg, NULL, &cause))
        return true;
    /* As for any lone statement, it is the caller who knows whether a lost answer leaves doubt. */
    if (cause->code == FAULT_COMMIT_UNKNOWN)
        cause->code = FAULT_UNAVAILABLE;
    return fault_pass(fault, cause);
}

bool pg_savepoint(Connection *connection, SavepointStep step, guint depth, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    GPtrArray *held = pg->held;
    g_autofree char *savepoint = g_strdup_printf("SAVEPOINT penstock_%u", depth);
    guint position;

    if (!pg_finish_deferred(pg, step == SAVEPOINT_UNDO ? NULL : fault) && step != SAVEPOINT_UNDO)
        return false;
    if (step == SAVEPOINT_SET) {
        g_ptr_array_add(held, g_steal_pointer(&savepoint));
        return true;
    }
    if (g_ptr_array_find_with_equal_func(held, savepoint, g_str_equal, &position)) {
        g_ptr_array_set_size(held, (int)position); /* the server never heard of it */
        return true;
    }
    if (step == SAVEPOINT_UNDO) {
        g_ptr_array_set_size(held, 0); /* all about savepoints within this one */
        g_ptr_array_add(held, g_strconcat("ROLLBACK TO ", savepoint, NULL));
        end_timeout_changes(pg, true);
    }
    g_ptr_array_add(held, g_strconcat("RELEASE ", savepoint, NULL));
    /* An undo goes at once, or its locks would stay for as long as a borrower keeps silent. */
    return step == SAVEPOINT_RELEASE || pg_send_held(pg, fault);
}

bool pg_in_transaction(Connection *connection)
{
    const Postgres *pg = postgres_of(connection);

    return !connection->broken && (pg->begin_held || PQtransactionStatus(pg->conn) != PQTRANS_IDLE);
}
