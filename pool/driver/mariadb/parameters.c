#include "pool/driver/mariadb/parameters.h"

#include <math.h>

enum {
    /* A type, a null flag, and a length or a number. */
    PARAMETER_OVERHEAD = 12
};

typedef union {
    uint64_t integer; /* two's complement, if negative */
    double real;
} BoundNumber;

size_t mariadb_bound_size(const Statement *statement, const Cell *cells)
{
    size_t size = 0;

    for (guint i = 0; i < statement->parameter_count; i++) {
        Cell cell = statement_cell(statement, cells, i);
        size += PARAMETER_OVERHEAD + (cell.data ? cell.size : 0);
    }
    return size;
}

static enum enum_field_types wire_type(TypeKind kind)
{
    switch (kind) {
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
        return MYSQL_TYPE_LONGLONG;
    case TYPE_DECIMAL:
        return MYSQL_TYPE_NEWDECIMAL;
    case TYPE_FLOAT:
        return MYSQL_TYPE_DOUBLE;
    case TYPE_BINARY:
        return MYSQL_TYPE_BLOB;
    default:
        return MYSQL_TYPE_STRING;
    }
}

/* False if it does not fit in 64 bits. */
static bool parse_integer(Cell cell, BoundNumber *number)
{
    bool negative = cell.data[0] == '-';
    uint64_t magnitude = 0;

    for (uint32_t i = negative; i < cell.size; i++) {
        if (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
            __builtin_add_overflow(magnitude, cell.data[i] - '0', &magnitude))
            return false;
    }
    number->integer = negative ? -magnitude : magnitude;
    return !negative || magnitude <= (uint64_t)INT64_MAX + 1;
}

static bool parse_real(Cell cell, const Column *column, BoundNumber *number, Arena *arena)
{
    number->real = g_ascii_strtod(arena_copy(arena, cell_span(cell)).data, NULL);
    /* The server widens what a FLOAT column holds before it compares. */
    if (column && column->type.native == MYSQL_TYPE_FLOAT)
        number->real = (float)number->real;
    return isfinite(number->real);
}

static MYSQL_BIND bind_cell(Cell cell, const Column *column, Arena *arena)
{
    if (!cell.data)
        return (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_NULL };

    MYSQL_BIND bind = { .buffer_type = wire_type(cell.kind),
                        .buffer = (void *)cell.data,
                        .buffer_length = cell.size };
    BoundNumber *number = arena_alloc(arena, sizeof *number);

    /* What has no binary form goes as text, for the server to take or refuse. */
    if (bind.buffer_type == MYSQL_TYPE_LONGLONG) {
        if (parse_integer(cell, number)) {
            bind.buffer = number;
            bind.is_unsigned = cell.data[0] != '-' && number->integer > INT64_MAX;
        } else {
            bind.buffer_type = MYSQL_TYPE_NEWDECIMAL;
        }
    } else if (bind.buffer_type == MYSQL_TYPE_DOUBLE) {
        if (parse_real(cell, column, number, arena))
            bind.buffer = number;
        else
            bind.buffer_type = MYSQL_TYPE_STRING;
    } else if (cell.kind == TYPE_DECIMAL && !g_ascii_isdigit(cell.data[cell.size - 1])) {
        bind.buffer_type = MYSQL_TYPE_STRING;
    }
    return bind;
}

static void attach(MYSQL_STMT *prepared, MYSQL_BIND *binds, unsigned int array_size)
{
    mysql_stmt_attr_set(prepared, STMT_ATTR_ARRAY_SIZE, &array_size);
    if (mysql_stmt_param_count(prepared) > 0)
        mysql_stmt_bind_param(prepared, binds);
}

void mariadb_bind_rows(MYSQL_STMT *prepared, const Statement *shape, const Cell *const *rows,
                       size_t count, Arena *arena)
{
    MYSQL_BIND *binds = arena_alloc(arena, count * shape->parameter_count * sizeof *binds);
    MYSQL_BIND *next = binds;

    for (size_t row = 0; row < count; row++) {
        for (guint i = 0; i < shape->parameter_count; i++)
            *next++ = bind_cell(statement_cell(shape, rows[row], i),
                                shape->columns ? shape->columns[i] : NULL, arena);
    }
    attach(prepared, binds, 0);
}

static MYSQL_BIND bind_column(const Statement *statement, guint parameter, const Cell *const *rows,
                              size_t count, Arena *arena)
{
    const Column *column = statement->columns[parameter];
    enum enum_field_types type = wire_type(column->type.kind);
    bool is_number = type == MYSQL_TYPE_LONGLONG || type == MYSQL_TYPE_DOUBLE;
    BoundNumber *numbers = is_number ? arena_alloc(arena, count * sizeof *numbers) : NULL;
    const char **texts = is_number ? NULL : arena_alloc(arena, count * sizeof *texts);
    unsigned long *sizes = is_number ? NULL : arena_alloc(arena, count * sizeof *sizes);
    char *indicators = arena_alloc(arena, count);

    for (size_t row = 0; row < count; row++) {
        Cell cell = statement_cell(statement, rows[row], parameter);

        indicators[row] = cell.data ? STMT_INDICATOR_NONE : STMT_INDICATOR_NULL;
        if (!is_number) {
            texts[row] = cell.data;
            sizes[row] = cell.data ? cell.size : 0;
        } else if (cell.data && type == MYSQL_TYPE_LONGLONG) {
            parse_integer(cell, &numbers[row]);
        } else if (cell.data) {
            parse_real(cell, column, &numbers[row], arena);
        }
    }
    return (MYSQL_BIND){ .buffer_type = type,
                         .buffer = is_number ? (void *)numbers : (void *)texts,
                         .length = sizes,
                         .u.indicator = indicators,
                         .is_unsigned = column->type.max > INT64_MAX };
}

void mariadb_bind_array(MYSQL_STMT *prepared, const Statement *statement, const Cell *const *rows,
                        size_t count, Arena *arena)
{
    MYSQL_BIND *binds = arena_alloc(arena, statement->parameter_count * sizeof *binds);

    for (guint i = 0; i < statement->parameter_count; i++)
        binds[i] = bind_column(statement, i, rows, count, arena);
    attach(prepared, binds, count);
}
