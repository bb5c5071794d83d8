#include "pool/driver/mariadb/types.h"

#include "pool/driver/dialect_mysql.h"

enum {
    BINARY_CHARSET = 63,
    MAX_DIGITS = 65,
    MAX_DECIMALS = 30,
    /* Three of these fit in an index entry, which has 3,072 bytes. */
    KEY_LENGTH = 255,
    MAX_KEY_LENGTH = 768,
    /* All of a row's VARCHARs share 65,535 bytes. */
    MAX_VARCHAR = 255,
};

typedef struct {
    const char *name;
    enum enum_field_types field;
    TypeKind kind;
    int bits; /* of an integer, or of a float's significand */
} MariadbType;

/* Integers come in order of size. A result's column has the first type with its code. */
static const MariadbType known[] = {
    { "tinyint", MYSQL_TYPE_TINY, TYPE_INTEGER, 8 },
    { "smallint", MYSQL_TYPE_SHORT, TYPE_INTEGER, 16 },
    { "mediumint", MYSQL_TYPE_INT24, TYPE_INTEGER, 24 },
    { "int", MYSQL_TYPE_LONG, TYPE_INTEGER, 32 },
    { "bigint", MYSQL_TYPE_LONGLONG, TYPE_INTEGER, 64 },
    { "bit", MYSQL_TYPE_BIT, TYPE_INTEGER },
    { "year", MYSQL_TYPE_YEAR, TYPE_INTEGER },
    { "decimal", MYSQL_TYPE_NEWDECIMAL, TYPE_DECIMAL },
    { "float", MYSQL_TYPE_FLOAT, TYPE_FLOAT, 24 },
    { "double", MYSQL_TYPE_DOUBLE, TYPE_FLOAT, 53 },
    { "date", MYSQL_TYPE_DATE, TYPE_DATE },
    { "time", MYSQL_TYPE_TIME, TYPE_TIME },
    { "datetime", MYSQL_TYPE_DATETIME, TYPE_TIMESTAMP },
    { "timestamp", MYSQL_TYPE_TIMESTAMP, TYPE_INSTANT },
    { "json", MYSQL_TYPE_JSON, TYPE_JSON },
    { "varchar", MYSQL_TYPE_VAR_STRING, TYPE_TEXT },
    { "char", MYSQL_TYPE_STRING, TYPE_TEXT },
    { "uuid", MYSQL_TYPE_STRING, TYPE_UUID },
    { "enum", MYSQL_TYPE_ENUM, TYPE_ENUM },
    { "geometry", MYSQL_TYPE_GEOMETRY, TYPE_BINARY },
    { "text", MYSQL_TYPE_BLOB, TYPE_TEXT },
    { "mediumtext", MYSQL_TYPE_MEDIUM_BLOB, TYPE_TEXT },
    { "longtext", MYSQL_TYPE_LONG_BLOB, TYPE_TEXT },
    { "tinytext", MYSQL_TYPE_TINY_BLOB, TYPE_TEXT },
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* `size` and `decimals` are the numbers in parentheses; -1 where there is none. */
static Type type_of(const Mariadb *maria, const MariadbType *base, int size, int decimals,
                    bool is_unsigned)
{
    Type type = { .kind = base->kind, .native = base->field };

    if (base->kind == TYPE_INTEGER) {
        bool is_bit = base->field == MYSQL_TYPE_BIT;
        type_set_range(&type, is_bit ? size : base->bits, is_bit || is_unsigned);
        type.subkind = is_bit ? SUBKIND_BITS : SUBKIND_NONE;
        if (size == 1 && (is_bit || (base->bits == 8 && maria->settings.tinyint1_is_boolean)))
            type.kind = TYPE_BOOLEAN;
    } else if (base->kind == TYPE_FLOAT && decimals < 0) {
        type.precision = base->bits;
        type.is_unsigned = is_unsigned;
    } else if (base->kind == TYPE_FLOAT || base->kind == TYPE_DECIMAL) {
        /* FLOAT(7,2) rounds as a decimal does, and then to the digits that it can keep. */
        type.kind = TYPE_DECIMAL;
        type.precision = size;
        type.scale = decimals;
        type.exact_digits = base->bits == 24 ? FLT_DIG : base->bits == 53 ? DBL_DIG : 0;
        type.is_unsigned = is_unsigned;
    } else if (base->kind >= TYPE_TIME && base->kind <= TYPE_INSTANT) {
        type.scale = CLAMP(size, 0, MICROSECOND_SCALE);
    } else if (base->kind == TYPE_JSON && !maria->is_mariadb) {
        type.exact_digits = DBL_DIG;
    }
    return type;
}

static Equality equality_of(const Type *type, const DeclaredType *declared)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
    case TYPE_DATE:
    case TYPE_UUID:
    case TYPE_ENUM:
        return EQUALITY_BYTES;
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return type->scale == 0 ? EQUALITY_BYTES : EQUALITY_UNKNOWN;
    case TYPE_BINARY:
        return g_str_has_suffix(declared->data_type, "binary") ? EQUALITY_BYTES : EQUALITY_UNKNOWN;
    case TYPE_TEXT:
        return mysql_text_equality(declared->column_type, declared->collation);
    default:
        return EQUALITY_UNKNOWN;
    }
}

static Type unlisted_type(const DeclaredType *declared)
{
    bool is_binary = matches("binary$|blob$", declared->data_type);

    return (Type){ .kind = is_binary ? TYPE_BINARY : TYPE_OTHER };
}

void mariadb_declared_type(const Mariadb *maria, const DeclaredType *declared, Column *column)
{
    const char *open = strchr(declared->column_type, '(');
    const char *comma = open ? strchr(open, ',') : NULL;
    Type type = unlisted_type(declared);

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_str_equal(known[i].name, declared->data_type))
            type = type_of(maria, &known[i], open ? (int)strtol(open + 1, NULL, 10) : -1,
                           comma ? (int)strtol(comma + 1, NULL, 10) : -1,
                           strstr(declared->column_type, " unsigned"));
    }
    type.name = g_strdup(declared->column_type);
    mysql_set_subkind(&type, declared->column_type);

    if (type.kind == TYPE_TEXT)
        type.max_chars = g_ascii_strtoll(declared->max_chars, NULL, 10);
    if (type.kind == TYPE_BINARY ||
        (g_str_has_suffix(declared->data_type, "text") && matches("^utf8", declared->collation))) {
        type.max_chars = 0;
        type.max_bytes = g_ascii_strtoll(declared->max_bytes, NULL, 10);
    }
    /* The catalog shows a question mark for each character past U+FFFF. */
    if (type.kind == TYPE_ENUM && strchr(declared->column_type, '?'))
        type.kind = TYPE_OTHER;
    if (type.kind == TYPE_ENUM)
        type.labels = mysql_parse_labels(declared->column_type);

    column->type = type;
    column->equality = equality_of(&type, declared);
}

static bool field_has(const MYSQL_FIELD *field, enum mariadb_field_attr_t attribute,
                      const char *value)
{
    MARIADB_CONST_STRING found;

    mariadb_field_attr(&found, field, attribute);
    return span_equal((Span){ found.str, found.length }, span_of(value));
}

Type mariadb_field_type(const Mariadb *maria, const MYSQL_FIELD *field)
{
    const MariadbType *base = known;

    while (base < known + G_N_ELEMENTS(known) && base->field != field->type)
        base++;
    if (base == known + G_N_ELEMENTS(known))
        return (Type){ .kind = field->charsetnr == BINARY_CHARSET && field->type != MYSQL_TYPE_NULL
                                   ? TYPE_BINARY
                                   : TYPE_TEXT };

    bool is_unsigned = field->flags & UNSIGNED_FLAG;
    int decimals = (int)field->decimals;
    int size = base->kind == TYPE_INTEGER   ? (int)field->length
               : base->kind == TYPE_DECIMAL ? (int)field->length - (decimals > 0) - !is_unsigned
                                            : decimals;
    Type type = type_of(maria, base, size, base->kind == TYPE_DECIMAL ? decimals : -1, is_unsigned);

    mysql_set_subkind(&type, base->name);
    if (field_has(field, MARIADB_FIELD_ATTR_FORMAT_NAME, "json"))
        type.kind = TYPE_JSON;
    else if (field_has(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid"))
        type.kind = TYPE_UUID;
    else if (type.kind == TYPE_TEXT && field->charsetnr == BINARY_CHARSET)
        type.kind = TYPE_BINARY;
    return type;
}

static void append_integer(GString *sql, const Type *type)
{
    bool is_unsigned = type->min >= 0 && type->max > 0;

    for (const MariadbType *base = known; base->bits; base++) {
        for (int unsigned_too = 0; unsigned_too <= is_unsigned; unsigned_too++) {
            Type range;
            type_set_range(&range, base->bits, unsigned_too);
            if (range.min <= type->min && range.max >= type->max) {
                g_string_append_printf(sql, "%s%s", base->name, unsigned_too ? " unsigned" : "");
                return;
            }
        }
    }
    g_string_append(sql, "decimal(20,0)");
}

static bool append_decimal(GString *sql, const Type *type)
{
    int scale = type->precision ? MAX(type->scale, 0) : MAX_DECIMALS;
    int digits = type->precision ? MAX(type->precision - type->scale, 0) + scale : MAX_DIGITS;

    g_string_append_printf(sql, "decimal(%d,%d)", digits, scale);
    return digits <= MAX_DIGITS && scale <= MAX_DECIMALS;
}

static void append_string(GString *sql, int64_t length, bool in_key, const char *sized,
                          const char *unlimited)
{
    if (length > 0 && length <= (in_key ? MAX_KEY_LENGTH : MAX_VARCHAR))
        g_string_append_printf(sql, "%s(%d)", sized, (int)length);
    else if (in_key)
        g_string_append_printf(sql, "%s(%d)", sized, KEY_LENGTH);
    else
        g_string_append(sql, unlimited);
}

static bool append_type(G_GNUC_UNUSED const Dialect *dialect, GString *sql, const Type *type,
                        bool in_key)
{
    static const char *const plain[] = {
        [TYPE_BOOLEAN] = "boolean",
        [TYPE_FLOAT] = "double",
        [TYPE_DATE] = "date",
        [TYPE_TIME] = "time(6)",
        [TYPE_TIMESTAMP] = "datetime(6)",
        [TYPE_INSTANT] = "datetime(6)", /* timestamp ends in 2038 */
        [TYPE_UUID] = "char(36)",
        [TYPE_JSON] = "json",
        [TYPE_ARRAY] = "json",
    };

    if (type->kind == TYPE_DECIMAL)
        return append_decimal(sql, type);
    if (type->kind == TYPE_INTEGER)
        append_integer(sql, type);
    else if (type->kind == TYPE_FLOAT && type->precision == 24)
        g_string_append(sql, "float");
    else if (type->subkind == SUBKIND_GEOMETRY && !in_key)
        g_string_append(sql, "geometry");
    else if (type->kind == TYPE_BINARY)
        append_string(sql, type->max_bytes, in_key, "varbinary", "longblob");
    else if (plain[type->kind] && !(in_key && g_str_equal(plain[type->kind], "json")))
        g_string_append(sql, plain[type->kind]);
    else
        append_string(sql, type->max_chars, in_key, "varchar", "longtext");
    return true;
}

/* The collations tell apart keys that differ only in case, accents or trailing spaces. */
const Dialect mariadb_dialect = {
    .name = "MariaDB",
    MYSQL_DIALECT,
    .append_type = append_type,
    .has_brief_lock_waits = true,
    .returning_steps = 1 << STEP_INSERT | 1 << STEP_DELETE,
    .table_options = "ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin",
    .table_queries = &mariadb_table_queries,
};

const Dialect mysql_dialect = {
    .name = "MySQL",
    MYSQL_DIALECT,
    .append_type = append_type,
    .table_options = "ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin",
};
