#include "pool/driver/odbc/parameters.h"

#include <errno.h>

#include "pool/driver/odbc/errors.h"

enum {
    MAX_SHORT_VALUE = 4000, /* past it, a value is bound as one of the long types */
    MIN_WIDTH = 64,
    TIMESTAMP_LENGTH = 19,
    UTF8_CODE_PAGE = 65001,
};

/* The arguments of SQLBindParameter. */
typedef struct {
    SQLSMALLINT c_type;
    SQLSMALLINT sql_type;
    SQLULEN size;
    SQLSMALLINT digits;
} ParameterForm;

typedef struct {
    ParameterForm form;
    size_t width; /* of one value */
    size_t capacity;
    char *values;
    SQLLEN *lengths;
} ParameterBuffer;

struct OdbcParameters {
    guint count;
    ParameterBuffer buffers[];
};

/* What one parameter's values have in common. */
typedef struct {
    const Type *type; /* its column's, or NULL */
    Cell longest;
    bool is_ascii;
    bool fits_int64;
    bool has_early_date;
} ValueTraits;

OdbcParameters *parameters_new(guint count)
{
    OdbcParameters *parameters = g_malloc0(sizeof *parameters + count * sizeof(ParameterBuffer));

    parameters->count = count;
    return parameters;
}

void parameters_free(OdbcParameters *parameters)
{
    for (guint i = 0; i < parameters->count; i++) {
        g_free(parameters->buffers[i].values);
        g_free(parameters->buffers[i].lengths);
    }
    g_free(parameters);
}

size_t parameters_bytes(const OdbcParameters *parameters)
{
    size_t bytes = 0;

    for (guint i = 0; i < parameters->count; i++)
        bytes += parameters->buffers[i].width * parameters->buffers[i].capacity;
    return bytes;
}

static bool is_ascii(Cell cell)
{
    guchar bits = 0;

    for (uint32_t i = 0; i < cell.size; i++)
        bits |= (guchar)cell.data[i];
    return bits < 0x80;
}

static bool parse_int64(Cell cell, int64_t *number)
{
    char digits[sizeof "-9223372036854775808"] = { 0 };

    if (cell.size >= sizeof digits)
        return false;
    memcpy(digits, cell.data, cell.size);
    errno = 0;
    *number = g_ascii_strtoll(digits, NULL, 10);
    return errno == 0;
}

static ParameterForm text_form(const Odbc *odbc, const ValueTraits *traits)
{
    SQLSMALLINT column = traits->type ? native_sql_type(traits->type) : 0;
    bool is_long = traits->longest.size > MAX_SHORT_VALUE;
    SQLULEN size = is_long ? 1UL << g_bit_storage(traits->longest.size) : MAX_SHORT_VALUE;
    bool is_national =
        column == 0 || column == SQL_WCHAR || column == SQL_WVARCHAR || column == SQL_WLONGVARCHAR;

    /* A national string would keep the server from using the index of a column that is not. */
    bool as_national = odbc->profile.parameters == PARAMETERS_TYPED && odbc->wide &&
                       (is_national || !traits->is_ascii);
    SQLSMALLINT c_type =
        odbc->wide && (as_national || !traits->is_ascii) ? SQL_C_WCHAR : SQL_C_CHAR;
    if (as_national)
        return (ParameterForm){ c_type, is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR, size };
    return (ParameterForm){ c_type, is_long ? SQL_LONGVARCHAR : SQL_VARCHAR, size };
}

static ParameterForm integer_form(const Odbc *odbc, const ValueTraits *traits, SQLSMALLINT column)
{
    /* Whether SQL_TINYINT has a sign depends on the driver. */
    if (column == SQL_TINYINT || column == SQL_SMALLINT || column == SQL_INTEGER)
        return (ParameterForm){ SQL_C_CHAR, column == SQL_INTEGER ? SQL_INTEGER : SQL_SMALLINT };
    if (traits->fits_int64 && !odbc->profile.avoids_bigint)
        return (ParameterForm){ SQL_C_CHAR, SQL_BIGINT };
    return (ParameterForm){ SQL_C_CHAR, SQL_DECIMAL, MAX(traits->longest.size, UINT64_DIGITS) };
}

static ParameterForm decimal_form(const ValueTraits *traits)
{
    const Cell *cell = &traits->longest;
    const char *point = cell->data ? memchr(cell->data, '.', cell->size) : NULL;

    if (traits->type && traits->type->precision > 0)
        return (ParameterForm){ SQL_C_CHAR, SQL_DECIMAL, traits->type->precision,
                                traits->type->scale };
    return (ParameterForm){ SQL_C_CHAR, SQL_DECIMAL, MAX(cell->size - (point != NULL), 1),
                            point ? cell->data + cell->size - point - 1 : 0 };
}

/* Dates go as structs, since drivers guess at the century of a year in text. */
static ParameterForm typed_form(const Odbc *odbc, const ValueTraits *traits, TypeKind kind)
{
    SQLSMALLINT column = traits->type ? native_sql_type(traits->type) : 0;
    int scale = traits->type ? traits->type->scale : 6;

    switch (kind) {
    case TYPE_BOOLEAN:
        return (ParameterForm){ SQL_C_CHAR, SQL_BIT, 1 };
    case TYPE_INTEGER:
        return integer_form(odbc, traits, column);
    case TYPE_DECIMAL:
        return decimal_form(traits);
    case TYPE_FLOAT:
        return (ParameterForm){ SQL_C_DOUBLE, column == SQL_REAL ? SQL_REAL : SQL_DOUBLE };
    case TYPE_DATE:
        return (ParameterForm){ SQL_C_TYPE_DATE, SQL_TYPE_DATE, 10 };
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return (ParameterForm){ SQL_C_TYPE_TIMESTAMP, SQL_TYPE_TIMESTAMP,
                                TIMESTAMP_LENGTH + (scale ? scale + 1 : 0), scale };
    case TYPE_TIME: /* ODBC's own has no fractions */
        return (ParameterForm){ SQL_C_CHAR,
                                column == SQL_TYPE_TIME && !scale ? column : SQL_VARCHAR, 16 };
    case TYPE_UUID:
        return (ParameterForm){ SQL_C_CHAR, column == SQL_GUID ? SQL_GUID : SQL_VARCHAR, 36 };
    default:
        return text_form(odbc, traits);
    }
}

static ParameterForm choose_form(const Odbc *odbc, const ValueTraits *traits)
{
    ParameterStyle style = odbc->profile.parameters;
    TypeKind kind = traits->longest.data ? traits->longest.kind
                    : traits->type       ? traits->type->kind
                                         : TYPE_TEXT;

    if (kind == TYPE_BINARY) {
        bool is_long = traits->longest.size > MAX_SHORT_VALUE;
        return (ParameterForm){ SQL_C_BINARY, is_long ? SQL_LONGVARBINARY : SQL_VARBINARY,
                                MAX(traits->longest.size, MAX_SHORT_VALUE) };
    }
    if (traits->has_early_date && (odbc->quirks & QUIRK_MODERN_DATES))
        return (ParameterForm){ SQL_C_CHAR, SQL_VARCHAR, MAX_SHORT_VALUE };
    if (style == PARAMETERS_TYPED)
        return typed_form(odbc, traits, kind);
    if (style == PARAMETERS_LOOSE && traits->fits_int64 &&
        (kind == TYPE_INTEGER || kind == TYPE_BOOLEAN))
        return (ParameterForm){ SQL_C_SBIGINT, SQL_BIGINT };
    if (style == PARAMETERS_LOOSE && kind == TYPE_FLOAT)
        return typed_form(odbc, traits, kind);
    return text_form(odbc, traits);
}

/* The server would store a question mark for each character that the column's code page lacks. */
static bool check_code_page(const Type *type, Cell cell, Fault **fault)
{
    guint page = type ? native_code_page(type) : 0;

    if (page == 0 || page == UTF8_CODE_PAGE)
        return true;

    g_autofree char *name = g_strdup_printf("CP%u", page);
    g_autofree char *converted = g_convert(cell.data, cell.size, name, "UTF-8", NULL, NULL, NULL);
    if (converted)
        return true;
    fault_set(fault, FAULT_BAD_VALUE, "%s has a character that code page %u lacks",
              excerpt(cell_span(cell)).text, page);
    return fault_hint(fault, "make the column NVARCHAR, or give it a UTF-8 collation");
}

static bool add_cell_traits(ValueTraits *traits, Cell cell, Fault **fault)
{
    if (!cell.data)
        return true;
    if (!traits->longest.data || cell.size > traits->longest.size)
        traits->longest = cell;
    if (cell.kind == TYPE_INTEGER)
        traits->fits_int64 &= parse_int64(cell, &(int64_t){ 0 });
    if (cell.kind == TYPE_DATE || cell.kind == TYPE_TIMESTAMP || cell.kind == TYPE_INSTANT)
        traits->has_early_date |= memcmp(cell.data, "1601", 4) < 0;
    if (cell.kind == TYPE_BINARY || is_ascii(cell))
        return true;
    traits->is_ascii = false;
    return check_code_page(traits->type, cell, fault);
}

static size_t to_utf16(Cell cell, SQLWCHAR *units)
{
    size_t count = 0;

    for (const char *c = cell.data; c < cell.data + cell.size; c = g_utf8_next_char(c)) {
        gunichar code = g_utf8_get_char(c);
        if (code > 0xFFFF) {
            units[count++] = 0xD800 + ((code - 0x10000) >> 10);
            code = 0xDC00 + (code & 0x3FF);
        }
        units[count++] = code;
    }
    units[count] = 0;
    return count * sizeof *units;
}

/* Past the end of the cell, digits are zeros. */
static int digits_at(Cell cell, size_t start, size_t count)
{
    int number = 0;

    for (size_t i = start; i < start + count; i++)
        number = number * 10 + (i < cell.size ? cell.data[i] - '0' : 0);
    return number;
}

static SQL_TIMESTAMP_STRUCT to_timestamp(Cell cell)
{
    return (SQL_TIMESTAMP_STRUCT){ digits_at(cell, 0, 4),  digits_at(cell, 5, 2),
                                   digits_at(cell, 8, 2),  digits_at(cell, 11, 2),
                                   digits_at(cell, 14, 2), digits_at(cell, 17, 2),
                                   digits_at(cell, 20, 9) };
}

static void store(ParameterBuffer *buffer, size_t row, Cell cell)
{
    void *value = buffer->values + row * buffer->width;

    buffer->lengths[row] = cell.data ? (SQLLEN)cell.size : SQL_NULL_DATA;
    if (!cell.data)
        return;
    switch (buffer->form.c_type) {
    case SQL_C_SBIGINT:
        parse_int64(cell, value);
        break;
    case SQL_C_DOUBLE:
        /* A server may widen a column's float to compare it, and 0.1 would then not match. */
        *(double *)value =
            buffer->form.sql_type == SQL_REAL ? (float)cell_double(cell) : cell_double(cell);
        break;
    case SQL_C_TYPE_DATE:
    case SQL_C_TYPE_TIMESTAMP: {
        /* A date is the start of a timestamp. */
        SQL_TIMESTAMP_STRUCT timestamp = to_timestamp(cell);
        memcpy(value, &timestamp, buffer->width);
        break;
    }
    case SQL_C_WCHAR:
        buffer->lengths[row] = to_utf16(cell, value);
        break;
    default:
        *(char *)mempcpy(value, cell.data, cell.size) = '\0';
    }
}

static size_t width_for(ParameterForm form, size_t longest)
{
    size_t bytes = (longest + 1) * (form.c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : 1);

    /* In an array, ODBC takes values of a fixed size to lie side by side. */
    switch (form.c_type) {
    case SQL_C_SBIGINT:
    case SQL_C_DOUBLE:
        return sizeof(int64_t);
    case SQL_C_TYPE_DATE:
        return sizeof(SQL_DATE_STRUCT);
    case SQL_C_TYPE_TIMESTAMP:
        return sizeof(SQL_TIMESTAMP_STRUCT);
    default:
        return MAX(1UL << g_bit_storage(bytes - 1), MIN_WIDTH);
    }
}

static bool is_ready(const ParameterBuffer *buffer, ParameterForm form, size_t width, size_t rows)
{
    return buffer->form.c_type == form.c_type && buffer->form.sql_type == form.sql_type &&
           buffer->form.size == form.size && buffer->form.digits == form.digits &&
           buffer->width >= width && buffer->capacity >= rows;
}

/* Given text where an integer belongs, Virtuoso stores 0, unless its driver has converted it. */
static bool adapt_loose_text(SQLHSTMT handle, guint position, Cell cell, ParameterForm *form,
                             Fault **fault)
{
    SQLSMALLINT type = 0;

    SQLDescribeParam(handle, position + 1, &type, &(SQLULEN){ 0 }, &(SQLSMALLINT){ 0 },
                     &(SQLSMALLINT){ 0 });
    if (type != SQL_SMALLINT && type != SQL_INTEGER && type != SQL_BIGINT)
        return true;

    g_autofree char *text = g_strndup(cell.data, cell.size);
    form->sql_type = SQL_DECIMAL;
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, NULL, NULL) ||
           fault_set(fault, FAULT_BAD_VALUE, "%s is not an integer", excerpt(cell_span(cell)).text);
}

/* MariaDB would store the current time in its place. */
static bool check_null(const Statement *statement, const Column *column, Cell cell, Fault **fault)
{
    return cell.data || !column || !column->not_null || column->type.kind != TYPE_INSTANT ||
           statement->table->has_triggers ||
           fault_set(fault, FAULT_CONSTRAINT, "column %s cannot be null", QUOTED(column->name));
}

static bool check_nan(const Odbc *odbc, Cell cell, Fault **fault)
{
    bool is_lost = cell.kind == TYPE_FLOAT && odbc->profile.has_declared_types &&
                   span_equal(cell_span(cell), span_of("NaN"));
    return !is_lost || fault_set(fault, FAULT_BAD_VALUE, "SQLite would store NaN as NULL");
}

static bool bind_one(ParameterBuffer *buffer, Odbc *odbc, SQLHSTMT handle, guint position,
                     const Call *calls, size_t count, Fault **fault)
{
    const Statement *statement = calls->statement;
    const Column *column = statement->columns ? statement->columns[position] : NULL;
    ValueTraits traits = { column ? &column->type : NULL, .is_ascii = true, .fits_int64 = true };

    for (size_t row = 0; row < count; row++) {
        Cell cell = statement_cell(statement, calls[row].cells, position);
        if (!check_null(statement, column, cell, fault) || !check_nan(odbc, cell, fault) ||
            !add_cell_traits(&traits, cell, fault)) {
            if (fault && column)
                (*fault)->column = g_strdup(column->name);
            return false;
        }
    }

    ParameterForm form = choose_form(odbc, &traits);
    if (!column && traits.longest.kind == TYPE_TEXT && (odbc->quirks & QUIRK_NEVER_CASTS) &&
        !adapt_loose_text(handle, position, traits.longest, &form, fault))
        return false;
    size_t width = width_for(form, traits.longest.size);
    if (!is_ready(buffer, form, width, count) || (odbc->quirks & QUIRK_KEEPS_LENGTHS)) {
        *buffer = (ParameterBuffer){ form, width, count, g_realloc_n(buffer->values, count, width),
                                     g_renew(SQLLEN, buffer->lengths, count) };
        if (!SQL_SUCCEEDED(SQLBindParameter(handle, position + 1, SQL_PARAM_INPUT, form.c_type,
                                            form.sql_type, form.size, form.digits, buffer->values,
                                            width, buffer->lengths))) {
            buffer->capacity = 0;
            return odbc_fail(odbc, SQL_HANDLE_STMT, handle, true, fault);
        }
    }
    for (size_t row = 0; row < count; row++)
        store(buffer, row, statement_cell(statement, calls[row].cells, position));
    return true;
}

bool parameters_bind(OdbcParameters *parameters, Odbc *odbc, SQLHSTMT handle, const Call *calls,
                     size_t count, Fault **fault)
{
    for (guint i = 0; i < parameters->count; i++) {
        if (!bind_one(&parameters->buffers[i], odbc, handle, i, calls, count, fault))
            return false;
    }
    return true;
}
