#include "pool/driver/odbc/types.h"

#include <float.h>

#include "pool/driver/dialect_mysql.h"
#include "pool/driver/dialect_postgres.h"
#include "pool/driver/dialect_sqlite.h"

enum {
    NANOSECOND_DIGITS = 9, /* all that ODBC's timestamp has */
};

static const struct {
    SQLSMALLINT code;
    TypeKind kind;
    int bits;
} codes[] = {
    { SQL_BIT, TYPE_BOOLEAN },
    { SQL_TINYINT, TYPE_INTEGER, 8 },
    { SQL_SMALLINT, TYPE_INTEGER, 16 },
    { SQL_INTEGER, TYPE_INTEGER, 32 },
    { SQL_BIGINT, TYPE_INTEGER, 64 },
    { SQL_DECIMAL, TYPE_DECIMAL },
    { SQL_NUMERIC, TYPE_DECIMAL },
    { SQL_REAL, TYPE_FLOAT, 24 },
    { SQL_FLOAT, TYPE_FLOAT, 53 },
    { SQL_DOUBLE, TYPE_FLOAT, 53 },
    { SQL_CHAR, TYPE_TEXT },
    { SQL_VARCHAR, TYPE_TEXT },
    { SQL_LONGVARCHAR, TYPE_TEXT },
    { SQL_WCHAR, TYPE_TEXT },
    { SQL_WVARCHAR, TYPE_TEXT },
    { SQL_WLONGVARCHAR, TYPE_TEXT },
    { SQL_BINARY, TYPE_BINARY },
    { SQL_VARBINARY, TYPE_BINARY },
    { SQL_LONGVARBINARY, TYPE_BINARY },
    { SQL_TYPE_DATE, TYPE_DATE },
    { SQL_DATE, TYPE_DATE },
    { SQL_TYPE_TIME, TYPE_TIME },
    { SQL_TIME, TYPE_TIME },
    { SQL_TYPE_TIMESTAMP, TYPE_TIMESTAMP },
    { SQL_TIMESTAMP, TYPE_TIMESTAMP },
    { SQL_GUID, TYPE_UUID },
};

/* "timestamp(6) with time zone" is known as "timestamp with time zone". */
static char *without_brackets(const char *name)
{
    const char *open = strchr(name, '(');
    const char *close = open ? strrchr(open, ')') : NULL;
    g_autofree char *head = g_strndup(name, close ? (size_t)(open - name) : strlen(name));

    return g_strconcat(head, close && !strstr(close, "unsigned") ? close + 1 : "", NULL);
}

static KnownType recognize(const Profile *profile, SQLSMALLINT code, const char *name)
{
    g_autofree char *bare = without_brackets(name);

    for (const KnownType *known = profile->types; known && known->name; known++) {
        if (g_str_equal(known->name, name) || g_str_equal(known->name, bare))
            return *known;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        if (codes[i].code == code)
            return (KnownType){ .kind = codes[i].kind, .bits = codes[i].bits };
    }
    return (KnownType){ .kind = TYPE_OTHER };
}

/* Drivers make up a size for a type that has none, so the brackets of its name override it.
 */
static void read_brackets(const char *name, bool is_time, int64_t *size, int *digits)
{
    const char *open = strchr(name, '(');
    char *end;

    if (!open)
        return;
    *size = g_ascii_strtoll(open + 1, &end, 10);
    if (is_time)
        *digits = end > open + 1 ? *size : MICROSECOND_SCALE;
    else
        *digits = *end == ',' ? g_ascii_strtoll(end + 1, NULL, 10) : 0;
}

static void set_limits(Type *type, const KnownType *known, const TypeFacts *facts)
{
    bool is_time =
        type->kind == TYPE_TIME || type->kind == TYPE_TIMESTAMP || type->kind == TYPE_INSTANT;
    bool is_long = facts->code == SQL_LONGVARCHAR || facts->code == SQL_WLONGVARCHAR ||
                   facts->code == SQL_LONGVARBINARY;
    int64_t size = is_long ? 0 : facts->size;
    int digits = facts->digits;

    read_brackets(facts->name, is_time, &size, &digits);
    size = CLAMP(size, 0, INT_MAX);
    if (is_time) {
        type->scale = digits < 0 ? MICROSECOND_SCALE : MIN(digits, NANOSECOND_DIGITS);
        type->grain = known->grain;
    } else if (type->kind == TYPE_INTEGER) {
        type_set_range(type, known->bits, known->is_unsigned);
    } else if (type->kind == TYPE_DECIMAL && digits >= 0 && digits <= size) {
        type->precision = size;
        type->scale = digits;
    } else if (type->kind == TYPE_FLOAT) {
        type->precision = known->bits;
    } else if (type->kind == TYPE_TEXT) {
        type->max_chars = size;
    } else if (type->kind == TYPE_BINARY) {
        type->max_bytes = size;
    } else if (type->kind == TYPE_ENUM) {
        type->labels = mysql_parse_labels(facts->name);
    }
}

/* As users would write it. Empty brackets only say that the size is made up. */
static char *display_name(const Type *type, const char *name)
{
    int64_t length = MAX(type->max_chars, type->max_bytes);

    if (g_str_has_suffix(name, "()"))
        return g_strndup(name, strlen(name) - strlen("()"));
    if (!strchr(name, '(') && length > 0)
        return g_strdup_printf("%s(%" G_GINT64_FORMAT ")", name, length);
    if (!strchr(name, '(') && type->kind == TYPE_DECIMAL && type->precision > 0)
        return g_strdup_printf("%s(%d,%d)", name, type->precision, type->scale);
    return g_strdup(name);
}

/* The server would change these values without a word, and ODBC's codes do not show it. */
static void adapt_mysql_type(Type *type, const char *name)
{
    int64_t size = 64;
    int digits = 0;

    read_brackets(name, false, &size, &digits);
    if (g_str_has_prefix(name, "bit")) {
        type->kind = type->kind == TYPE_BOOLEAN ? TYPE_BOOLEAN : TYPE_INTEGER;
        type->subkind = SUBKIND_BITS;
        type->max = UINT64_MAX >> (64 - CLAMP(size, 1, 64));
        type->max_bytes = 0;
    } else if (type->kind == TYPE_BOOLEAN) {
        type_set_range(type, CHAR_BIT, type->is_unsigned);
    } else if (type->kind == TYPE_FLOAT && strchr(name, ',')) {
        type->kind = TYPE_DECIMAL;
        type->exact_digits = type->precision == FLT_MANT_DIG ? FLT_DIG : DBL_DIG;
        type->precision = (int)size;
        type->scale = digits;
    }
}

static void make_scalar(const Profile *profile, const TypeFacts *facts, Type *type)
{
    g_autofree char *name = g_ascii_strdown(facts->name, -1);
    KnownType known = recognize(profile, facts->code, name);

    if (g_str_has_prefix(name, "interval"))
        known.kind = TYPE_OTHER;
    known.is_unsigned |= strstr(name, "unsigned") != NULL;
    *type = (Type){ .kind = known.kind,
                    .is_unsigned = known.is_unsigned,
                    .refuses_nul = profile->refuses_nul,
                    .refuses_empty = profile->refuses_empty,
                    .has_infinities = profile->has_infinities,
                    .has_far_years = profile->has_postgres_types,
                    .native = facts->code_page << 16 | (uint16_t)facts->code };
    set_limits(type, &known, facts);
    if (profile->has_postgres_types)
        postgres_set_subkind(type, facts->name);
    if (type->subkind != SUBKIND_NONE)
        type->kind = TYPE_OTHER;
    if (profile->has_mysql_types) {
        adapt_mysql_type(type, name);
        mysql_set_subkind(type, facts->name);
    }
    if (type->kind == TYPE_JSON && profile->rounds_json_numbers)
        type->exact_digits = DBL_DIG;
    type->name =
        type->subkind == SUBKIND_MONEY ? g_strdup("money") : display_name(type, facts->name);
}

void odbc_make_type(const Profile *profile, const TypeFacts *facts, Type *type)
{
    if (profile->has_declared_types) {
        sqlite_parse_type(facts->name, type);
        type->native = 0;
    } else if (facts->name[0] == '_') {
        /* PostgreSQL names an array after its elements. */
        *type = (Type){ .kind = TYPE_ARRAY, .element = g_new(Type, 1) };
        make_scalar(profile, &(TypeFacts){ .name = facts->name + 1, .digits = -1 }, type->element);
        type->name = g_strconcat(type->element->name, "[]", NULL);
    } else {
        make_scalar(profile, facts, type);
    }
}
