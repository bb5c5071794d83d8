/* Two bytes pick the options, and the rest is a value. What any type takes must render back. */
#include "src/core/json_scan.h"
#include "src/value/infer.h"
#include "src/value/portable.h"
#include "src/value/render.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char COLUMNS[] = "a:boolean,b:smallint,c:bigint unsigned,d:decimal,e:decimal(9,2),"
                              "f:decimal(3,-2),g:real,h:double,i:text(9),j:binary,k:date,l:time,"
                              "m:timestamp,n:timestamptz,o:uuid,p:json,q:text[],r:json[],"
                              "s:binary[],t:timestamptz[],u:decimal[]";

/* An array may be spelt in several ways, so cells are compared by what they render as. */
static void check_round_trip(const Type *type, Cell cell, BinaryFormat format, Arena *arena)
{
    g_autoptr(Converter) plain =
        converter_new(&(ValueOptions){ .binary_format = format }, NULL, NULL);
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    JsonToken token;

    render_text(first, type, cell, format);
    Value text = { first->str, (uint32_t)first->len, VALUE_UNTYPED };
    Cell again;
    g_assert(convert_value(plain, type, text, arena, &again, NULL));
    render_text(second, type, again, format);
    g_assert(g_string_equal(first, second));

    render_json(g_string_truncate(first, 0), type, cell, format);
    g_assert(!strchr(first->str, '\n'));
    g_assert(json_parse(arena_copy(arena, (Span){ first->str, first->len }), JSON_MAX_DEPTH, &token,
                        NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Table *table;
    if (size < 2 || size > JSON_MAX_DEPTH)
        return 0;
    if (!table)
        table = column_types_read(COLUMNS, NULL);

    ValueOptions options = {
        .decimal = (const char *[]){ NULL, NULL, ",", "." }[data[0] & 3],
        .date_format = (const char *[]){ NULL, NULL, "dd.MM.yy", "MMddyyyy" }[data[0] >> 2 & 3],
        .time_zone = data[0] & 16 ? "America/New_York" : NULL,
        .excess_digits = data[0] & 32 ? EXCESS_DIGITS_ROUND : EXCESS_DIGITS_AUTO,
        .epoch_unit = (data[1] & 15) % (EPOCH_EXCEL + 1),
        .binary_format = (data[1] >> 4 & 3) % (BINARY_BASE64 + 1),
    };
    g_autoptr(Converter) converter = converter_new(&options, NULL, NULL);
    converter_set_traits(converter, &(InputTraits){ data[0] & 64, data[0] & 128 });

    Value value = { (const char *)data + 2, (uint32_t)size - 2,
                    data[1] & 64 ? VALUE_STRING : VALUE_UNTYPED };
    if (!g_utf8_validate_len(value.data, value.size, NULL))
        value.kind = VALUE_BYTES;

    g_autoptr(Arena) arena = arena_new();
    for (guint i = 0; i < table->columns->len; i++) {
        const Type *type = &table_column(table, i)->type;
        g_autoptr(Fault) fault = NULL;
        Cell cell;
        if (convert_value(converter, type, value, arena, &cell, &fault))
            check_round_trip(type, cell, options.binary_format, arena);
        else
            g_assert(fault->code == FAULT_BAD_VALUE);
    }
    TypeGuess guess = { 0 };
    type_guess_add(&guess, converter, value, arena);
    type_guess_result(&guess, &(Dialect){ .has_infinities = true });
    return 0;
}
