/* The engine's name for a type of Penstock's. */
#include "pool/driver/dialect_sqlite.h"
#include "pool/driver/odbc/profile/profile.h"

enum {
    MAX_SCALE = 30,
    UUID_LENGTH = 36,
    TIME_LENGTH = 15,
    KEY_LENGTH = 200, /* for a key of any length, which no index could hold */
};

static bool append_name(const Ddl *ddl, GString *sql, DdlType name, int64_t length)
{
    if (!ddl->names[name])
        return false;

    g_autofree char *filled = profile_fill(ddl->names[name], "%" G_GINT64_FORMAT, length);
    g_string_append(sql, filled);
    return true;
}

static bool append_decimal(const Ddl *ddl, GString *sql, int precision, int scale)
{
    if ((precision <= 0 || precision > ddl->max_digits) &&
        append_name(ddl, sql, DDL_ANY_DECIMAL, 0))
        return true;
    if (precision > ddl->max_digits || !ddl->names[DDL_DECIMAL])
        return false;
    /* The widest that the engine has; a value that it would round is refused when it is written. */
    if (precision <= 0) {
        precision = ddl->max_digits;
        scale = MIN(precision / 2, MAX_SCALE);
    }

    g_autofree char *filled = profile_fill(ddl->names[DDL_DECIMAL], "%d, %d", precision, scale);
    g_string_append(sql, filled);
    return true;
}

static bool append_integer(const Ddl *ddl, GString *sql, const Type *type)
{
    return (type->min >= INT32_MIN && type->max <= INT32_MAX &&
            append_name(ddl, sql, DDL_INTEGER, 0)) ||
           (type->max <= INT64_MAX && append_name(ddl, sql, DDL_BIGINT, 0)) ||
           append_decimal(ddl, sql, UINT64_DIGITS, 0);
}

static bool append_text(const Ddl *ddl, GString *sql, int64_t characters, bool in_key)
{
    int64_t length =
        (characters || !in_key ? characters : KEY_LENGTH) * MAX(ddl->units_per_character, 1);

    if (length == 0 || length > ddl->max_length)
        return append_name(ddl, sql, DDL_TEXT, 0);
    return (in_key && append_name(ddl, sql, DDL_KEY_VARCHAR, length)) ||
           append_name(ddl, sql, DDL_VARCHAR, length);
}

static bool append_binary(const Ddl *ddl, GString *sql, int64_t bytes, bool in_key)
{
    int64_t length = bytes || !in_key ? bytes : KEY_LENGTH;

    return (length > 0 && length <= ddl->max_length &&
            append_name(ddl, sql, DDL_VARBINARY, length)) ||
           append_name(ddl, sql, DDL_BLOB, 0);
}

bool odbc_append_type(const Dialect *dialect, GString *sql, const Type *type, bool in_key)
{
    const Profile *profile = (const Profile *)dialect;
    const Ddl *ddl = &profile->ddl;

    if (profile->has_declared_types)
        return sqlite_append_type(dialect, sql, type, in_key);

    switch (type->kind) {
    case TYPE_BOOLEAN:
        return append_name(ddl, sql, DDL_BOOLEAN, 0) || append_name(ddl, sql, DDL_INTEGER, 0);
    case TYPE_INTEGER:
        return append_integer(ddl, sql, type);
    case TYPE_DECIMAL:
        return append_decimal(ddl, sql, type->precision, type->scale);
    case TYPE_FLOAT:
        return append_name(ddl, sql, DDL_DOUBLE, 0);
    case TYPE_BINARY:
        return append_binary(ddl, sql, type->max_bytes, in_key);
    case TYPE_DATE:
        return append_name(ddl, sql, DDL_DATE, 0);
    case TYPE_TIME:
        return append_name(ddl, sql, DDL_TIME, 0) || append_text(ddl, sql, TIME_LENGTH, in_key);
    case TYPE_INSTANT:
        return append_name(ddl, sql, DDL_INSTANT, 0) || append_name(ddl, sql, DDL_TIMESTAMP, 0);
    case TYPE_TIMESTAMP:
        return append_name(ddl, sql, DDL_TIMESTAMP, 0);
    case TYPE_UUID:
        return append_name(ddl, sql, DDL_UUID, 0) || append_text(ddl, sql, UUID_LENGTH, in_key);
    case TYPE_JSON:
    case TYPE_ARRAY:
        return append_name(ddl, sql, DDL_JSON, 0) || append_text(ddl, sql, 0, in_key);
    default:
        return append_text(ddl, sql, type->max_chars, in_key);
    }
}
