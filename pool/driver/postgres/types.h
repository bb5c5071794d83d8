/* PostgreSQL's built-in types. `Type.native` is a type's OID; for a domain, that of its base. */
#pragma once

#include <libpq-fe.h>

#include "pool/driver/dialect.h"

/* These never change from one version of the server to the next. */
enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_CHAR = 18,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_JSON = 114,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_MONEY = 790,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_INTERVAL = 1186,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

/* Fills a zeroed type. False, leaving TYPE_OTHER and `native`, if only the catalog knows it. */
bool pg_builtin_type(Type *type, Oid oid, int modifier);

/* The name of a built-in type that is not an array, or NULL. It implies no length. */
const char *pg_builtin_name(Oid oid);

/* Appends `::type`, for a cast that never cuts or rounds a value as one with a length would. */
void pg_append_cast(GString *sql, const Type *type);

/* Dialect.append_type */
bool pg_append_type(const Dialect *dialect, GString *sql, const Type *type, bool in_key);
