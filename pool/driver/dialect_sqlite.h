/*
 * SQLite would store anything anywhere, so a column is held to the type that it was declared with,
 * whether it is reached directly or through ODBC.
 */
#pragma once

#include "pool/driver/dialect.h"

/* Type.native: how SQLite converts what a column is given, and what it leaves to the driver. */
enum {
    NATIVE_TEXT_AFFINITY = 1 << 0,
    NATIVE_NUMERIC_AFFINITY = 1 << 1,
    NATIVE_NULLABLE_KEY = 1 << 2, /* part of a primary key in which SQLite would allow NULL */
};

enum {
    DOUBLE_DIGITS = 15 /* any decimal of this many digits survives being a double */
};

/* `declared` is NULL or empty for a column without a type. */
void sqlite_parse_type(const char *declared, Type *type);

/* Dialect.append_type */
bool sqlite_append_type(const Dialect *dialect, GString *sql, const Type *type, bool in_key);
