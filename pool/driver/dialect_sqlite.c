#include "pool/driver/dialect_sqlite.h"

/* The first row whose word is in the declaration counts. */
static const struct {
    const char *word;
    TypeKind kind;
    int bits;
} known_types[] = {
    { "TINYINT", TYPE_INTEGER, 8 },
    { "SMALLINT", TYPE_INTEGER, 16 },
    { "INT2", TYPE_INTEGER, 16 },
    { "MEDIUMINT", TYPE_INTEGER, 24 },
    { "INT4", TYPE_INTEGER, 32 },
    { "INT", TYPE_INTEGER, 64 },
    { "INTEGER", TYPE_INTEGER, 64 },
    { "BIGINT", TYPE_INTEGER, 64 },
    { "INT8", TYPE_INTEGER, 64 },
    { "BOOL", TYPE_BOOLEAN },
    { "BOOLEAN", TYPE_BOOLEAN },
    { "DECIMAL", TYPE_DECIMAL },
    { "DEC", TYPE_DECIMAL },
    { "NUMERIC", TYPE_DECIMAL },
    { "NUMBER", TYPE_DECIMAL },
    { "MONEY", TYPE_DECIMAL },
    { "DATE", TYPE_DATE },
    { "TIMESTAMPTZ", TYPE_INSTANT },
    { "TIMESTAMP WITH", TYPE_INSTANT },
    { "TIMESTAMP", TYPE_TIMESTAMP },
    { "DATETIME", TYPE_TIMESTAMP },
    { "TIME", TYPE_TIME },
    { "UUID", TYPE_UUID },
    { "JSON", TYPE_JSON },
    { "JSONB", TYPE_JSON },
    { "STRING", TYPE_TEXT },
    { "BINARY", TYPE_BINARY },
    { "VARBINARY", TYPE_BINARY },
    { "BYTEA", TYPE_BINARY },
};

/* SQLite's own rules, in their order; whatever matches none has numeric affinity. */
static const struct {
    const char *part;
    TypeKind kind;
    uint32_t affinity;
} affinities[] = {
    { "INT", TYPE_ANY, NATIVE_NUMERIC_AFFINITY },
    { "CHAR", TYPE_TEXT, NATIVE_TEXT_AFFINITY },
    { "CLOB", TYPE_TEXT, NATIVE_TEXT_AFFINITY },
    { "TEXT", TYPE_TEXT, NATIVE_TEXT_AFFINITY },
    { "BLOB", TYPE_BINARY, 0 },
    { "REAL", TYPE_FLOAT, NATIVE_NUMERIC_AFFINITY },
    { "FLOA", TYPE_FLOAT, NATIVE_NUMERIC_AFFINITY },
    { "DOUB", TYPE_FLOAT, NATIVE_NUMERIC_AFFINITY },
};

static bool has_word(const char *words, const char *word)
{
    size_t size = strlen(word);

    for (const char *at = words; (at = strstr(at, word)); at++) {
        if ((at == words || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[size]))
            return true;
    }
    return false;
}

static void read_affinity(const char *words, Type *type)
{
    type->native = *words ? NATIVE_NUMERIC_AFFINITY : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(affinities); i++) {
        if (strstr(words, affinities[i].part)) {
            type->kind = affinities[i].kind;
            type->native = affinities[i].affinity;
            return;
        }
    }
}

static void read_kind(const char *words, Type *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_types); i++) {
        int bits = known_types[i].bits;
        if (!has_word(words, known_types[i].word))
            continue;
        type->kind = known_types[i].kind;
        if (bits)
            type_set_range(type, bits, has_word(words, "UNSIGNED"));
        type->max = MIN(type->max, INT64_MAX);
        return;
    }
}

/* From the numbers in brackets, as in VARCHAR(20) or DECIMAL(10, 2). */
static void read_limits(const char *words, Type *type)
{
    const char *bracket = strchr(words, '(');
    const char *comma = bracket ? strchr(bracket, ',') : NULL;
    int64_t first = bracket ? g_ascii_strtoll(bracket + 1, NULL, 10) : 0;
    int64_t second = comma ? g_ascii_strtoll(comma + 1, NULL, 10) : 0;

    first = CLAMP(first, 0, INT_MAX);
    switch (type->kind) {
    case TYPE_TEXT:
        type->max_chars = first;
        break;
    case TYPE_BINARY:
        type->max_bytes = first;
        break;
    case TYPE_DECIMAL:
        type->precision = first;
        type->scale = CLAMP(second, 0, first);
        break;
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        type->scale = bracket ? MIN(first, MICROSECOND_SCALE) : MICROSECOND_SCALE;
        break;
    default:
        break;
    }
}

void sqlite_parse_type(const char *declared, Type *type)
{
    g_autofree char *words = g_ascii_strup(declared ? declared : "", -1);

    *type = (Type){ .kind = TYPE_ANY, .name = g_strdup(declared ? declared : "") };
    read_affinity(words, type);
    read_kind(words, type);
    read_limits(words, type);

    bool as_text = type->native & NATIVE_TEXT_AFFINITY;
    if ((type->kind == TYPE_DECIMAL || type->kind == TYPE_ANY) && !as_text)
        type->exact_digits = DOUBLE_DIGITS;
    if (type->kind == TYPE_FLOAT)
        type->precision = 53;
    type->sorts_as_text = type->kind == TYPE_DECIMAL && as_text;
    type->has_infinities = type->kind == TYPE_FLOAT || type->sorts_as_text;
}

/* TEXT in a type's name gives it text affinity, under which SQLite leaves digits alone. */
static void append_decimal(GString *sql, int precision, int scale)
{
    bool fits_double = precision > 0 && precision <= DOUBLE_DIGITS;
    bool plain_limits = precision > 0 && scale >= 0 && scale <= precision;

    g_string_append(sql, fits_double && plain_limits ? "DECIMAL" : "DECIMAL_TEXT");
    if (plain_limits)
        g_string_append_printf(sql, "(%d,%d)", precision, scale);
}

bool sqlite_append_type(G_GNUC_UNUSED const Dialect *dialect, GString *sql, const Type *type,
                        G_GNUC_UNUSED bool in_key)
{
    static const char *const names[] = {
        [TYPE_OTHER] = "TEXT",          [TYPE_ANY] = "",
        [TYPE_BOOLEAN] = "BOOLEAN",     [TYPE_INTEGER] = "INTEGER",
        [TYPE_FLOAT] = "REAL",          [TYPE_TEXT] = "TEXT",
        [TYPE_BINARY] = "BLOB",         [TYPE_DATE] = "DATE",
        [TYPE_TIME] = "TIME",           [TYPE_TIMESTAMP] = "TIMESTAMP",
        [TYPE_INSTANT] = "TIMESTAMPTZ", [TYPE_UUID] = "UUID",
        [TYPE_JSON] = "JSON_TEXT",      [TYPE_ENUM] = "TEXT",
        [TYPE_ARRAY] = "JSON_TEXT",
    };

    if (type->kind == TYPE_DECIMAL && type->exact_digits && !type->precision)
        g_string_append(sql, "DECIMAL");
    else if (type->kind == TYPE_DECIMAL)
        append_decimal(sql, type->precision, type->scale);
    else if (type->kind == TYPE_INTEGER && type->max > INT64_MAX)
        append_decimal(sql, UINT64_DIGITS, 0);
    else if (type->kind == TYPE_TEXT && type->max_chars > 0)
        g_string_append_printf(sql, "VARCHAR(%" G_GINT64_FORMAT ")", type->max_chars);
    else
        g_string_append(sql, names[type->kind]);
    return true;
}
