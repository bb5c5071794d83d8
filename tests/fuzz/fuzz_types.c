/* One byte picks the options, and the rest is a value for the types that only one engine has. */
#include "pool/driver/dialect_mysql.h"
#include "pool/driver/dialect_postgres.h"
#include "src/core/json_scan.h"
#include "src/value/render.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Type *add_type(Table *table, TypeKind kind)
{
    Type *type = &table_add_column(table, "v")->type;

    *type = (Type){ kind, .scale = 6 };
    return type;
}

static Table *make_table(void)
{
    static const char *const postgres[] = { "hstore",  "geometry", "point",  "path",    "box",
                                            "polygon", "circle",   "timetz", "interval" };
    static const struct {
        TypeKind kind;
        const char *name;
    } mysql[] = {
        { TYPE_OTHER, "set('a','?','[1]')" },
        { TYPE_OTHER, "geometry" },
        { TYPE_OTHER, "vector" },
        { TYPE_TIME, "time" },
        { TYPE_TIMESTAMP, "datetime" },
        { TYPE_DATE, "date" },
    };
    Table *table = table_new();

    for (size_t i = 0; i < G_N_ELEMENTS(postgres); i++)
        postgres_set_subkind(add_type(table, TYPE_OTHER), postgres[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(mysql); i++)
        mysql_set_subkind(add_type(table, mysql[i].kind), mysql[i].name);
    add_type(table, TYPE_DATE)->has_far_years = true;
    add_type(table, TYPE_TIMESTAMP)->has_far_years = true;
    add_type(table, TYPE_JSON)->exact_digits = 15;

    Type *composite = add_type(table, TYPE_OTHER);
    composite->subkind = SUBKIND_COMPOSITE;
    composite->labels = g_strsplit("a b", " ", -1);
    composite->fields = g_memdup2((Type[]){ { TYPE_DATE }, { TYPE_TEXT } }, 2 * sizeof(Type));
    return table;
}

/* What a column has taken, it must take again as the same cell. */
static void check_round_trip(const Type *type, Cell cell, Arena *arena)
{
    g_autoptr(Converter) plain =
        converter_new(&(ValueOptions){ .excess_digits = EXCESS_DIGITS_ROUND }, NULL, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Cell again;

    render_text(text, type, cell, BINARY_UTF8);
    g_assert(convert_value(plain, type, (Value){ text->str, (uint32_t)text->len, VALUE_UNTYPED },
                           arena, &again, NULL));
    g_assert(span_equal(cell_span(cell), cell_span(again)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Table *table;
    if (size < 1 || size > JSON_MAX_DEPTH)
        return 0;
    if (!table)
        table = make_table();

    ValueOptions options = {
        .time_zone = data[0] & 1 ? "America/New_York" : NULL,
        .excess_digits = data[0] & 2 ? EXCESS_DIGITS_ROUND : EXCESS_DIGITS_AUTO,
        .epoch_unit = data[0] & 4 ? EPOCH_US : EPOCH_AUTO,
    };
    g_autoptr(Converter) converter = converter_new(&options, NULL, NULL);
    converter_set_traits(converter, &(InputTraits){ .is_debezium = data[0] & 8 });

    g_autoptr(Arena) arena = arena_new();
    Value value = { (const char *)data + 1, (uint32_t)size - 1, VALUE_UNTYPED };
    JsonToken token;
    if (!g_utf8_validate_len(value.data, value.size, NULL))
        value.kind = VALUE_BYTES;
    else if (json_parse(arena_copy(arena, value_span(value)), JSON_MAX_DEPTH, &token, NULL) &&
             token.kind != VALUE_NULL && !token.escaped)
        value = (Value){ token.text.data, (uint32_t)token.text.size, token.kind };

    for (guint i = 0; i < table->columns->len; i++) {
        const Type *type = &table_column(table, i)->type;
        g_autoptr(Fault) fault = NULL;
        Cell cell;
        if (!convert_value(converter, type, value, arena, &cell, &fault))
            g_assert(fault->code == FAULT_BAD_VALUE);
        else if (type->subkind != SUBKIND_VECTOR && type->subkind != SUBKIND_INTERVAL)
            check_round_trip(type, cell, arena);
    }
    return 0;
}
