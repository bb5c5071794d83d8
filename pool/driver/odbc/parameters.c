#include "pool/driver/odbc/parameters.h"

#include <errno.h>

enum {
    LONGEST_SHORT_VALUE = 4000, /* past it, a value is bound as one of the long types */
    LEAST_WIDTH = 64,
    UINT64_DIGITS = 20,
    TIMESTAMP_LENGTH = 19,
    UTF8_CODE_PAGE = 65001,
};

/* The arguments of SQLBindParameter. */
typedef struct {
    SQLSMALLINT c_type;
    SQLSMALLINT sql_type;
    SQLULEN size;
    SQLSMALLINT digits;
} Form;

typedef struct {
    Form form;
    size_t width; /* of one value */
    size_t capacity;
    char *values;
    SQLLEN *lengths;
} Slot;

struct Parameters {
    guint count;
    Slot slots[];
};

/* What one parameter's values have in common. */
typedef struct {
    const Type *type; /* its column's, or NULL */
    Cell longest;
    bool is_ascii;
    bool fits_int64;
    bool has_early_date;
} Survey;

Parameters *parameters_new(guint count)
{
    Parameters *parameters = g_malloc0(sizeof *parameters + count * sizeof(Slot));

    parameters->count = count;
    return parameters;
}

void parameters_free(Parameters *parameters)
{
    for (guint i = 0; i < parameters->count; i++) {
        g_free(parameters->slots[i].values);
        g_free(parameters->slots[i].lengths);
    }
    g_free(parameters);
}

size_t parameters_bytes(const Parameters *parameters)
{
    size_t bytes = 0;

    for (guint i = 0; i < parameters->count; i++)
        bytes += parameters->slots[i].width * parameters->slots[i].capacity;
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

static Form text_form(const Odbc *odbc, const Survey *survey)
{
    SQLSMALLINT column = survey->type ? native_sql_type(survey->type) : 0;
    bool is_long = survey->longest.size > LONGEST_SHORT_VALUE;
    SQLULEN size = is_long ? 1UL << g_bit_storage(survey->longest.size) : LONGEST_SHORT_VALUE;
    bool is_national =
        column == 0 || column == SQL_WCHAR || column == SQL_WVARCHAR || column == SQL_WLONGVARCHAR;

    /* A national string would keep the server from using the index of a column that is not. */
    bool as_national = odbc->profile.parameters == PARAMETERS_TYPED && odbc->wide &&
                       (is_national || !survey->is_ascii);
    SQLSMALLINT c_type =
        odbc->wide && (as_national || !survey->is_ascii) ? SQL_C_WCHAR : SQL_C_CHAR;
    if (as_national)
        return (Form){ c_type, is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR, size };
    return (Form){ c_type, is_long ? SQL_LONGVARCHAR : SQL_VARCHAR, size };
}

static Form integer_form(const Odbc *odbc, const Survey *survey, SQLSMALLINT column)
{
    /* Whether SQL_TINYINT has a sign depends on the driver. */
    if (column == SQL_TINYINT || column == SQL_SMALLINT || column == SQL_INTEGER)
        return (Form){ SQL_C_CHAR, column == SQL_INTEGER ? SQL_INTEGER : SQL_SMALLINT };
    if (survey->fits_int64 && !odbc->profile.avoids_bigint)
        return (Form){ SQL_C_CHAR, SQL_BIGINT };
    return (Form){ SQL_C_CHAR, SQL_DECIMAL, MAX(survey->longest.size, UINT64_DIGITS) };
}

static Form decimal_form(const Survey *survey)
{
    const Cell *cell = &survey->longest;
    const char *point = cell->data ? memchr(cell->data, '.', cell->size) : NULL;

    if (survey->type && survey->type->precision > 0)
        return (Form){ SQL_C_CHAR, SQL_DECIMAL, survey->type->precision, survey->type->scale };
    return (Form){ SQL_C_CHAR, SQL_DECIMAL, MAX(cell->size - (point != NULL), 1),
                   point ? cell->data + cell->size - point - 1 : 0 };
}

/* Dates go as structs, since drivers guess at the century of a year in text. */
static Form typed_form(const Odbc *odbc, const Survey *survey, TypeKind kind)
{
    SQLSMALLINT column = survey->type ? native_sql_type(survey->type) : 0;
    int scale = survey->type ? survey->type->scale : 6;

    switch (kind) {
    case TYPE_BOOLEAN:
        return (Form){ SQL_C_CHAR, SQL_BIT, 1 };
    case TYPE_INTEGER:
        return integer_form(odbc, survey, column);
    case TYPE_DECIMAL:
        return decimal_form(survey);
    case TYPE_FLOAT:
        return (Form){ SQL_C_DOUBLE, column == SQL_REAL ? SQL_REAL : SQL_DOUBLE };
    case TYPE_DATE:
        return (Form){ SQL_C_TYPE_DATE, SQL_TYPE_DATE, 10 };
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return (Form){ SQL_C_TYPE_TIMESTAMP, SQL_TYPE_TIMESTAMP,
                       TIMESTAMP_LENGTH + (scale ? scale + 1 : 0), scale };
    case TYPE_TIME: /* ODBC's own has no fractions */
        return (Form){ SQL_C_CHAR, column == SQL_TYPE_TIME && !scale ? column : SQL_VARCHAR, 16 };
    case TYPE_UUID:
        return (Form){ SQL_C_CHAR, column == SQL_GUID ? SQL_GUID : SQL_VARCHAR, 36 };
    default:
        return text_form(odbc, survey);
    }
}

static Form choose_form(const Odbc *odbc, const Survey *survey)
{
    ParameterStyle style = odbc->profile.parameters;
    TypeKind kind = survey->longest.data ? survey->longest.kind
                    : survey->type       ? survey->type->kind
                                         : TYPE_TEXT;

    if (kind == TYPE_BINARY) {
        bool is_long = survey->longest.size > LONGEST_SHORT_VALUE;
        return (Form){ SQL_C_BINARY, is_long ? SQL_LONGVARBINARY : SQL_VARBINARY,
                       MAX(survey->longest.size, LONGEST_SHORT_VALUE) };
    }
    if (survey->has_early_date && (odbc->quirks & QUIRK_MODERN_DATES))
        return (Form){ SQL_C_CHAR, SQL_VARCHAR, LONGEST_SHORT_VALUE };
    if (style == PARAMETERS_TYPED)
        return typed_form(odbc, survey, kind);
    if (style == PARAMETERS_LOOSE && survey->fits_int64 &&
        (kind == TYPE_INTEGER || kind == TYPE_BOOLEAN))
        return (Form){ SQL_C_SBIGINT, SQL_BIGINT };
    if (style == PARAMETERS_LOOSE && kind == TYPE_FLOAT)
        return typed_form(odbc, survey, kind);
    return text_form(odbc, survey);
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

static bool survey_cell(Survey *survey, Cell cell, Fault **fault)
{
    if (!cell.data)
        return true;
    if (!survey->longest.data || cell.size > survey->longest.size)
        survey->longest = cell;
    if (cell.kind == TYPE_INTEGER)
        survey->fits_int64 &= parse_int64(cell, &(int64_t){ 0 });
    if (cell.kind == TYPE_DATE || cell.kind == TYPE_TIMESTAMP || cell.kind == TYPE_INSTANT)
        survey->has_early_date |= memcmp(cell.data, "1601", 4) < 0;
    if (cell.kind == TYPE_BINARY || is_ascii(cell))
        return true;
    survey->is_ascii = false;
    return check_code_page(survey->type, cell, fault);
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

static void store(Slot *slot, size_t row, Cell cell)
{
    void *value = slot->values + row * slot->width;

    slot->lengths[row] = cell.data ? (SQLLEN)cell.size : SQL_NULL_DATA;
    if (!cell.data)
        return;
    switch (slot->form.c_type) {
    case SQL_C_SBIGINT:
        parse_int64(cell, value);
        break;
    case SQL_C_DOUBLE:
        /* A server may widen a column's float to compare it, and 0.1 would then not match. */
        *(double *)value =
            slot->form.sql_type == SQL_REAL ? (float)cell_double(cell) : cell_double(cell);
        break;
    case SQL_C_TYPE_DATE:
    case SQL_C_TYPE_TIMESTAMP: {
        /* A date is the start of a timestamp. */
        SQL_TIMESTAMP_STRUCT timestamp = to_timestamp(cell);
        memcpy(value, &timestamp, slot->width);
        break;
    }
    case SQL_C_WCHAR:
        slot->lengths[row] = to_utf16(cell, value);
        break;
    default:
        *(char *)mempcpy(value, cell.data, cell.size) = '\0';
    }
}

static size_t width_for(Form form, size_t longest)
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
        return MAX(1UL << g_bit_storage(bytes - 1), LEAST_WIDTH);
    }
}

static bool is_ready(const Slot *slot, Form form, size_t width, size_t rows)
{
    return slot->form.c_type == form.c_type && slot->form.sql_type == form.sql_type &&
           slot->form.size == form.size && slot->form.digits == form.digits &&
           slot->width >= width && slot->capacity >= rows;
}

/* Given text where an integer belongs, Virtuoso stores 0, unless its driver has converted it. */
static bool adapt_loose_text(SQLHSTMT handle, guint position, Cell cell, Form *form, Fault **fault)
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
           fault_set(fault, FAULT_CONSTRAINT, "column %s cannot be null",
                     excerpt(span_of(column->name)).text);
}

static bool bind_one(Slot *slot, Odbc *odbc, SQLHSTMT handle, guint position, const Call *calls,
                     size_t count, Fault **fault)
{
    const Statement *statement = calls->statement;
    const Column *column = statement->columns ? statement->columns[position] : NULL;
    Survey survey = { column ? &column->type : NULL, .is_ascii = true, .fits_int64 = true };

    for (size_t row = 0; row < count; row++) {
        Cell cell = statement_cell(statement, calls[row].cells, position);
        if (!check_null(statement, column, cell, fault) || !survey_cell(&survey, cell, fault)) {
            if (fault && column)
                (*fault)->column = g_strdup(column->name);
            return false;
        }
    }

    Form form = choose_form(odbc, &survey);
    if (!column && survey.longest.kind == TYPE_TEXT && (odbc->quirks & QUIRK_NEVER_CASTS) &&
        !adapt_loose_text(handle, position, survey.longest, &form, fault))
        return false;
    size_t width = width_for(form, survey.longest.size);
    if (!is_ready(slot, form, width, count) || (odbc->quirks & QUIRK_KEEPS_LENGTHS)) {
        *slot = (Slot){ form, width, count, g_realloc_n(slot->values, count, width),
                        g_renew(SQLLEN, slot->lengths, count) };
        if (!SQL_SUCCEEDED(SQLBindParameter(handle, position + 1, SQL_PARAM_INPUT, form.c_type,
                                            form.sql_type, form.size, form.digits, slot->values,
                                            width, slot->lengths))) {
            slot->capacity = 0;
            return odbc_fail(odbc, SQL_HANDLE_STMT, handle, true, fault);
        }
    }
    for (size_t row = 0; row < count; row++)
        store(slot, row, statement_cell(statement, calls[row].cells, position));
    return true;
}

bool parameters_bind(Parameters *parameters, Odbc *odbc, SQLHSTMT handle, const Call *calls,
                     size_t count, Fault **fault)
{
    for (guint i = 0; i < parameters->count; i++) {
        if (!bind_one(&parameters->slots[i], odbc, handle, i, calls, count, fault))
            return false;
    }
    return true;
}
