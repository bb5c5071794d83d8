/* Many rows to a statement, which spares SQLite opening the table and its indexes for each. */
#include "pool/driver/multirow.h"
#include "pool/driver/sqlite/sqlite.h"

enum {
    CELLS_PER_STATEMENT = 256
};

/* OR ABORT and OR FAIL override a table's own ON CONFLICT clauses, which are for the plain path. */
Statement *sqlite_native_upsert(Connection *connection, const Change *change)
{
    if (!change_can_merge(change))
        return NULL;

    g_autofree char *sql = sql_insert_rows(connection->dialect, change, "INSERT OR ABORT", 1);
    return statement_for_change(change, sql);
}

/* Updates and deletes gain nothing over the plain path, which has no round trips to save. */
bool sqlite_can_bulk(G_GNUC_UNUSED Connection *connection, const Change *change)
{
    return change->action == ACTION_INSERT ? change->column_count > 0 : change_can_merge(change);
}

static bool bind_rows(sqlite3_stmt *prepared, Bulk *bulk, size_t first, size_t count, Fault **fault)
{
    const Change *change = bulk->change;
    int number = 1;

    for (size_t row = first; row < first + count; row++) {
        for (guint i = 0; i < change->column_count; i++) {
            if (!sqlite_bind(prepared, number++, change->columns[i], bulk->rows[row][i], fault)) {
                bulk->suspect = row;
                return false;
            }
        }
    }
    return true;
}

/* Under OR FAIL the rows before the bad one stay, so their count is its position. */
static void find_failed_row(Sqlite *sqlite, Bulk *bulk, size_t first)
{
    int code = sqlite3_extended_errcode(sqlite->db);

    if (bulk->change->action == ACTION_INSERT && (code & 0xFF) == SQLITE_CONSTRAINT &&
        code != SQLITE_CONSTRAINT_FOREIGNKEY && code != SQLITE_CONSTRAINT_DATATYPE)
        bulk->suspect = first + sqlite3_changes64(sqlite->db);
}

/* Sends rows from `*next` on, `size` to a statement, for as long as there are that many. */
static bool send_groups(Sqlite *sqlite, Bulk *bulk, size_t size, size_t *next, Fault **fault)
{
    if (bulk->row_count - *next < size)
        return true;

    /* The caller undoes a failure, so SQLite need not journal each statement as ABORT would. */
    g_autofree char *sql =
        sql_insert_rows(sqlite->base.dialect, bulk->change, "INSERT OR FAIL", size);
    sqlite3_stmt *prepared = sqlite_prepare(sqlite, sql, fault);
    Call call = { .statement = &(Statement){ .sql = sql, .table = bulk->change->table } };

    for (; prepared && bulk->row_count - *next >= size; *next += size) {
        if (!bind_rows(prepared, bulk, *next, size, fault))
            return false;
        if (!sqlite_execute(sqlite, prepared, &call, fault)) {
            find_failed_row(sqlite, bulk, *next);
            return false;
        }
        bulk->written += call.count;
    }
    return prepared != NULL;
}

bool sqlite_bulk(Connection *connection, Bulk *bulk, Fault **fault)
{
    size_t group = MAX(1, CELLS_PER_STATEMENT / bulk->change->column_count);
    size_t next = 0;

    bulk->written = 0;
    return send_groups(sqlite_of(connection), bulk, group, &next, fault) &&
           send_groups(sqlite_of(connection), bulk, 1, &next, fault);
}
