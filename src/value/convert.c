#include <inttypes.h>

#include "src/value/conversion.h"
#include "src/value/cursor.h"

enum {
    MAX_LABELS_SHOWN = 10
};

static bool read_options(Converter *converter, const char *database_time_zone, Fault **fault)
{
    const ValueOptions *options = &converter->options;

    if (options->decimal) {
        Span mark = span_of(options->decimal);
        if (text_is(mark, ",") || text_is(mark, "comma"))
            converter->decimal_mark = MARK_COMMA;
        else if (text_is(mark, ".") || text_is(mark, "point") || text_is(mark, "dot"))
            converter->decimal_mark = MARK_POINT;
        else
            return fault_set(fault, FAULT_BAD_REQUEST, "decimal must be point or comma, not %s",
                             excerpt(mark).text);
    }
    if (options->date_format && !date_style_read(options->date_format, &converter->date_style)) {
        fault_set(fault, FAULT_BAD_REQUEST, "date_format %s does not spell a date",
                  QUOTED(options->date_format));
        return fault_hint(fault, "write it as dd/MM/yyyy, %%m/%%d/%%Y or dmy");
    }
    return zone_init(&converter->database_zone, "database_time_zone", database_time_zone, fault) &&
           zone_init(&converter->input_zone, "time_zone",
                     options->time_zone ? options->time_zone : database_time_zone, fault);
}

Converter *converter_new(const ValueOptions *options, const char *database_time_zone, Fault **fault)
{
    g_autoptr(Converter) converter = g_new0(Converter, 1);

    converter->options = *options;
    return read_options(converter, database_time_zone, fault) ? g_steal_pointer(&converter) : NULL;
}

void converter_free(Converter *converter)
{
    if (!converter)
        return;
    zone_clear(&converter->input_zone);
    zone_clear(&converter->database_zone);
    g_free(converter);
}

void converter_set_traits(Converter *converter, const InputTraits *traits)
{
    converter->sender = traits->is_debezium ? debezium_rules : (SenderRules){ 0 };
    if (!converter->options.decimal)
        converter->decimal_mark = traits->may_use_decimal_comma ? MARK_UNKNOWN : MARK_LIKELY_POINT;
}

static bool convert_boolean(const Conversion *conversion)
{
    static const char *const words[][2] = {
        { "false", "true" }, { "0", "1" }, { "f", "t" },
        { "no", "yes" },     { "n", "y" }, { "off", "on" },
    };
    Span text = conversion_text(conversion);

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        for (int truth = 0; truth <= 1; truth++) {
            if (g_ascii_tolower(text.size ? *text.data : '\0') == *words[i][truth] &&
                text_is(text, words[i][truth]))
                return conversion_set(conversion, span_of(truth ? "1" : "0"));
        }
    }
    conversion_refuse(conversion, "is not a boolean");
    return fault_hint(conversion->fault, "write true or false, t or f, yes or no, or 1 or 0");
}

static int64_t count_characters(Span text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xC0) != 0x80;
    return count;
}

static bool convert_text(const Conversion *conversion)
{
    const Type *type = conversion->type;
    Span text = value_span(conversion->value);

    if (conversion->value.kind == VALUE_BYTES && !utf8_is_valid(text))
        return conversion_refuse(conversion, "is bytes that are not UTF-8 text");
    if (type->refuses_nul && memchr(text.data, '\0', text.size))
        return conversion_refuse(conversion, "holds a NUL character, which the column cannot");
    if (type->max_chars && (int64_t)text.size > type->max_chars &&
        count_characters(text) > type->max_chars)
        return conversion_refuse(conversion,
                                 "is %" PRId64 " characters long, and the column holds %" PRId64,
                                 count_characters(text), type->max_chars);
    if (type->max_bytes && (int64_t)text.size > type->max_bytes)
        return conversion_refuse(conversion, "is %zu bytes long, and the column holds %" PRId64,
                                 text.size, type->max_bytes);
    return conversion_set(conversion, text);
}

static bool match_label(const Conversion *conversion, Span text)
{
    for (char **label = conversion->type->labels; *label; label++) {
        if (span_equal(text, span_of(*label)))
            return conversion_set(conversion, text);
    }
    return false;
}

static bool convert_enum(const Conversion *conversion)
{
    char **labels = conversion->type->labels;

    if (match_label(conversion, value_span(conversion->value)) ||
        match_label(conversion, conversion_text(conversion)))
        return true;

    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; labels[i] && i <= MAX_LABELS_SHOWN; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               i < MAX_LABELS_SHOWN ? QUOTED(labels[i]) : "...");
    conversion_refuse(conversion, "is not one of the column's labels");
    return fault_hint(conversion->fault, "they are %s", list->str);
}

static Cell untyped_number(Value value, Arena *arena)
{
    static const Type types[] = { { TYPE_INTEGER, .min = INT64_MIN, .max = INT64_MAX },
                                  { TYPE_DECIMAL } };
    Converter defaults = { 0 };
    bool has_point = memchr(value.data, '.', value.size);
    Cell cell;

    for (size_t i = has_point; i < G_N_ELEMENTS(types); i++) {
        if (convert_value(&defaults, &types[i], value, arena, &cell, NULL))
            return cell;
    }
    return (Cell){ value.data, value.size, TYPE_FLOAT };
}

Cell convert_untyped(Value value, Arena *arena)
{
    switch (value.kind) {
    case VALUE_NULL:
        return (Cell){ .kind = TYPE_ANY };
    case VALUE_BOOLEAN:
        return cell_of(TYPE_BOOLEAN, *value.data == 't' ? "1" : "0");
    case VALUE_NUMBER:
        return untyped_number(value, arena);
    case VALUE_OBJECT:
    case VALUE_ARRAY:
        return (Cell){ value.data, value.size, TYPE_JSON };
    case VALUE_BYTES:
        return (Cell){ value.data, value.size, TYPE_BINARY };
    default:
        return (Cell){ value.data, value.size, TYPE_TEXT };
    }
}

static bool convert_any(const Conversion *conversion)
{
    *conversion->cell = convert_untyped(conversion->value, conversion->arena);
    return true;
}

static bool convert_elements(const Conversion *conversion)
{
    return convert_array(conversion, convert_value);
}

static bool convert_other(const Conversion *conversion)
{
    static bool (*const convert[])(const Conversion *) = {
        [SUBKIND_NONE] = convert_text,     [SUBKIND_BITS] = convert_bit_string,
        [SUBKIND_MONEY] = convert_money,   [SUBKIND_INTERVAL] = convert_interval,
        [SUBKIND_TIMETZ] = convert_timetz, [SUBKIND_RANGE] = convert_range,
    };
    return convert[conversion->type->subkind](conversion);
}

bool convert_value(Converter *converter, const Type *type, Value value, Arena *arena, Cell *cell,
                   Fault **fault)
{
    static bool (*const convert[])(const Conversion *) = {
        [TYPE_OTHER] = convert_other,        [TYPE_ANY] = convert_any,
        [TYPE_BOOLEAN] = convert_boolean,    [TYPE_INTEGER] = convert_integer,
        [TYPE_DECIMAL] = convert_decimal,    [TYPE_FLOAT] = convert_float,
        [TYPE_TEXT] = convert_text,          [TYPE_BINARY] = convert_binary,
        [TYPE_DATE] = convert_temporal,      [TYPE_TIME] = convert_temporal,
        [TYPE_TIMESTAMP] = convert_temporal, [TYPE_INSTANT] = convert_temporal,
        [TYPE_UUID] = convert_uuid,          [TYPE_JSON] = convert_json,
        [TYPE_ENUM] = convert_enum,          [TYPE_ARRAY] = convert_elements,
    };
    const Conversion conversion = { converter, type, value, arena, cell, fault };

    if (value.kind == VALUE_NULL)
        return conversion_set(&conversion, (Span){ NULL, 0 });
    if (!convert[type->kind](&conversion))
        return false;
    if (!type->refuses_empty || cell->size > 0)
        return true;
    conversion_refuse(&conversion, "is empty, which this database would store as NULL");
    return fault_hint(fault, "send null in its place");
}

bool type_has_convention(const Type *type)
{
    switch (type->kind) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return true;
    default:
        return type->subkind == SUBKIND_MONEY;
    }
}

bool convert_field(Converter *converter, Convention *convention, const Record *record,
                   const Type *type, Value value, Arena *arena, Cell *cell, Fault **fault)
{
    converter->convention = convention;
    converter->record = record;
    return convert_value(converter, type, value, arena, cell, fault);
}
