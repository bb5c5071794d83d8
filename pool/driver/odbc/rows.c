/* A statement's results, as cells. */
#include <float.h>

#include "pool/driver/odbc/errors.h"
#include "pool/driver/odbc/execute.h"
#include "pool/driver/odbc/types.h"

enum {
    FIRST_PIECE = 512
};

typedef struct {
    guint count;
    Column *columns;
    Cell *cells;
    GString **values;
} OdbcRows;

static void result_clear(OdbcRows *result)
{
    for (guint i = 0; i < result->count; i++) {
        g_free(result->columns[i].name);
        type_clear(&result->columns[i].type);
        g_string_free(result->values[i], true);
    }
    g_free(result->columns);
    g_free(result->cells);
    g_free(result->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OdbcRows, result_clear)

static void describe_result(Odbc *odbc, SQLHSTMT statement, guint count, OdbcRows *result)
{
    *result =
        (OdbcRows){ count, g_new0(Column, count), g_new(Cell, count), g_new(GString *, count) };
    for (guint i = 0; i < count; i++) {
        /* Virtuoso's driver crashes when asked for a type's name, so ask only where needed.
         */
        g_autofree char *type_name = odbc->profile.types || odbc->profile.has_declared_types
                                         ? api_column_type_name(odbc->wide, statement, i + 1)
                                         : g_strdup("");
        TypeFacts facts = { .name = type_name, .digits = -1 };

        result->columns[i].name = api_column_name(odbc->wide, statement, i + 1, &facts.code);
        odbc_make_type(&odbc->profile, &facts, &result->columns[i].type);
        result->values[i] = g_string_sized_new(FIRST_PIECE);
    }
}

/* A value comes in pieces, each but the last with SQL_SUCCESS_WITH_INFO. */
static SQLRETURN get_data(SQLHSTMT statement, guint position, SQLSMALLINT c_type, GString *value,
                          bool *is_null)
{
    size_t ending = c_type == SQL_C_BINARY ? 0 : c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : 1;

    g_string_truncate(value, 0);
    for (size_t room = FIRST_PIECE;;) {
        size_t have = value->len;
        SQLLEN left = 0;

        g_string_set_size(value, have + room + ending);
        SQLRETURN got =
            SQLGetData(statement, position + 1, c_type, value->str + have, room + ending, &left);
        *is_null = SQL_SUCCEEDED(got) && left == SQL_NULL_DATA;
        if (!SQL_SUCCEEDED(got) || *is_null) {
            g_string_truncate(value, have);
            return got == SQL_NO_DATA ? SQL_SUCCESS : got;
        }
        bool is_last = left != SQL_NO_TOTAL && (size_t)left <= room;
        g_string_truncate(value, have + (is_last ? (size_t)left : room));
        if (is_last)
            return SQL_SUCCESS;
        room = left == SQL_NO_TOTAL ? room * 2 : left - room;
    }
}

static void trim_fraction(GString *value)
{
    if (!strchr(value->str, '.'))
        return;
    while (value->str[value->len - 1] == '0')
        g_string_truncate(value, value->len - 1);
    if (value->str[value->len - 1] == '.')
        g_string_truncate(value, value->len - 1);
}

/* SQL Server writes "2026-12-31 09:00:00.0000001 +09:00", with more decimals than GLib keeps. */
static void move_to_utc(GString *value)
{
    size_t whole = strcspn(value->str, ".");
    g_autofree char *fraction =
        g_strndup(value->str + whole, strspn(value->str + whole, ".0123456789"));
    g_autoptr(GString) text = g_string_new(value->str);

    g_string_erase(text, (gssize)whole, (gssize)strlen(fraction));
    g_string_replace(text, " +", "+", 1);
    g_string_replace(text, " -", "-", 1);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text->str, NULL);
    g_autoptr(GDateTime) utc = time ? g_date_time_to_utc(time) : NULL;
    g_autofree char *spelt = utc ? g_date_time_format(utc, "-%m-%d %H:%M:%S") : NULL;

    if (spelt)
        g_string_printf(value, "%04d%s%s", g_date_time_get_year(utc), spelt, fraction);
}

/* Drivers differ a little in how they write what ODBC leaves open. */
static void respell(TypeKind kind, GString *value)
{
    size_t sign = value->str[0] == '-';

    switch (kind) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
        while (value->str[sign] == '0' && g_ascii_isdigit(value->str[sign + 1]))
            g_string_erase(value, (gssize)sign, 1);
        if (value->str[sign] == '.')
            g_string_insert_c(value, sign, '0');
        break;
    case TYPE_UUID:
        g_string_ascii_down(value);
        break;
    case TYPE_INSTANT:
        move_to_utc(value);
        G_GNUC_FALLTHROUGH;
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
        trim_fraction(value);
        break;
    default:
        break;
    }
}

/* MariaDB's bits come as the bytes of a number, the highest first. */
static void spell_bits(GString *value)
{
    uint64_t number = 0;

    for (size_t i = 0; i < value->len; i++)
        number = number << 8 | (guchar)value->str[i];
    g_string_printf(value, "%" G_GUINT64_FORMAT, number);
}

static SQLRETURN get_double(SQLHSTMT statement, guint position, bool is_float, GString *value,
                            bool *is_null)
{
    double number = 0;
    SQLLEN length = 0;
    SQLRETURN got = SQLGetData(statement, position + 1, SQL_C_DOUBLE, &number, 0, &length);

    *is_null = length == SQL_NULL_DATA;
    /* A float gets its own fewest digits, in a double's notation: 1000000 and not 1e+06. */
    if (is_float)
        number = g_ascii_strtod(real_format(number, true, &(NumberText){ 0 }), NULL);
    g_string_assign(value, real_format(number, false, &(NumberText){ 0 }));
    return got;
}

static SQLRETURN get_timestamp(SQLHSTMT statement, guint position, bool with_time, GString *value,
                               bool *is_null)
{
    SQL_TIMESTAMP_STRUCT at = { 0 };
    SQLLEN length = 0;
    SQLRETURN got =
        SQLGetData(statement, position + 1, SQL_C_TYPE_TIMESTAMP, &at, sizeof at, &length);

    *is_null = length == SQL_NULL_DATA;
    g_string_printf(value, "%04d-%02d-%02d", at.year, at.month, at.day);
    if (with_time)
        g_string_append_printf(value, " %02d:%02d:%02d.%09u", at.hour, at.minute, at.second,
                               at.fraction);
    return got;
}

/* A driver that converts values by itself may write dates its own way, and cut floats short. */
static SQLSMALLINT c_type_for(const Odbc *odbc, const Type *type)
{
    bool converts = odbc->profile.parameters == PARAMETERS_TYPED;

    switch (type->kind) {
    case TYPE_BINARY:
        return SQL_C_BINARY;
    case TYPE_FLOAT:
        return converts || odbc->profile.has_mysql_types ? SQL_C_DOUBLE : SQL_C_CHAR;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
        return converts ? SQL_C_TYPE_TIMESTAMP : SQL_C_CHAR;
    case TYPE_TEXT:
    case TYPE_JSON:
    case TYPE_ENUM:
    case TYPE_ARRAY:
    case TYPE_OTHER:
        if (type->kind == TYPE_TEXT && (odbc->quirks & QUIRK_WIDE_STOPS_AT_NUL))
            return SQL_C_BINARY;
        return odbc->wide ? SQL_C_WCHAR : SQL_C_CHAR;
    default:
        return type->subkind == SUBKIND_BITS ? SQL_C_BINARY : SQL_C_CHAR;
    }
}

static bool decode_utf16(GString *value)
{
    size_t size;
    g_autofree char *text = api_from_utf16(value->str, value->len, &size);

    if (text)
        g_string_append_len(g_string_truncate(value, 0), text, size);
    return text != NULL;
}

static bool decode(const Type *type, SQLSMALLINT c_type, GString *value, Fault **fault)
{
    bool is_unicode = true;

    if (c_type == SQL_C_WCHAR)
        is_unicode = decode_utf16(value);
    else if (type->kind == TYPE_TEXT)
        is_unicode = utf8_is_valid((Span){ value->str, value->len });
    else if (c_type == SQL_C_BINARY && type->subkind == SUBKIND_BITS)
        spell_bits(value);
    return is_unicode ||
           fault_set(fault, FAULT_SQL_ERROR, "the database sent text that is not Unicode");
}

/* What psqlODBC makes of an infinity, or of a year past 9999. */
static bool is_garbled_time(const Type *type, const char *text)
{
    if (type->kind != TYPE_DATE && type->kind != TYPE_TIMESTAMP && type->kind != TYPE_INSTANT)
        return false;
    return strstr(text, "-00-00") || g_str_equal(text, "9999-12-31 23:59:59") ||
           g_str_equal(text, "9999-01-01 00:00:00 BC");
}

static bool check_exact(const Odbc *odbc, const Column *column, const char *text, Fault **fault)
{
    /* SQLite's ODBC driver keeps a float as 15 digits, which show no sign of what they lost. */
    if (odbc->profile.has_declared_types && column->type.kind == TYPE_FLOAT) {
        fault_set(fault, FAULT_SQL_ERROR, "column %s has floats, which SQLite's ODBC driver rounds",
                  QUOTED(column->name));
        return fault_hint(fault, "use a sqlite: URL, which reads them exactly");
    }
    /* Nor does a date that has lost its BC. It comes from users' SQL that could not be wrapped. */
    if (odbc->profile.has_postgres_types && odbc->base.dirty && column->type.kind == TYPE_DATE) {
        fault_set(fault, FAULT_SQL_ERROR, "column %s has dates, from which psqlODBC drops any BC",
                  QUOTED(column->name));
        return fault_hint(fault, "cast the column to text, or use a postgresql: URL");
    }
    if (odbc->profile.has_postgres_types && is_garbled_time(&column->type, text)) {
        fault_set(fault, FAULT_SQL_ERROR,
                  "column %s has \"%s\", which is how psqlODBC gives a time that it cannot read",
                  QUOTED(column->name), text);
        return fault_hint(fault, "cast the column to text, or use a postgresql: URL");
    }
    return true;
}

static bool read_cell(Odbc *odbc, SQLHSTMT statement, OdbcRows *result, guint position,
                      Fault **fault)
{
    const Type *type = &result->columns[position].type;
    TypeKind kind = type->kind;
    SQLSMALLINT c_type = c_type_for(odbc, type);
    GString *value = result->values[position];
    bool is_null;
    SQLRETURN got;

    if (c_type == SQL_C_DOUBLE)
        got = get_double(statement, position, type->precision == FLT_MANT_DIG, value, &is_null);
    else if (c_type == SQL_C_TYPE_TIMESTAMP)
        got = get_timestamp(statement, position, kind != TYPE_DATE, value, &is_null);
    else
        got = get_data(statement, position, c_type, value, &is_null);
    if (!SQL_SUCCEEDED(got))
        return odbc_fail(odbc, SQL_HANDLE_STMT, statement, false, fault);
    if (got == SQL_SUCCESS_WITH_INFO && !odbc_check_warnings(odbc, statement, false, fault))
        return false;
    if (!is_null && !check_exact(odbc, &result->columns[position], value->str, fault))
        return false;
    if (!decode(type, c_type, value, fault))
        return false;
    respell(kind, value);
    result->cells[position] =
        (Cell){ is_null ? NULL : value->str, value->len, kind == TYPE_ANY ? TYPE_TEXT : kind };
    return true;
}

static bool read_rows(Odbc *odbc, SQLHSTMT statement, guint columns, Call *call, Fault **fault)
{
    RowSink *sink = call->sink;
    g_auto(OdbcRows) result = { 0 };
    SQLRETURN fetched;

    if (sink)
        describe_result(odbc, statement, columns, &result);
    if (sink && sink->columns && !sink->columns(sink, result.columns, columns, fault))
        return false;
    for (call->count = 0; SQL_SUCCEEDED(fetched = SQLFetch(statement)); call->count++) {
        for (guint i = 0; i < result.count; i++) {
            if (!read_cell(odbc, statement, &result, i, fault))
                return false;
        }
        if (sink && !sink->row(sink, result.cells, columns, fault))
            return false;
    }
    return fetched == SQL_NO_DATA || odbc_fail(odbc, SQL_HANDLE_STMT, statement, true, fault);
}

bool odbc_read_columns(Odbc *odbc, SQLHSTMT statement, RowSink *sink, Fault **fault)
{
    g_auto(OdbcRows) result = { 0 };
    SQLSMALLINT count = 0;

    if (!SQL_SUCCEEDED(SQLNumResultCols(statement, &count)))
        return odbc_fail(odbc, SQL_HANDLE_STMT, statement, true, fault);
    describe_result(odbc, statement, count, &result);
    return sink->columns(sink, result.columns, result.count, fault);
}

bool odbc_read_results(Odbc *odbc, SQLHSTMT statement, SQLRETURN executed, Call *call,
                       bool is_array, Fault **fault)
{
    /* SQL_NO_DATA at first is a change that matched no row, and there may be more to come. */
    SQLRETURN result = executed == SQL_NO_DATA ? SQLMoreResults(statement) : executed;
    bool has_rows = false;

    for (call->count = 0; SQL_SUCCEEDED(result); result = SQLMoreResults(statement)) {
        SQLSMALLINT columns = 0;
        SQLLEN count = -1;

        if (result == SQL_SUCCESS_WITH_INFO &&
            !odbc_check_warnings(odbc, statement, is_array, fault))
            return false;
        SQLNumResultCols(statement, &columns);
        if (columns > 0 && !read_rows(odbc, statement, columns, call, fault))
            return false;
        has_rows |= columns > 0;
        /* Triggers' counts come before the statement's own. */
        if (!has_rows && SQL_SUCCEEDED(SQLRowCount(statement, &count)) && count >= 0)
            call->count = is_array ? call->count + count : count;
    }
    return result == SQL_NO_DATA || odbc_fail(odbc, SQL_HANDLE_STMT, statement, true, fault);
}
