#include "pool/driver/postgres/held.h"

#include "pool/driver/postgres/scope.h"
#include "src/core/option.h"

static const GTimeSpan TIMEOUT_UNKNOWN = G_MININT64;

static const char *begin_command(const Postgres *pg)
{
    if (pg->base.isolation == ISOLATION_SERIALIZABLE)
        return pg->read_only ? "BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY"
                             : "BEGIN ISOLATION LEVEL SERIALIZABLE";
    if (pg->read_only)
        return "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
    if (pg->base.isolation == ISOLATION_REPEATABLE_READ)
        return "BEGIN ISOLATION LEVEL REPEATABLE READ";
    return pg->stricter_default ? "BEGIN ISOLATION LEVEL READ COMMITTED" : "BEGIN";
}

void pg_hold_begin(Postgres *pg, TransactionMode mode)
{
    pg->read_only = mode == TRANSACTION_SNAPSHOT;
    pg->begin_held = true;
    g_ptr_array_add(pg->held, g_strdup(begin_command(pg)));
    if (pg->pooled) {
        for (guint i = 0; i < pg->settings->len; i++)
            g_ptr_array_add(pg->held, g_strdup(pg->settings->pdata[i]));
        pg->statement_timeout.sent = pg->lock_timeout.sent = NO_LIMIT;
    }
    pg_hold_scope(pg);
}

bool pg_in_transaction(Connection *connection)
{
    const Postgres *pg = postgres_of(connection);

    return !connection->broken && (pg->begin_held || PQtransactionStatus(pg->conn) != PQTRANS_IDLE);
}

bool pg_set_timeouts(Connection *connection, const Timeouts *timeouts, G_GNUC_UNUSED Fault **fault)
{
    Postgres *pg = postgres_of(connection);

    pg->statement_timeout.wanted = timeouts->statement_timeout;
    pg->lock_timeout.wanted = timeouts->lock_timeout;
    return true;
}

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

void pg_end_timeout_changes(Postgres *pg, bool undone)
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

GString *pg_start_script(Postgres *pg)
{
    g_autoptr(GPtrArray) held = pg_take_held(pg);
    GString *script = g_string_new(NULL);

    for (guint i = 0; i < held->len; i++)
        g_string_append_c(g_string_append(script, held->pdata[i]), ';');
    return script;
}
