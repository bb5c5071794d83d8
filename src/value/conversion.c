#include "src/value/conversion.h"

#include "src/value/cursor.h"

enum {
    MAX_LABELS_SHOWN = 10
};

bool conversion_set_copy(const Conversion *conversion, const GString *text)
{
    return conversion_set(conversion,
                          arena_copy(conversion->arena, (Span){ text->str, text->len }));
}

Span conversion_text(const Conversion *conversion)
{
    return text_trim(value_span(conversion->value));
}

bool conversion_parse_json(const Conversion *conversion, ValueKind kind, JsonToken *token)
{
    Span text = conversion_text(conversion);

    return conversion->value.kind != VALUE_BYTES && text.size > 0 &&
           text.data[0] == (kind == VALUE_OBJECT ? '{' : '[') &&
           json_parse(arena_copy(conversion->arena, text), JSON_MAX_DEPTH, token, NULL);
}

bool conversion_unescape(const Conversion *conversion, const JsonToken *token, Span *text)
{
    g_autoptr(Fault) unreadable = NULL;

    *text = json_text(token, conversion->arena, &unreadable);
    return !unreadable || conversion_refuse(conversion, "holds half of a surrogate pair");
}

bool conversion_refuse(const Conversion *conversion, const char *format, ...)
{
    va_list arguments;

    if (!conversion->fault)
        return false;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fault_set(conversion->fault, FAULT_BAD_VALUE, "%s %s",
                     excerpt(value_span(conversion->value)).text, cause);
}

bool conversion_refuse_decimals(const Conversion *conversion, int scale)
{
    if (conversion->type->kind == TYPE_INTEGER)
        conversion_refuse(conversion, "is not an integer");
    else
        conversion_refuse(conversion, "has more decimals than the %d that the column keeps", scale);
    return fault_hint(conversion->fault, "set excess_digits=round to have it rounded");
}

ExcessDecimals conversion_excess_decimals(const Conversion *conversion, int scale)
{
    ExcessDigits option = conversion->converter->options.excess_digits;

    if (option == EXCESS_DIGITS_ROUND)
        return DECIMALS_ROUNDED;
    return option == EXCESS_DIGITS_AUTO && scale >= MAX_TIME_SCALE ? DECIMALS_CUT
                                                                   : DECIMALS_REFUSED;
}

bool conversion_refuse_label(const Conversion *conversion)
{
    char **labels = conversion->type->labels;
    g_autoptr(GString) list = g_string_new(NULL);

    for (int i = 0; labels[i] && i <= MAX_LABELS_SHOWN; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               i < MAX_LABELS_SHOWN ? QUOTED(labels[i]) : "...");
    conversion_refuse(conversion, "is not one of the column's labels");
    return fault_hint(conversion->fault, "they are %s", list->str);
}

bool conversion_refuse_time(const Conversion *conversion)
{
    return conversion_refuse(conversion, conversion->type->kind == TYPE_TIME
                                             ? "is not within a day"
                                             : "is not within the years 1 to 9999");
}
