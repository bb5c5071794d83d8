#include "pool/driver/hive/page.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "pool/driver/hive/types.h"
#include "src/core/json_scan.h"

enum {
    MAX_DECIMAL_SCALE = 38
};

static int64_t qualifier(const ThriftValue *primitive, const char *name)
{
    const ThriftValue *map = thrift_field(thrift_field(primitive, 2), 1);

    for (size_t i = 0; i < map->count; i += 2) {
        if (g_str_equal(thrift_text(thrift_item(map, i)).data, name))
            return thrift_field(thrift_item(map, i + 1), 1)->number;
    }
    return 0;
}

static char *type_name(const ThriftValue *primitive)
{
    /* By TTypeId. The last four are CHAR, two intervals and an instant, all sent as text. */
    static const char *const names[] = {
        "boolean", "tinyint",   "smallint", "int",   "bigint", "float",  "double",
        "string",  "timestamp", "binary",   "array", "map",    "struct", "uniontype",
        "string",  "decimal",   "string",   "date",  "string",
    };
    uint64_t id = (uint64_t)thrift_field(primitive, 1)->number;

    if (qualifier(primitive, "precision"))
        return g_strdup_printf("decimal(%" PRId64 ",%" PRId64 ")",
                               qualifier(primitive, "precision"), qualifier(primitive, "scale"));
    return g_strdup(id < G_N_ELEMENTS(names) ? names[id] : "string");
}

Table *hive_result_new(const Hive *hive, const ThriftValue *schema)
{
    const ThriftValue *columns = thrift_field(schema, 1);
    Table *result = table_new();

    for (size_t i = 0; i < columns->count; i++) {
        const ThriftValue *column = thrift_item(columns, i);
        const ThriftValue *entry = thrift_item(thrift_field(thrift_field(column, 2), 1), 0);
        g_autofree char *type = type_name(thrift_field(entry, 1));
        table_add_column(result, thrift_text(thrift_field(column, 1)).data)->type =
            hive_type_named(type, hive->is_spark);
    }
    return result;
}

static Span spell_real(int64_t bits, const Type *type, Arena *arena)
{
    NumberText buffer;
    double number;

    memcpy(&number, &bits, sizeof number);
    if (!isfinite(number))
        return span_of(isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
    bool single = type->precision == FLT_MANT_DIG;
    return arena_copy(arena,
                      span_of(real_format(single ? (float)number : number, single, &buffer)));
}

/* Java prints a small decimal as 1.5E-7. */
static Span spell_decimal(Span text, Arena *arena)
{
    const char *mark = strstr(text.data, "E-");
    int64_t exponent = mark ? g_ascii_strtoll(mark + 2, NULL, 10) : 0;
    if (exponent < 1 || exponent > MAX_DECIMAL_SCALE)
        return text;

    g_autoptr(GString) plain = g_string_new(*text.data == '-' ? "-0." : "0.");
    while (--exponent > 0)
        g_string_append_c(plain, '0');
    for (const char *c = text.data; c < mark; c++) {
        if (g_ascii_isdigit(*c))
            g_string_append_c(plain, *c);
    }
    return arena_copy(arena, span_of(plain->str));
}

/*
 * Adds the quotes that Hive leaves off NaN, the infinities and keys that are not text. A NULL key
 * gets none, so that the value is refused as invalid JSON.
 */
static Span spell_nested(Span text, Arena *arena)
{
    g_autoptr(GString) json = g_string_new(NULL);
    JsonNesting nesting = { 0 };

    for (const char *at = text.data; at < text.data + text.size;) {
        int size = nesting.in_string ? 0 : (int)strcspn(at, "\"{}[],:");
        if (size == 0) {
            json_nesting_track(&nesting, *at);
            g_string_append_c(json, *at++);
            continue;
        }
        bool is_quoted = (at[size] == ':' && *at != 'n') || *at == 'N' || at[*at == '-'] == 'I';
        g_string_append_printf(json, is_quoted ? "\"%.*s\"" : "%.*s", size, at);
        at += size;
    }
    return arena_copy(arena, (Span){ json->str, json->len });
}

static Span spell(const Type *type, const ThriftValue *value, Arena *arena)
{
    if (value->type == THRIFT_DOUBLE)
        return spell_real(value->number, type, arena);
    if (value->type != THRIFT_STRING)
        return arena_printf(arena, "%" PRId64, value->number);
    switch (type->kind) {
    case TYPE_DECIMAL:
        return spell_decimal(thrift_text(value), arena);
    case TYPE_TIMESTAMP:
        return hive_trim_timestamp(thrift_text(value));
    case TYPE_JSON:
        return spell_nested(thrift_text(value), arena);
    default:
        return thrift_text(value);
    }
}

/* A TColumn is a union, each of whose members has the values and then a bitmap of NULLs. */
static const ThriftValue *column_part(const ThriftValue *columns, size_t position, int id)
{
    return thrift_field(thrift_item(thrift_item(columns, position), 0), id);
}

static bool read_row(const Table *result, const ThriftValue *columns, size_t row, Cell *cells,
                     Arena *arena, Fault **fault)
{
    for (guint i = 0; i < columns->count; i++) {
        const Column *column = table_column(result, i);
        Span nulls = thrift_text(column_part(columns, i, 2));
        cells[i] = (Cell){ .kind = column->type.kind };
        if (row / 8 < nulls.size && (guchar)nulls.data[row / 8] >> row % 8 & 1)
            continue;
        Span text = spell(&column->type, thrift_item(column_part(columns, i, 1), row), arena);
        cells[i].data = text.data;
        cells[i].size = (uint32_t)text.size;
        if (cells[i].kind == TYPE_JSON && !json_is_valid(text)) {
            fault_set(fault, FAULT_SQL_ERROR, "Hive prints column %s in a form that is not JSON",
                      QUOTED(column->name));
            return fault_hint(fault, "select its parts one by one");
        }
    }
    return true;
}

/* A list's items are all of one type. */
static bool are_of_kind(const ThriftValue *values, TypeKind kind)
{
    ThriftType type = thrift_item(values, 0)->type;

    if (values->type != THRIFT_LIST)
        return false;
    if (kind == TYPE_INTEGER)
        return type == THRIFT_BYTE || (type >= THRIFT_I16 && type <= THRIFT_I64);
    return type == (kind == TYPE_BOOLEAN ? THRIFT_BOOL
                    : kind == TYPE_FLOAT ? THRIFT_DOUBLE
                                         : THRIFT_STRING);
}

bool hive_page_deliver(Hive *hive, const Table *result, const ThriftValue *page, RowSink *sink,
                       size_t *count, Fault **fault)
{
    const ThriftValue *columns = thrift_field(page, 3);

    if (thrift_field(page, 2)->count > 0 || thrift_text(thrift_field(page, 4)).size > 0) {
        fault_set(fault, FAULT_SQL_ERROR, "Hive sent rows in a form that Penstock does not read");
        return fault_hint(fault, "turn off hive.server2.thrift.resultset.serialize.in.tasks");
    }
    *count = column_part(columns, 0, 1)->count;
    if (*count == 0 || !sink)
        return true;
    for (guint i = 0; i < columns->count; i++) {
        const ThriftValue *values = column_part(columns, i, 1);
        if (columns->count != result->columns->len || values->count != *count ||
            !are_of_kind(values, table_column(result, i)->type.kind))
            return hive_wire_fail_protocol(&hive->wire, fault);
    }

    g_autofree Cell *cells = g_new(Cell, columns->count);
    g_autoptr(Arena) arena = arena_new();
    for (size_t row = 0; row < *count; row++, arena_clear(arena)) {
        if (!read_row(result, columns, row, cells, arena, fault) ||
            !sink->row(sink, cells, columns->count, fault))
            return false;
    }
    return true;
}
