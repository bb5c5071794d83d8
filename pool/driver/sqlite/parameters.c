/* Binds cells as SQLite's five storage classes. */
#include <math.h>

#include "pool/driver/sqlite/sqlite.h"

/* A decimal as an integer and a count of the digits after the point. */
typedef struct {
    int64_t digits;
    int scale;
} FixedPoint;

/* False unless it is plain digits that fit 64 bits. Zeros that end a fraction are dropped. */
static bool parse_fixed(Span text, FixedPoint *fixed)
{
    const char *end = text.data + text.size;
    const char *point = memchr(text.data, '.', text.size);
    int sign = text.size > 0 && text.data[0] == '-' ? -1 : 1;

    while (point && end[-1] == '0')
        end--;
    *fixed = (FixedPoint){ .scale = point ? end - point - 1 : 0 };
    for (const char *c = text.data + (sign < 0); c < end; c++) {
        if (c != point &&
            (*c < '0' || *c > '9' || __builtin_mul_overflow(fixed->digits, 10, &fixed->digits) ||
             __builtin_add_overflow(fixed->digits, sign * (*c - '0'), &fixed->digits)))
            return false;
    }
    return true;
}

static int significant_digits(Span number)
{
    int count = 0;

    for (size_t i = 0, zeros = 0; i < number.size && g_ascii_tolower(number.data[i]) != 'e'; i++) {
        if (number.data[i] == '0') {
            zeros += count > 0;
        } else if (g_ascii_isdigit(number.data[i])) {
            count += zeros + 1;
            zeros = 0;
        }
    }
    return count;
}

static bool survives_as_double(Cell number)
{
    int digits = significant_digits(cell_span(number));

    /* A longer number does if it is how a double is printed, as by a query. */
    if (digits > DOUBLE_DIGITS)
        return span_equal(cell_span(number),
                          span_of(real_format(cell_double(number), false, &(NumberText){ 0 })));
    return digits == 0 || isnormal(cell_double(number));
}

static int bind_text(sqlite3_stmt *prepared, int number, Cell cell)
{
    return sqlite3_bind_text64(prepared, number, cell.data, cell.size, SQLITE_STATIC, SQLITE_UTF8);
}

/* As an integer or a double if that keeps every digit, else as text. */
static int bind_exact(sqlite3_stmt *prepared, int number, Cell cell)
{
    static const double powers[DOUBLE_DIGITS + 1] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15
    };
    FixedPoint fixed;

    if (parse_fixed(cell_span(cell), &fixed)) {
        if (fixed.scale == 0)
            return sqlite3_bind_int64(prepared, number, fixed.digits);
        /* Both operands are exact, so the quotient is the nearest double, as strtod's is. */
        if (fixed.scale <= DOUBLE_DIGITS && fabs((double)fixed.digits) < powers[DOUBLE_DIGITS])
            return sqlite3_bind_double(prepared, number,
                                       (double)fixed.digits / powers[fixed.scale]);
    }
    if (g_ascii_isdigit(cell.data[cell.size - 1]) && survives_as_double(cell))
        return sqlite3_bind_double(prepared, number, cell_double(cell));
    return bind_text(prepared, number, cell);
}

/* Numeric affinity turns text that reads as a number into one, and so "007" into 7. */
static bool affinity_would_alter(Cell cell)
{
    for (uint32_t i = 0; i < cell.size; i++) {
        if (!cell.data[i] || !strchr("0123456789+-.eE \t\n\v\f\r", cell.data[i]))
            return false;
    }

    g_autofree char *text = g_strndup(cell.data, cell.size);
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (end == text || *g_strchug(end))
        return false;

    NumberText room;
    FixedPoint fixed;
    bool is_whole = parse_fixed(cell_span(cell), &fixed) && !strchr(text, '.');
    if (cell.kind == TYPE_JSON)
        return !is_whole && !survives_as_double(cell);
    g_snprintf(room.text, sizeof room.text, "%" G_GINT64_FORMAT, fixed.digits);
    return !span_equal(cell_span(cell),
                       span_of(is_whole ? room.text : real_format(number, false, &room)));
}

static bool refuse(const Column *column, FaultCode code, const char *reason, Fault **fault)
{
    Fault *raised = fault_new(code, "%s", reason);

    raised->column = column ? g_strdup(column->name) : NULL;
    return fault_pass(fault, raised);
}

bool sqlite_bind(sqlite3_stmt *prepared, int number, const Column *column, Cell cell, Fault **fault)
{
    uint32_t native = column ? column->type.native : 0;
    int result;

    if (!cell.data) {
        if (native & NATIVE_NULLABLE_KEY)
            return refuse(column, FAULT_CONSTRAINT, "a primary key cannot be NULL", fault);
        result = sqlite3_bind_null(prepared, number);
    } else if (cell.kind == TYPE_BINARY) {
        result = sqlite3_bind_blob64(prepared, number, cell.data, cell.size, SQLITE_STATIC);
    } else if (native & NATIVE_TEXT_AFFINITY) {
        result = bind_text(prepared, number, cell);
    } else if (cell.kind == TYPE_INTEGER || cell.kind == TYPE_DECIMAL ||
               cell.kind == TYPE_BOOLEAN) {
        result = bind_exact(prepared, number, cell);
    } else if (cell.kind == TYPE_FLOAT) {
        double value = cell_double(cell);
        if (isnan(value))
            return refuse(column, FAULT_BAD_VALUE, "SQLite would store NaN as NULL", fault);
        result = sqlite3_bind_double(prepared, number, value);
    } else {
        if ((native & NATIVE_NUMERIC_AFFINITY) &&
            (cell.kind == TYPE_TEXT || cell.kind == TYPE_JSON) && affinity_would_alter(cell)) {
            refuse(column, FAULT_BAD_VALUE, "SQLite would alter this text to a number", fault);
            return fault_hint(fault, "declare the column with TEXT in its type's name");
        }
        result = bind_text(prepared, number, cell);
    }
    return result == SQLITE_OK || refuse(column, FAULT_BAD_VALUE, sqlite3_errstr(result), fault);
}
