#include "pool/driver/postgres/run.h"

#include "pool/driver/postgres/errors.h"
#include "pool/driver/postgres/exchange.h"
#include "pool/driver/postgres/held.h"
#include "pool/driver/postgres/scope.h"
#include "pool/driver/postgres/transaction.h"
#include "pool/driver/sql_lexer.h"

bool pg_pipeline(Connection *connection, Call *calls, size_t count, size_t *done, Fault **fault)
{
    Postgres *pg = postgres_of(connection);

    *done = 0;
    return pg_check_keeps_scope(pg, calls, count, fault) && pg_finish_deferred(pg, fault) &&
           pg_exchange_calls(pg, calls, count, done, fault);
}

static bool run_in_transaction(Postgres *pg, Call *call, Fault **fault)
{
    const Statement *statement = call->statement;
    size_t done;
    bool ran = pg_pipeline(&pg->base, call, 1, &done, fault);

    /* Users' ROLLBACK TO undoes settings too. */
    if (!statement->table && token_is(token_first(SYNTAX_POSTGRES, statement->sql), "rollback"))
        pg_end_timeout_changes(pg, true);
    return ran;
}

bool pg_run(Connection *connection, Call *call, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    size_t done;

    if (pg_in_transaction(connection))
        return run_in_transaction(pg, call, fault);
    if (!pg_check_keeps_scope(pg, call, 1, fault))
        return false;
    if (pg->pooled)
        return pg_run_in_own_transaction(pg, call, fault);
    /* Statements in one pipeline share a transaction, which VACUUM and its like refuse. */
    if (!pg_send_held(pg, fault))
        return false;
    pg_hold_scope_alone(pg);
    return pg_exchange_calls(pg, call, 1, &done, fault);
}

Rows *pg_query(Postgres *pg, const char *sql, const char *shape, const char *const *parameters,
               Fault **fault)
{
    Statement statement = { .sql = sql,
                            .parameter_count = g_strv_length((char **)parameters),
                            .reads_catalog = true };
    g_autofree Cell *cells = g_new(Cell, statement.parameter_count);

    for (guint i = 0; parameters[i]; i++)
        cells[i] = cell_of(TYPE_TEXT, parameters[i]);
    g_autoptr(Rows) rows = catalog_query(&pg->base, &statement, cells, fault);
    return rows && pg_check_shape(pg, rows, shape, fault) ? g_steal_pointer(&rows) : NULL;
}

Rows *pg_query_any_path(Postgres *pg, const char *sql, const char *shape,
                        const char *const *parameters, Fault **fault)
{
    const TenantScope *scope = pg->base.scope;

    if (!pg_in_transaction(&pg->base) && !pg->base.dirty)
        pg->base.scope = NULL;
    Rows *rows = pg_query(pg, sql, shape, parameters, fault);
    pg->base.scope = scope;
    return rows;
}
