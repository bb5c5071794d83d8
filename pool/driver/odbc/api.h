/*
 * ODBC has each call that takes text twice: in UTF-16 and in bytes. The driver manager's own
 * translation between them loses characters, so each driver is called in the form that it has.
 * All text here is UTF-8, and `wide` chooses the form.
 */
#pragma once

#include <glib.h>
#include <sql.h>
#include <sqlext.h>
#include <stdbool.h>

typedef struct {
    char state[SQL_SQLSTATE_SIZE + 1];
    SQLINTEGER native;
    char *message; /* the caller frees it */
} Diagnostic;

typedef enum {
    LIST_TABLES,
    LIST_COLUMNS,
    LIST_PRIMARY_KEY,
    LIST_UNIQUE_INDEXES,
    LIST_PARENTS,
    LIST_TYPES,
} CatalogFunction;

/* ODBC passes integers where it declares pointers. */
static inline SQLPOINTER api_integer(SQLULEN value)
{
    return GSIZE_TO_POINTER(value);
}

char *api_from_utf16(const void *text, size_t bytes, size_t *size);

SQLRETURN api_connect(bool wide, SQLHDBC connection, const char *attributes);
SQLRETURN api_prepare(bool wide, SQLHSTMT statement, const char *sql);
SQLRETURN api_execute_direct(bool wide, SQLHSTMT statement, const char *sql);
SQLRETURN api_list(bool wide, SQLHSTMT statement, CatalogFunction listing, const char *catalog,
                   const char *schema, const char *table);

SQLUINTEGER api_info_number(SQLHDBC connection, SQLUSMALLINT item, bool is_16_bits);

/* Each gives "" for what the driver does not know. */
char *api_info(bool wide, SQLHDBC connection, SQLUSMALLINT item);
char *api_column_name(bool wide, SQLHSTMT statement, SQLUSMALLINT number, SQLSMALLINT *type);
char *api_column_type_name(bool wide, SQLHSTMT statement, SQLUSMALLINT number);

/* `number` counts from 1; false past the last. */
bool api_diagnostic(bool wide, SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number,
                    Diagnostic *diagnostic);
