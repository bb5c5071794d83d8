/* Steps through a statement's rows, and reads them as cells. */
#include "pool/driver/sqlite/sqlite.h"
#include "src/core/json_scan.h"

/* In `shape`, 9 is a digit and f a hex digit in lower case. */
static bool has_shape(Span text, const char *shape, size_t min)
{
    if (text.size < min || text.size > strlen(shape))
        return false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bool fits = shape[i] == '9'   ? g_ascii_isdigit(c)
                    : shape[i] == 'f' ? g_ascii_isxdigit(c) && !g_ascii_isupper(c)
                                      : c == shape[i];
        if (!fits)
            return false;
    }
    return text.data[text.size - 1] != '.';
}

static bool is_spelt_as(TypeKind kind, Span text)
{
    switch (kind) {
    case TYPE_DATE:
        return has_shape(text, "9999-99-99", 10);
    case TYPE_TIME:
        return has_shape(text, "99:99:99.999999", 8);
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return has_shape(text, "9999-99-99 99:99:99.999999", 19);
    case TYPE_UUID:
        return has_shape(text, "ffffffff-ffff-ffff-ffff-ffffffffffff", 36);
    case TYPE_DECIMAL:
        return json_is_valid(text) && strspn(text.data, "-.0123456789") == text.size;
    case TYPE_JSON:
        return json_is_valid(text);
    default:
        return false;
    }
}

static Cell read_bytes(sqlite3_stmt *prepared, int position, bool is_text, TypeKind declared)
{
    const void *data =
        is_text ? sqlite3_column_text(prepared, position) : sqlite3_column_blob(prepared, position);
    Cell cell = { data ? data : "", sqlite3_column_bytes(prepared, position), TYPE_BINARY };

    if (is_text && declared != TYPE_BINARY && utf8_is_valid(cell_span(cell)))
        cell.kind = is_spelt_as(declared, cell_span(cell)) ? declared : TYPE_TEXT;
    return cell;
}

static Cell read_integer(int64_t number, TypeKind declared, NumberText *room)
{
    bool fits = declared == TYPE_DECIMAL || declared == TYPE_JSON ||
                (declared == TYPE_BOOLEAN && (number == 0 || number == 1));

    g_snprintf(room->text, sizeof room->text, "%" G_GINT64_FORMAT, number);
    return cell_of(fits ? declared : TYPE_INTEGER, room->text);
}

static Cell read_double(double number, TypeKind declared, NumberText *room)
{
    const char *text = real_format(number, false, room);

    return cell_of(is_spelt_as(declared, span_of(text)) ? declared : TYPE_FLOAT, text);
}

/* A value that does not fit `type`, which SQLite allows, has the kind that it is stored as. */
static Cell read_cell(sqlite3_stmt *prepared, int position, const Type *type, NumberText *room)
{
    int storage = sqlite3_column_type(prepared, position);

    switch (storage) {
    case SQLITE_NULL:
        return cell_of(type->kind, NULL);
    case SQLITE_INTEGER:
        return read_integer(sqlite3_column_int64(prepared, position), type->kind, room);
    case SQLITE_FLOAT:
        return read_double(sqlite3_column_double(prepared, position), type->kind, room);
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
