#include "pool/driver/odbc/bulk.h"

#include "pool/driver/multirow.h"
#include "pool/driver/odbc/run.h"

enum {
    MAX_GROUP_ROWS = 128,
    GROUP_BYTES = 1024 * 1024, /* well within any server's limit on a message */
};

static char *group_sql(const Profile *profile, const Change *change, size_t rows)
{
    if (change->action != ACTION_INSERT && (!profile->merge || !change_can_merge(change)))
        return NULL;
    if (change->action == ACTION_INSERT || profile->merge == MERGE_ON_CONFLICT)
        return sql_insert_rows(&profile->dialect, change, "INSERT", rows);
    return odbc_merge_sql(profile, change, rows);
}

Statement *odbc_native_upsert(Connection *connection, const Change *change)
{
    g_autofree char *sql = group_sql(&odbc_of(connection)->profile, change, 1);

    return sql ? statement_for_change(change, sql) : NULL;
}

bool odbc_can_bulk(Connection *connection, const Change *change)
{
    const Profile *profile = &odbc_of(connection)->profile;
    g_autofree char *sql =
        profile->max_rows && change->column_count ? group_sql(profile, change, 1) : NULL;

    return sql != NULL;
}

/* A power of two, so that a few prepared statements serve every count of rows. */
static size_t group_size(const Profile *profile, const Bulk *bulk, size_t first)
{
    guint width = bulk->change->column_count;
    size_t max = MIN(MIN(profile->max_rows, MAX_GROUP_ROWS), profile->max_parameters / (int)width);
    size_t rows = 0;

    for (size_t bytes = 0; rows < max && first + rows < bulk->row_count; rows++) {
        for (guint i = 0; i < width; i++)
            bytes += bulk->rows[first + rows][i].size;
        if (bytes > GROUP_BYTES)
            break;
    }
    return rows ? (size_t)1 << (g_bit_storage(rows) - 1) : 1;
}

bool odbc_bulk(Connection *connection, Bulk *bulk, Fault **fault)
{
    const Profile *profile = &odbc_of(connection)->profile;
    const Change *change = bulk->change;
    guint width = change->column_count;
    g_autofree Cell *cells = g_new(Cell, MAX_GROUP_ROWS * width);
    g_autofree const Column **columns = g_new(const Column *, MAX_GROUP_ROWS *width);
    g_autofree char *sql = NULL;

    bulk->written = 0;
    for (size_t first = 0, size, last_size = 0; first < bulk->row_count; first += size) {
        size = group_size(profile, bulk, first);
        if (size != last_size) {
            g_free(sql);
            sql = group_sql(profile, change, last_size = size);
        }
        for (size_t row = 0; row < size; row++) {
            memcpy(&cells[row * width], bulk->rows[first + row], width * sizeof *cells);
            memcpy(&columns[row * width], change->columns, width * sizeof *columns);
        }

        Statement statement = { sql, size * width, .columns = columns, .table = change->table };
        Call call = { &statement, cells };
        if (!odbc_run(connection, &call, fault))
            return false;
        bulk->written += call.count;
    }
    return true;
}
