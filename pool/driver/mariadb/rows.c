/* The results of a prepared statement, streamed as cells. */
#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/run.h"
#include "pool/driver/mariadb/types.h"
#include "pool/driver/mariadb/wire.h"

enum {
    FIRST_CAPACITY = 128, /* enough for any number or time */
    /* Past this many unwanted rows, a new connection is cheaper than reading on. */
    MAX_ROWS_DROPPED = 10000,
};

/* Where the library puts one column of a row. */
typedef struct {
    char *bytes;
    unsigned long size;
    double real;
    my_bool is_null;
} ColumnBuffer;

typedef struct {
    MYSQL_STMT *statement;
    guint count;
    Column *columns;
    MYSQL_BIND *binds;
    ColumnBuffer *buffers;
    Cell *cells;
} MariadbRows;

static void result_clear(MariadbRows *result)
{
    for (guint i = 0; i < result->count; i++)
        g_free(result->buffers[i].bytes);
    g_free(result->columns);
    g_free(result->binds);
    g_free(result->buffers);
    g_free(result->cells);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MariadbRows, result_clear)

static MariadbRows result_of(const Mariadb *maria, MYSQL_STMT *statement)
{
    guint count = mysql_stmt_field_count(statement);
    const MYSQL_FIELD *fields = mariadb_stmt_fetch_fields(statement);
    MariadbRows result = { statement,
                           count,
                           g_new0(Column, count),
                           g_new0(MYSQL_BIND, count),
                           g_new0(ColumnBuffer, count),
                           g_new(Cell, count) };

    for (guint i = 0; i < count; i++) {
        ColumnBuffer *buffer = &result.buffers[i];
        Type type = mariadb_field_type(maria, &fields[i]);
        /* As text, the library would give a float only six digits. */
        bool is_real = type.kind == TYPE_FLOAT;

        result.columns[i] = (Column){ .name = fields[i].name, .type = type };
        buffer->bytes = g_malloc(FIRST_CAPACITY);
        result.binds[i] = (MYSQL_BIND){
            .buffer_type = is_real ? MYSQL_TYPE_DOUBLE : MYSQL_TYPE_STRING,
            .buffer = is_real ? (void *)&buffer->real : buffer->bytes,
            .buffer_length = FIRST_CAPACITY,
            .length = &buffer->size,
            .is_null = &buffer->is_null,
        };
    }
    mysql_stmt_bind_result(statement, result.binds);
    return result;
}

static void fetch_long_values(MariadbRows *result)
{
    for (guint i = 0; i < result->count; i++) {
        ColumnBuffer *buffer = &result->buffers[i];
        MYSQL_BIND *bind = &result->binds[i];

        if (buffer->is_null || buffer->size <= bind->buffer_length)
            continue;
        bind->buffer_length = buffer->size + 1;
        bind->buffer = buffer->bytes = g_realloc(buffer->bytes, bind->buffer_length);
        mysql_stmt_fetch_column(result->statement, bind, i, 0);
    }
    mysql_stmt_bind_result(result->statement, result->binds);
}

static Cell real_cell(ColumnBuffer *buffer, bool single)
{
    g_strlcpy(buffer->bytes, real_format(buffer->real, single, &(NumberText){ 0 }), FIRST_CAPACITY);
    return cell_of(TYPE_FLOAT, buffer->bytes);
}

static Cell number_cell(ColumnBuffer *buffer, const Type *type)
{
    Cell cell = { buffer->bytes, buffer->size, type->kind };

    if (type->native == MYSQL_TYPE_BIT) {
        guint64 value = 0;
        for (unsigned long i = 0; i < buffer->size; i++)
            value = value << 8 | (guchar)buffer->bytes[i];
        cell.size = g_snprintf(buffer->bytes, FIRST_CAPACITY, "%" G_GUINT64_FORMAT, value);
    }
    /* ZEROFILL */
    while (cell.size > 1 && cell.data[0] == '0' && cell.data[1] != '.') {
        cell.data++;
        cell.size--;
    }
    /* TINYINT(1) holds any small number. */
    if (cell.kind == TYPE_BOOLEAN && (cell.size > 1 || cell.data[0] > '1'))
        cell.kind = TYPE_INTEGER;
    return cell;
}

static bool replace_zero_date(const Mariadb *maria, const Column *column, Cell *cell, Fault **fault)
{
    static const char zero[] = "0000-00-00";

    if (maria->settings.zero_dates == ZERO_DATE_KEEP || cell->size < strlen(zero) ||
        memcmp(cell->data, zero, strlen(zero)) != 0)
        return true;
    if (maria->settings.zero_dates == ZERO_DATE_FAIL) {
        fault_set(fault, FAULT_SQL_ERROR, "column %s holds the date %s", QUOTED(column->name),
                  zero);
        return fault_hint(fault, "add zeroDateTimeBehavior=convertToNull to the pool's URL");
    }
    const char *first = cell->kind == TYPE_DATE ? "0001-01-01" : "0001-01-01 00:00:00";
    *cell = cell_of(cell->kind, maria->settings.zero_dates == ZERO_DATE_ROUND ? first : NULL);
    return true;
}

static bool read_cell(const Mariadb *maria, const Column *column, ColumnBuffer *buffer, Cell *cell,
                      Fault **fault)
{
    const Type *type = &column->type;

    *cell = (Cell){ buffer->is_null ? NULL : buffer->bytes, buffer->is_null ? 0 : buffer->size,
                    type->kind };
    if (buffer->is_null)
        return true;
    switch (type->kind) {
    case TYPE_FLOAT:
        *cell = real_cell(buffer, type->native == MYSQL_TYPE_FLOAT);
        return true;
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        *cell = number_cell(buffer, type);
        return true;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return replace_zero_date(maria, column, cell, fault);
    default:
        return true;
    }
}

static bool send_row(const Mariadb *maria, MariadbRows *result, RowSink *sink, Fault **fault)
{
    for (guint i = 0; i < result->count; i++) {
        if (!read_cell(maria, &result->columns[i], &result->buffers[i], &result->cells[i], fault))
            return false;
    }
    return sink->row(sink, result->cells, result->count, fault);
}

/* `*wanted` turns false once the sink has failed; the rest is then read and dropped. */
static bool read_rows(Mariadb *maria, MYSQL_STMT *statement, Call *call, bool *wanted,
                      Fault **fault)
{
    g_auto(MariadbRows) result = result_of(maria, statement);
    RowSink *sink = call->sink;
    int dropped = 0;

    if (*wanted && sink && sink->columns)
        *wanted = sink->columns(sink, result.columns, result.count, fault);
    /* The sink may have used another connection on this thread, and rows may never pause. */
    while (mariadb_enter(maria, fault) && dropped < MAX_ROWS_DROPPED) {
        int status = mysql_stmt_fetch(statement);

        if (status == MYSQL_NO_DATA)
            return true;
        if (status != 0 && status != MYSQL_DATA_TRUNCATED)
            return mariadb_fail_statement(maria, statement, fault);
        call->count++;
        dropped += !*wanted;
        if (!sink || !*wanted)
            continue;
        if (status == MYSQL_DATA_TRUNCATED)
            fetch_long_values(&result);
        *wanted = send_row(maria, &result, sink, fault);
    }
    mariadb_abandon(maria);
    return false;
}

bool mariadb_read_results(Mariadb *maria, MYSQL_STMT *statement, Call *call, Fault **fault)
{
    bool wanted = true;
    bool had_rows = false;

    call->count = 0;
    for (;;) {
        if (mysql_field_count(maria->mysql) > 0) {
            had_rows = true;
            if (!read_rows(maria, statement, call, &wanted, fault))
                return false;
        } else if (!had_rows) {
            call->count = (int64_t)mysql_affected_rows(maria->mysql);
        }
        if (!mysql_more_results(maria->mysql))
            break;
        if (mysql_stmt_next_result(statement) != 0)
            return mariadb_fail_statement(maria, statement, fault);
    }
    mariadb_read_status(maria);
    return wanted;
}
