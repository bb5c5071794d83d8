/* Parameters of users' SQL, for which no column gives a type. */
#include "src/value/conversion.h"

#define INTEGER(least, most) .kind = TYPE_INTEGER, .min = (least), .max = (most)
#define TIMED(which) .kind = (which), .scale = MAX_TIME_SCALE

/* The constants of java.sql.Types. */
static const struct {
    const char *number;
    const char *name;
    Type type;
} jdbc_types[] = {
    { "-7", "BIT", { .kind = TYPE_BOOLEAN } },
    { "16", "BOOLEAN", { .kind = TYPE_BOOLEAN } },
    { "-6", "TINYINT", { INTEGER(INT8_MIN, UINT8_MAX) } }, /* signed or not, by the engine */
    { "5", "SMALLINT", { INTEGER(INT16_MIN, INT16_MAX) } },
    { "4", "INTEGER", { INTEGER(INT32_MIN, INT32_MAX) } },
    { "-5", "BIGINT", { INTEGER(INT64_MIN, INT64_MAX) } },
    { "7", "REAL", { .kind = TYPE_FLOAT, .precision = 24, .has_infinities = true } },
    { "6", "FLOAT", { .kind = TYPE_FLOAT, .precision = 53, .has_infinities = true } },
    { "8", "DOUBLE", { .kind = TYPE_FLOAT, .precision = 53, .has_infinities = true } },
    { "2", "NUMERIC", { .kind = TYPE_DECIMAL } },
    { "3", "DECIMAL", { .kind = TYPE_DECIMAL } },
    { "1", "CHAR", { .kind = TYPE_TEXT } },
    { "12", "VARCHAR", { .kind = TYPE_TEXT } },
    { "-1", "LONGVARCHAR", { .kind = TYPE_TEXT } },
    { "-15", "NCHAR", { .kind = TYPE_TEXT } },
    { "-9", "NVARCHAR", { .kind = TYPE_TEXT } },
    { "-16", "LONGNVARCHAR", { .kind = TYPE_TEXT } },
    { "2005", "CLOB", { .kind = TYPE_TEXT } },
    { "2011", "NCLOB", { .kind = TYPE_TEXT } },
    { "91", "DATE", { .kind = TYPE_DATE } },
    { "92", "TIME", { TIMED(TYPE_TIME) } },
    { "93", "TIMESTAMP", { TIMED(TYPE_TIMESTAMP) } },
    { "2014", "TIMESTAMP_WITH_TIMEZONE", { TIMED(TYPE_INSTANT) } },
    { "-2", "BINARY", { .kind = TYPE_BINARY } },
    { "-3", "VARBINARY", { .kind = TYPE_BINARY } },
    { "-4", "LONGVARBINARY", { .kind = TYPE_BINARY } },
    { "2004", "BLOB", { .kind = TYPE_BINARY } },
    { "0", "NULL", { .kind = TYPE_OTHER } },
    { "1111", "OTHER", { .kind = TYPE_OTHER } },
    { "2003", "ARRAY", { .kind = TYPE_OTHER } },
    { "2009", "SQLXML", { .kind = TYPE_OTHER } },
    { "2013", "TIME_WITH_TIMEZONE", { .kind = TYPE_OTHER } },
};

static const Type *find_jdbc_type(const char *text, Fault **fault)
{
    for (size_t i = 0; i < G_N_ELEMENTS(jdbc_types); i++) {
        if (g_str_equal(text, jdbc_types[i].number) ||
            g_ascii_strcasecmp(text, jdbc_types[i].name) == 0)
            return &jdbc_types[i].type;
    }
    fault_set(fault, FAULT_BAD_REQUEST, "%s is not a JDBC type", QUOTED(text));
    fault_hint(fault, "give its number or name, such as 4 or INTEGER, or leave the type out");
    return NULL;
}

static bool apply_format(Converter *converter, const Type *type, const char *format, Fault **fault)
{
    if (type->kind != TYPE_BINARY) {
        /* A format without a date, such as HH:mm or ISO_INSTANT, is not needed and is ignored. */
        date_style_read(format, &converter->date_style);
    } else if (g_ascii_strcasecmp(format, "hex") == 0) {
        converter->options.binary_format = BINARY_HEX;
    } else if (g_ascii_strcasecmp(format, "base64") == 0) {
        converter->options.binary_format = BINARY_BASE64;
    } else if (g_ascii_strcasecmp(format, "ascii") == 0) {
        converter->options.binary_format = BINARY_UTF8;
    } else {
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "the format of bytes must be ascii, hex or base64, not %s",
                         QUOTED(format));
    }
    return true;
}

bool convert_argument(Converter *converter, const char *jdbc_type, const char *format, Value value,
                      Arena *arena, Cell *cell, Fault **fault)
{
    if (!jdbc_type) {
        *cell = convert_untyped(value, arena);
        return true;
    }

    const Type *type = find_jdbc_type(jdbc_type, fault);
    Converter own = *converter;
    if (!type)
        return false;
    if (format && *format && !apply_format(&own, type, format, fault))
        return false;
    return convert_value(&own, type, value, arena, cell, fault);
}
