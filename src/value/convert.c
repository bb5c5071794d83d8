#include "pool/driver/sqlite_cells.h"
#include "src/record/null_marks.h"
#include "src/value/conversion.h"
#include "src/value/cursor.h"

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
    converter->null_marks = traits->null_marks;
    converter->sender = traits->is_debezium ? debezium_rules : (SenderRules){ 0 };
    converter->sender.strings_hold_json |= traits->strings_hold_json;
    if (!converter->options.decimal)
        converter->decimal_mark = traits->may_use_decimal_comma ? MARK_UNKNOWN : MARK_LIKELY_POINT;
}

/* MariaDB's boolean is a tinyint. */
static bool convert_small_integer(const Conversion *conversion)
{
    Type integer = { TYPE_INTEGER, .min = conversion->type->min, .max = conversion->type->max };
    Conversion number = *conversion;

    number.type = &integer;
    return convert_integer(&number);
}

static bool convert_boolean(const Conversion *conversion)
{
    static const char *const words[][2] = {
        { "false", "true" }, { "0", "1" }, { "f", "t" },
        { "no", "yes" },     { "n", "y" }, { "off", "on" },
    };
    if (conversion->value.kind == VALUE_BOOLEAN)
        return conversion_set(conversion, span_of(*conversion->value.data == 't' ? "1" : "0"));

    Span text = conversion_text(conversion);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        for (int truth = 0; truth <= 1; truth++) {
            if (g_ascii_tolower(text.size ? *text.data : '\0') == *words[i][truth] &&
                text_is(text, words[i][truth]))
                return conversion_set(conversion, span_of(truth ? "1" : "0"));
        }
    }
    if (conversion->type->max > 1)
        return convert_small_integer(conversion);
    conversion_refuse(conversion, "is not a boolean");
    if (conversion->value.kind == VALUE_NUMBER)
        return fault_hint(conversion->fault,
                          "write true or false, or 1 or 0; other numbers, such as MariaDB's "
                          "tinyint(1) can hold, need an integer column");
    return fault_hint(conversion->fault, "write true or false, t or f, yes or no, or 1 or 0");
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

static bool convert_fields(const Conversion *conversion)
{
    return convert_composite(conversion, convert_value);
}

static bool convert_other(const Conversion *conversion)
{
    static bool (*const convert[])(const Conversion *) = {
        [SUBKIND_NONE] = convert_text,         [SUBKIND_BITS] = convert_bit_string,
        [SUBKIND_MONEY] = convert_money,       [SUBKIND_INTERVAL] = convert_interval,
        [SUBKIND_TIMETZ] = convert_timetz,     [SUBKIND_RANGE] = convert_range,
        [SUBKIND_COMPOSITE] = convert_fields,  [SUBKIND_HSTORE] = convert_hstore,
        [SUBKIND_GEOMETRY] = convert_geometry, [SUBKIND_FIGURE] = convert_figure,
        [SUBKIND_SET] = convert_set,
    };
    return convert[conversion->type->subkind](conversion);
}

static bool convert_bytes(const Conversion *conversion)
{
    Subkind subkind = conversion->type->subkind;

    if (subkind == SUBKIND_GEOMETRY)
        return convert_geometry(conversion);
    return subkind == SUBKIND_VECTOR ? convert_vector(conversion) : convert_binary(conversion);
}

bool convert_value(Converter *converter, const Type *type, Value value, Arena *arena, Cell *cell,
                   Fault **fault)
{
    static bool (*const convert[])(const Conversion *) = {
        [TYPE_OTHER] = convert_other,        [TYPE_ANY] = convert_any,
        [TYPE_BOOLEAN] = convert_boolean,    [TYPE_INTEGER] = convert_integer,
        [TYPE_DECIMAL] = convert_decimal,    [TYPE_FLOAT] = convert_float,
        [TYPE_TEXT] = convert_text,          [TYPE_BINARY] = convert_bytes,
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

/* Some programs quote every cell, and so also those that are empty or mark a missing value. */
static bool convert_refused_cell(const Conversion *conversion)
{
    const char *marks = conversion->converter->null_marks;
    Span text = value_span(conversion->value);

    if (text.size == 0 || (marks && null_marks_include(marks, text))) {
        fault_clear(conversion->fault);
        return conversion_set(conversion, (Span){ NULL, 0 });
    }
    if (!is_common_null_mark(text))
        return false;
    /* In quotes where a shell would change it. */
    const char *quote = !marks && g_ascii_isalpha(*text.data) ? "" : "'";
    return fault_hint(conversion->fault, "if it stands for NULL, set null=%s%s%s%.*s%s", quote,
                      marks ? marks : "", marks ? "," : "", (int)text.size, text.data, quote);
}

bool type_can_be_verbatim(const Type *type)
{
    return type->kind != TYPE_BINARY && type->kind != TYPE_FLOAT;
}

/* JSON has an infinity only as text. */
static bool is_verbatim(const Type *type, Value value)
{
    bool is_infinity = (type->kind == TYPE_INTEGER || type->kind == TYPE_DECIMAL) &&
                       value.kind != VALUE_NULL &&
                       (span_equal(value_span(value), span_of("Infinity")) ||
                        span_equal(value_span(value), span_of("-Infinity")));

    return type_can_be_verbatim(type) && !is_infinity;
}

/* Whether it is spelt as a float is read from a column without a type, where 1.0 is not 1. */
static bool is_stored_float(const Type *type, Value value)
{
    Span text = value_span(value);
    if (type->kind != TYPE_ANY || value.kind != VALUE_NUMBER ||
        text_count(text, "-0123456789") == text.size)
        return false;

    NumberText room;
    double number = cell_double((Cell){ value.data, value.size, TYPE_FLOAT });
    return span_equal(text, cell_span(sqlite_real_cell(number, TYPE_ANY, &room)));
}

bool convert_field(Converter *converter, Convention *convention, const Record *record,
                   const Type *type, Value value, Arena *arena, Cell *cell, Fault **fault)
{
    if (converter->options.verbatim && is_verbatim(type, value)) {
        *cell = is_stored_float(type, value) ? (Cell){ value.data, value.size, TYPE_FLOAT }
                                             : convert_untyped(value, arena);
        return true;
    }
    converter->convention = convention;
    converter->record = record;
    if (convert_value(converter, type, value, arena, cell, fault))
        return true;
    return value.kind == VALUE_UNTYPED &&
           convert_refused_cell(&(Conversion){ converter, type, value, arena, cell, fault });
}
