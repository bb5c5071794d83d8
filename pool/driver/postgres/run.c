#include "pool/driver/postgres/run.h"

#include "pool/driver/postgres/errors.h"
#include "pool/driver/postgres/exchange.h"
#include "pool/driver/postgres/held.h"
#include "pool/driver/postgres/transaction.h"

bool pg_pipeline(Connection *connection, Call *calls, size_t count, size_t *done, Fault **fault)
{
    *done = 0;
    return pg_finish_deferred(postgres_of(connection), fault) &&
           pg_exchange_calls(postgres_of(connection), calls, count, done, fault);
}

bool pg_run(Connection *connection, Call *call, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    size_t done;

    if (pg->pooled && !pg_in_transaction(connection))
        return pg_run_in_own_transaction(pg, call, fault);
    /* Statements in one pipeline share a transaction, which VACUUM and its like refuse. */
    if (!pg->begin_held && PQtransactionStatus(pg->conn) == PQTRANS_IDLE &&
        !pg_send_held(pg, fault))
        return false;
    return pg_pipeline(connection, call, 1, &done, fault);
}

Rows *pg_query(Postgres *pg, const char *sql, const char *shape, const char *const *parameters,
               Fault **fault)
{
    Statement statement = { .sql = sql, .parameter_count = g_strv_length((char **)parameters) };
    g_autofree Cell *cells = g_new(Cell, statement.parameter_count);

    for (guint i = 0; parameters[i]; i++)
        cells[i] = cell_of(TYPE_TEXT, parameters[i]);
    g_autoptr(Rows) rows = catalog_query(&pg->base, &statement, cells, fault);
    return rows && pg_check_shape(pg, rows, shape, fault) ? g_steal_pointer(&rows) : NULL;
}
