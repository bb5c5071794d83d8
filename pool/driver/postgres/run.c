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

typedef struct {
    RowSink sink;
    Postgres *pg;
    const char *shape;
    Rows *rows;
} CheckedRows;

static bool add_checked_row(RowSink *sink, const Cell *cells, guint count, Fault **fault)
{
    const CheckedRows *checked = (CheckedRows *)sink;

    if (count != strlen(checked->shape))
        return pg_fail_shape(checked->pg, fault);
    for (guint i = 0; i < count; i++) {
        if (!cells[i].data && checked->shape[i] != '?')
            return pg_fail_shape(checked->pg, fault);
    }
    rows_add(checked->rows, cells, count);
    return true;
}

Rows *pg_query(Postgres *pg, const char *sql, const char *shape, const char *const *parameters,
               Fault **fault)
{
    Statement statement = { .sql = sql, .parameter_count = g_strv_length((char **)parameters) };
    g_autofree Cell *cells = g_new(Cell, statement.parameter_count);
    g_autoptr(Rows) rows = rows_new();
    CheckedRows checked = { { .row = add_checked_row }, pg, shape, rows };

    for (guint i = 0; parameters[i]; i++)
        cells[i] = cell_of(TYPE_TEXT, parameters[i]);
    if (!pg_run(&pg->base, &(Call){ &statement, cells, &checked.sink }, fault))
        return NULL;
    return g_steal_pointer(&rows);
}
