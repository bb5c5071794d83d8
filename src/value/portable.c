#include "src/value/portable.h"

#include <inttypes.h>

#include "src/value/cursor.h"
#include "src/value/time/moment.h"

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define INTEGER(least, most) TYPE_INTEGER, .min = (least), .max = (most)

enum {
    MAX_LIMIT_DIGITS = 9,
    MAX_COLUMNS = 4096, /* more than any engine allows */
};

/* Integers go from narrow to wide. The first name of a type is the one that Penstock uses. */
static const struct {
    const char *name;
    Type type;
} portable_types[] = {
    { "boolean", { TYPE_BOOLEAN } },
    { "tinyint", { INTEGER(INT8_MIN, INT8_MAX) } },
    { "tinyint unsigned", { INTEGER(0, UINT8_MAX) } },
    { "smallint", { INTEGER(INT16_MIN, INT16_MAX) } },
    { "smallint unsigned", { INTEGER(0, UINT16_MAX) } },
    { "integer", { INTEGER(INT32_MIN, INT32_MAX) } },
    { "int", { INTEGER(INT32_MIN, INT32_MAX) } },
    { "integer unsigned", { INTEGER(0, UINT32_MAX) } },
    { "bigint", { INTEGER(INT64_MIN, INT64_MAX) } },
    { "bigint unsigned", { INTEGER(0, UINT64_MAX) } },
    { "decimal", { TYPE_DECIMAL } },
    { "numeric", { TYPE_DECIMAL } },
    { "real", { TYPE_FLOAT, .precision = 24 } },
    { "double", { TYPE_FLOAT, .precision = 53 } },
    { "text", { TYPE_TEXT } },
    { "varchar", { TYPE_TEXT } },
    { "binary", { TYPE_BINARY } },
    { "geometry", { TYPE_BINARY, .subkind = SUBKIND_GEOMETRY } },
    { "date", { TYPE_DATE } },
    { "time", { TYPE_TIME, .scale = MAX_TIME_SCALE } },
    { "timestamp", { TYPE_TIMESTAMP, .scale = MAX_TIME_SCALE } },
    { "timestamptz", { TYPE_INSTANT, .scale = MAX_TIME_SCALE } },
    { "uuid", { TYPE_UUID } },
    { "json", { TYPE_JSON } },
    { "jsonb", { TYPE_JSON } },
    { "any", { TYPE_ANY } },
    { "other", { TYPE_OTHER } },
};

static bool is_word(const char *text)
{
    return text && *text && text[strspn(text, WORD_CHARACTERS)] == '\0';
}

static bool holds_all_of(const Type *known, const Type *type)
{
    if (known->kind != type->kind)
        return false;
    if (type->kind == TYPE_BINARY)
        return (known->subkind == SUBKIND_GEOMETRY) == (type->subkind == SUBKIND_GEOMETRY);
    if (type->kind == TYPE_INTEGER)
        return known->min <= type->min && known->max >= type->max;
    return type->kind != TYPE_FLOAT || (type->precision == 24) == (known->precision == 24);
}

static const char *base_name(const Type *type)
{
    if (type->kind == TYPE_JSON && g_strcmp0(type->name, "jsonb") == 0)
        return "jsonb";
    for (size_t i = 0; i < G_N_ELEMENTS(portable_types); i++) {
        const Type *known = &portable_types[i].type;
        if (holds_all_of(known, type))
            return portable_types[i].name;
    }
    return type->kind == TYPE_INTEGER ? "decimal(20,0)" : "text";
}

/* One word for a type that only its engine knows, without its limits; or NULL. */
static const char *engine_name(const Type *type)
{
    switch (type->subkind) {
    case SUBKIND_BITS:
        return "varbit";
    case SUBKIND_INTERVAL:
        return "interval";
    case SUBKIND_TIMETZ:
        return "timetz";
    default:
        return is_word(type->name) ? type->name : NULL;
    }
}

void portable_type_append(GString *text, const Type *type)
{
    int64_t length = type->kind == TYPE_TEXT     ? type->max_chars
                     : type->kind == TYPE_BINARY ? type->max_bytes
                                                 : 0;
    if (type->kind == TYPE_ARRAY) {
        portable_type_append(text, type->element);
        g_string_append(text, "[]");
        return;
    }
    g_string_append(text, base_name(type));
    if (type->kind == TYPE_DECIMAL && type->precision)
        g_string_append_printf(text, "(%d,%d)", type->precision, type->scale);
    else if (type->kind == TYPE_OTHER && engine_name(type))
        g_string_append_printf(text, "(%s)", engine_name(type));
    else if (length > 0 && length < 1000000000)
        g_string_append_printf(text, "(%" PRId64 ")", length);
}

void column_types_append(GString *list, const char *name, const char *type, bool not_null)
{
    g_autoptr(GString) escaped = g_string_new(name);

    g_string_replace(escaped, "\"", "\"\"", 0);
    g_string_append_printf(list, is_word(name) ? "%s%s:%s%s" : "%s\"%s\":%s%s",
                           list->len ? "," : "", escaped->str, type, not_null ? " not null" : "");
}

static char *take_name(Cursor *cursor)
{
    bool quoted = cursor_take_symbol(cursor, "\"");
    g_autoptr(GString) name = g_string_new(NULL);

    while (!cursor_done(cursor) && (quoted || !strchr(":,", *cursor->at))) {
        if (quoted && cursor_take(cursor, '"') && cursor_peek(cursor) != '"')
            return g_strdup(name->str);
        g_string_append_c(name, *cursor->at++);
    }
    return g_strchomp(g_strdup(name->str));
}

/* The longest name wins, so that `time` is not taken for the start of `timestamp`. */
static bool take_base(Cursor *cursor, Type *type)
{
    cursor_take_spaces(cursor);
    Cursor start = *cursor;

    for (size_t i = 0; i < G_N_ELEMENTS(portable_types); i++) {
        Cursor ahead = start;
        if (cursor_take_text(&ahead, portable_types[i].name) && ahead.at > cursor->at) {
            *cursor = ahead;
            g_free(type->name);
            *type = portable_types[i].type;
            type->name = g_strdup(portable_types[i].name);
        }
    }
    return cursor->at > start.at;
}

static bool take_limit(Cursor *cursor, int *limit)
{
    cursor_take_spaces(cursor);
    Span digits = cursor_take_digits(cursor);

    if (digits.size == 0 || digits.size > MAX_LIMIT_DIGITS)
        return false;
    *limit = (int)digits_value(digits);
    return true;
}

static bool take_precision(Cursor *cursor, Type *type)
{
    if (!take_limit(cursor, &type->precision) || type->precision == 0)
        return false;
    if (!cursor_take_symbol(cursor, ","))
        return true;

    bool negative = cursor_take_symbol(cursor, "-");
    bool taken = take_limit(cursor, &type->scale);
    type->scale *= negative ? -1 : 1;
    return taken;
}

/* What stands between the brackets after a type's name. */
static bool take_modifier(Cursor *cursor, Type *type)
{
    int length = 0;

    if (type->kind == TYPE_DECIMAL)
        return take_precision(cursor, type);
    if (type->kind == TYPE_OTHER) {
        g_free(type->name);
        type->name = g_strndup(cursor->at, strspn(cursor->at, WORD_CHARACTERS));
        cursor->at += strlen(type->name);
        return true;
    }
    if ((type->kind != TYPE_TEXT && type->kind != TYPE_BINARY) || !take_limit(cursor, &length))
        return false;
    *(type->kind == TYPE_TEXT ? &type->max_chars : &type->max_bytes) = length;
    return length > 0;
}

static bool take_definition(Cursor *cursor, Column *column)
{
    Type *type = &column->type;

    if (!cursor_take_symbol(cursor, ":") || !take_base(cursor, type))
        return false;
    if (cursor_take_symbol(cursor, "(") &&
        !(take_modifier(cursor, type) && cursor_take_symbol(cursor, ")")))
        return false;
    if (cursor_take_symbol(cursor, "[]"))
        *type = (Type){ TYPE_ARRAY, .element = g_memdup2(type, sizeof *type) };
    column->not_null = cursor_take_symbol(cursor, "not null");
    return cursor_take_symbol(cursor, ",") || cursor_done(cursor);
}

Table *column_types_read(const char *list, Fault **fault)
{
    g_autoptr(Table) table = table_new();

    for (Cursor cursor = cursor_over(span_of(list)); !cursor_done(&cursor);) {
        if (table->columns->len == MAX_COLUMNS) {
            fault_set(fault, FAULT_TOO_LARGE, "column_types has more than %d columns", MAX_COLUMNS);
            return NULL;
        }
        Span rest = cursor_rest(&cursor);
        g_autofree char *name = take_name(&cursor);
        if (!*name || table_find_column(table, name) >= 0 ||
            !take_definition(&cursor, table_add_column(table, name))) {
            fault_set(fault, FAULT_BAD_REQUEST, "column_types needs a new name and a type at %s",
                      excerpt(rest).text);
            fault_hint(fault, "write it as id:bigint not null,price:decimal(9,2),name:text(40)");
            return NULL;
        }
    }
    return g_steal_pointer(&table);
}
