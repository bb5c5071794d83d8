/* Steps through a statement's rows, and reads them as cells. */
#include "pool/driver/sqlite/sqlite.h"
#include "pool/driver/sqlite_cells.h"

static Cell read_bytes(sqlite3_stmt *prepared, int position, bool is_text, TypeKind declared)
{
    const void *data =
        is_text ? sqlite3_column_text(prepared, position) : sqlite3_column_blob(prepared, position);
    Cell cell = { data ? data : "", sqlite3_column_bytes(prepared, position), TYPE_BINARY };

    return is_text ? sqlite_text_cell(cell_span(cell), declared) : cell;
}

static Cell read_cell(sqlite3_stmt *prepared, int position, const Type *type, NumberText *room)
{
    int storage = sqlite3_column_type(prepared, position);

    switch (storage) {
    case SQLITE_NULL:
        return cell_of(type->kind, NULL);
    case SQLITE_INTEGER:
        return sqlite_integer_cell(sqlite3_column_int64(prepared, position), type->kind, room);
    case SQLITE_FLOAT:
        return sqlite_real_cell(sqlite3_column_double(prepared, position), type->kind, room);
    default:
        return read_bytes(prepared, position, storage == SQLITE_TEXT, type->kind);
    }
}

/* The columns of a result, and room for one row of it. */
typedef struct {
    guint count;
    Column *columns;
    Cell *cells;
    NumberText *numbers;
} SqliteRows;

static void result_clear(SqliteRows *result)
{
    for (guint i = 0; i < result->count; i++)
        type_clear(&result->columns[i].type);
    g_free(result->columns);
    g_free(result->cells);
    g_free(result->numbers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SqliteRows, result_clear)

static bool send_columns(sqlite3_stmt *prepared, SqliteRows *result, RowSink *sink, Fault **fault)
{
    guint count = sqlite3_column_count(prepared);

    *result =
        (SqliteRows){ count, g_new0(Column, count), g_new(Cell, count), g_new(NumberText, count) };
    for (guint i = 0; i < count; i++) {
        result->columns[i].name = (char *)sqlite3_column_name(prepared, i);
        sqlite_parse_type(sqlite3_column_decltype(prepared, i), &result->columns[i].type);
    }
    return !sink->columns || sink->columns(sink, result->columns, count, fault);
}

static bool send_row(sqlite3_stmt *prepared, SqliteRows *result, RowSink *sink, Fault **fault)
{
    for (guint i = 0; i < result->count; i++)
        result->cells[i] = read_cell(prepared, i, &result->columns[i].type, &result->numbers[i]);
    return sink->row(sink, result->cells, result->count, fault);
}

bool sqlite_read_rows(Sqlite *sqlite, sqlite3_stmt *prepared, Call *call, Fault **fault)
{
    const Table *table = call->statement->table;
    int64_t changes_before = sqlite3_total_changes64(sqlite->db);
    g_auto(SqliteRows) result = { 0 };

    /* Only the first step settles the columns, since it may find the schema changed. */
    int step = sqlite3_step(prepared);
    bool gives_rows = sqlite3_column_count(prepared) > 0;
    if (call->sink && gives_rows && (step == SQLITE_ROW || step == SQLITE_DONE) &&
        !send_columns(prepared, &result, call->sink, fault))
        return false;

    for (call->count = 0; step == SQLITE_ROW; step = sqlite3_step(prepared), call->count++) {
        if (call->sink && !send_row(prepared, &result, call->sink, fault))
            return false;
    }
    if (step != SQLITE_DONE)
        return sqlite_fail(sqlite, table, fault);

    /* DDL leaves sqlite3_changes as it was, and a view's triggers count only in the total. */
    if (!gives_rows && sqlite3_total_changes64(sqlite->db) != changes_before)
        call->count = table && table->is_view ? 1 : sqlite3_changes64(sqlite->db);
    return true;
}
