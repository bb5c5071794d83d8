#include "pool/driver/hive/types.h"

#include <float.h>

enum {
    MAX_DIGITS = 38,
    DEFAULT_SCALE = 18,
    MAX_VARCHAR = 65535,
    NANOSECOND_SCALE = 9,
};

/* Integers go from narrow to wide. */
static const struct {
    const char *name;
    Type type;
} types[] = {
    { "boolean", { TYPE_BOOLEAN } },
    { "tinyint", { TYPE_INTEGER, .min = INT8_MIN, .max = INT8_MAX } },
    { "smallint", { TYPE_INTEGER, .min = INT16_MIN, .max = INT16_MAX } },
    { "int", { TYPE_INTEGER, .min = INT32_MIN, .max = INT32_MAX } },
    { "bigint", { TYPE_INTEGER, .min = INT64_MIN, .max = INT64_MAX } },
    { "float", { TYPE_FLOAT, .precision = FLT_MANT_DIG, .has_infinities = true } },
    { "double", { TYPE_FLOAT, .precision = DBL_MANT_DIG, .has_infinities = true } },
    { "decimal", { TYPE_DECIMAL } },
    { "string", { TYPE_TEXT } },
    { "varchar", { TYPE_TEXT } },
    { "char", { TYPE_TEXT } },
    { "binary", { TYPE_BINARY } },
    { "date", { TYPE_DATE } },
    { "timestamp", { TYPE_TIMESTAMP } },
    { "timestamp_ntz", { TYPE_TIMESTAMP } },
    { "array", { TYPE_JSON } },
    { "map", { TYPE_JSON } },
    { "struct", { TYPE_JSON } },
};

Type hive_type_named(const char *name, bool is_spark)
{
    Span base = { name, strcspn(name, "(<") };
    Type type = { TYPE_OTHER };

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (span_equal(base, span_of(types[i].name)))
            type = types[i].type;
    }
    char *rest = "";
    int64_t limit = name[base.size] == '(' ? g_ascii_strtoll(name + base.size + 1, &rest, 10) : 0;
    if (type.kind == TYPE_TEXT)
        type.max_chars = limit;
    if (type.kind == TYPE_DECIMAL) {
        type.precision = (int)limit;
        type.scale = *rest == ',' ? (int)g_ascii_strtoll(rest + 1, NULL, 10) : 0;
    }
    if (type.kind == TYPE_TIMESTAMP)
        type.scale = is_spark ? MICROSECOND_SCALE : NANOSECOND_SCALE;
    type.name = g_strdup(name);
    return type;
}

Span hive_trim_timestamp(Span text)
{
    const char *point = memchr(text.data, '.', text.size);

    while (point && text.data + text.size > point && strchr("0.", text.data[text.size - 1]))
        text.size--;
    return text;
}

bool hive_is_skipped_day(Span date_or_timestamp)
{
    static const char first[] = "1582-10-05", last[] = "1582-10-14";
    const char *text = date_or_timestamp.data;

    return date_or_timestamp.size >= strlen(first) && memcmp(text, first, strlen(first)) >= 0 &&
           memcmp(text, last, strlen(last)) <= 0;
}

bool hive_is_moved_by_orc(Span timestamp)
{
    static const char last_second[] = "1969-12-31 23:59:59.";

    return hive_trim_timestamp(timestamp).size >= sizeof last_second &&
           memcmp(timestamp.data, last_second, strlen(last_second)) == 0;
}

static const char *plain_name(const Type *type)
{
    TypeKind kind = type->kind == TYPE_INSTANT ? TYPE_TIMESTAMP : type->kind;

    if (kind == TYPE_FLOAT)
        return type->precision == FLT_MANT_DIG ? "float" : "double";
    for (size_t i = 0; kind != TYPE_JSON && i < G_N_ELEMENTS(types); i++) {
        const Type *known = &types[i].type;
        bool fits = kind != TYPE_INTEGER || (known->min <= type->min && known->max >= type->max);
        if (known->kind == kind && fits)
            return types[i].name;
    }
    return kind == TYPE_INTEGER ? "decimal(20,0)" : "string";
}

static bool append_type(G_GNUC_UNUSED const Dialect *dialect, GString *sql, const Type *type,
                        G_GNUC_UNUSED bool in_key)
{
    if (type->kind == TYPE_DECIMAL) {
        int precision = type->precision ? type->precision : MAX_DIGITS;
        int scale = type->precision ? type->scale : DEFAULT_SCALE;
        g_string_append_printf(sql, "decimal(%d,%d)", precision, scale);
        return precision <= MAX_DIGITS && scale >= 0 && scale <= precision;
    }
    if (type->kind == TYPE_TEXT && type->max_chars > 0 && type->max_chars <= MAX_VARCHAR)
        g_string_append_printf(sql, "varchar(%d)", (int)type->max_chars);
    else
        g_string_append(sql, plain_name(type));
    return true;
}

static bool takes_column_name(const char *name)
{
    return name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")] == '\0';
}

/* Text files, which are Hive's default, cannot hold a line break. */
#define HIVE_SQL                                                                                   \
    .open_quote = '`', .close_quote = '`', .default_row = "", .defers_writes = true,               \
    .has_plain_tables = true, .takes_column_name = takes_column_name, .append_type = append_type,  \
    .table_options = "STORED AS ORC"

const Dialect hive_dialect = {
    .name = "Hive",
    .syntax = SYNTAX_BACKTICKS | SYNTAX_BACKSLASH_ESCAPES,
    HIVE_SQL,
};

const Dialect spark_dialect = {
    .name = "Spark SQL",
    .syntax = SYNTAX_BACKTICKS | SYNTAX_BACKSLASH_ESCAPES | SYNTAX_NESTED_COMMENTS |
              SYNTAX_CR_ENDS_COMMENT,
    HIVE_SQL,
};
