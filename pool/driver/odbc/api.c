#include "pool/driver/odbc/api.h"

#define CALL(wide, function, ...) ((wide) ? function##W(__VA_ARGS__) : function(__VA_ARGS__))

/* Room for a name or a message in either form, which always ends in zeros. */
typedef struct {
    SQLWCHAR units[2048];
} TextBuffer;

enum {
    BUFFER_LENGTH = 2000 /* in bytes or in units, whichever a call counts */
};

char *api_from_utf16(const void *text, size_t bytes, size_t *size)
{
    gsize written = 0;
    char *utf8 =
        g_convert(text, bytes, "UTF-8", G_BYTE_ORDER == G_BIG_ENDIAN ? "UTF-16BE" : "UTF-16LE",
                  NULL, &written, NULL);

    *size = written;
    return utf8;
}

static void *encode(bool wide, const char *text)
{
    if (!wide || !text)
        return g_strdup(text);

    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_utf8_to_utf16(valid, -1, NULL, NULL, NULL);
}

static char *decode(bool wide, const TextBuffer *buffer)
{
    char *text = wide ? g_utf16_to_utf8(buffer->units, -1, &(glong){ 0 }, NULL, NULL)
                      : g_utf8_make_valid((const char *)buffer->units, -1);

    return text ? text : g_strdup("");
}

SQLRETURN api_connect(bool wide, SQLHDBC connection, const char *attributes)
{
    g_autofree void *text = encode(wide, attributes);

    return CALL(wide, SQLDriverConnect, connection, NULL, text, SQL_NTS, NULL, 0, NULL,
                SQL_DRIVER_NOPROMPT);
}

SQLRETURN api_prepare(bool wide, SQLHSTMT statement, const char *sql)
{
    g_autofree void *text = encode(wide, sql);

    return CALL(wide, SQLPrepare, statement, text, SQL_NTS);
}

SQLRETURN api_execute_direct(bool wide, SQLHSTMT statement, const char *sql)
{
    g_autofree void *text = encode(wide, sql);

    return CALL(wide, SQLExecDirect, statement, text, SQL_NTS);
}

#define NAME(text) text, (text) ? SQL_NTS : 0
#define NO_NAME NULL, 0

SQLRETURN api_list(bool wide, SQLHSTMT statement, CatalogFunction listing, const char *catalog,
                   const char *schema, const char *table)
{
    g_autofree void *c = encode(wide, catalog);
    g_autofree void *s = encode(wide, schema);
    g_autofree void *t = encode(wide, table);

    switch (listing) {
    case LIST_TYPES:
        return CALL(wide, SQLGetTypeInfo, statement, SQL_ALL_TYPES);
    case LIST_TABLES:
        return CALL(wide, SQLTables, statement, NAME(c), NAME(s), NAME(t), NO_NAME);
    case LIST_COLUMNS:
        return CALL(wide, SQLColumns, statement, NAME(c), NAME(s), NAME(t), NO_NAME);
    case LIST_PRIMARY_KEY:
        return CALL(wide, SQLPrimaryKeys, statement, NAME(c), NAME(s), NAME(t));
    case LIST_UNIQUE_INDEXES:
        return CALL(wide, SQLStatistics, statement, NAME(c), NAME(s), NAME(t), SQL_INDEX_UNIQUE,
                    SQL_QUICK);
    case LIST_PARENTS:
        return CALL(wide, SQLForeignKeys, statement, NO_NAME, NO_NAME, NO_NAME, NAME(c), NAME(s),
                    NAME(t));
    }
    g_assert_not_reached();
}

char *api_info(bool wide, SQLHDBC connection, SQLUSMALLINT item)
{
    TextBuffer buffer = { 0 };

    CALL(wide, SQLGetInfo, connection, item, buffer.units, BUFFER_LENGTH, &(SQLSMALLINT){ 0 });
    return decode(wide, &buffer);
}

SQLUINTEGER api_info_number(SQLHDBC connection, SQLUSMALLINT item, bool is_16_bits)
{
    SQLUSMALLINT small = 0;
    SQLUINTEGER large = 0;

    SQLGetInfo(connection, item, is_16_bits ? (void *)&small : (void *)&large, 0, NULL);
    return is_16_bits ? small : large;
}

char *api_column_name(bool wide, SQLHSTMT statement, SQLUSMALLINT number, SQLSMALLINT *type)
{
    TextBuffer buffer = { 0 };

    CALL(wide, SQLDescribeCol, statement, number, (void *)buffer.units, BUFFER_LENGTH,
         &(SQLSMALLINT){ 0 }, type, &(SQLULEN){ 0 }, &(SQLSMALLINT){ 0 }, &(SQLSMALLINT){ 0 });
    return decode(wide, &buffer);
}

char *api_column_type_name(bool wide, SQLHSTMT statement, SQLUSMALLINT number)
{
    TextBuffer buffer = { 0 };

    CALL(wide, SQLColAttribute, statement, number, SQL_DESC_TYPE_NAME, buffer.units, BUFFER_LENGTH,
         &(SQLSMALLINT){ 0 }, NULL);
    return decode(wide, &buffer);
}

bool api_diagnostic(bool wide, SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number,
                    Diagnostic *diagnostic)
{
    TextBuffer state = { 0 }, message = { 0 };

    *diagnostic = (Diagnostic){ 0 };
    if (!SQL_SUCCEEDED(CALL(wide, SQLGetDiagRec, type, handle, number, (void *)state.units,
                            &diagnostic->native, (void *)message.units, BUFFER_LENGTH,
                            &(SQLSMALLINT){ 0 })))
        return false;

    g_autofree char *code = decode(wide, &state);
    g_strlcpy(diagnostic->state, code, sizeof diagnostic->state);
    diagnostic->message = decode(wide, &message);
    return true;
}
