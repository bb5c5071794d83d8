/* JSON columns. */
#include "src/core/json.h"
#include "src/core/json_scan.h"
#include "src/value/conversion.h"
#include "src/value/cursor.h"

/* `json` must be valid. */
static bool has_escaped_nul(Span json)
{
    Cursor cursor = cursor_over(json);

    while ((cursor.at = memchr(cursor.at, '\\', cursor_rest(&cursor).size))) {
        if (cursor_take_text(&cursor, "\\u0000"))
            return true;
        cursor.at += 2;
    }
    return false;
}

static bool is_kept_by_mysql(const Conversion *conversion, Span text)
{
    bool has_exponent = text_count(text, "eE") > 0;
    uint64_t magnitude;
    Number number;

    if ((int)text.size <= conversion->type->exact_digits && !has_exponent)
        return true;
    if (number_read(text, MARK_POINT, conversion->arena, &number) != NUMBER_OK)
        return false;
    bool is_integer = !has_exponent && text_count(text, ".") == 0 &&
                      number_magnitude(&number, &magnitude) &&
                      (!number.negative || magnitude <= -(uint64_t)INT64_MIN);
    return is_integer || number_spells_double(&number);
}

/* MySQL keeps a document's numbers as doubles, unless they are integers of 64 bits. */
static bool check_numbers(const Conversion *conversion, Span json)
{
    Cursor cursor = cursor_over(json);
    JsonNesting nesting = { 0 };

    while (!cursor_done(&cursor)) {
        const char *start = cursor.at++;
        json_nesting_track(&nesting, *start);
        if (nesting.in_string || !(is_digit(*start) || *start == '-'))
            continue;
        while (cursor_take_digits(&cursor).size > 0 || cursor_take_any(&cursor, ".eE+-"))
            continue;

        Span number = { start, (size_t)(cursor.at - start) };
        if (!is_kept_by_mysql(conversion, number)) {
            conversion_refuse(conversion, "holds the number %s, which the database would round",
                              excerpt(number).text);
            return fault_hint(conversion->fault, "use a text column, or set excess_digits=round");
        }
    }
    return true;
}

/* Whether a string is JSON text, as many senders write documents, rather than a JSON string. */
static bool holds_document(const Conversion *conversion)
{
    Span text = conversion_text(conversion);
    Cursor cursor = cursor_over(text);

    return conversion->converter->sender.strings_hold_json || cursor_take_any(&cursor, "{[\"") ||
           span_equal(text, span_of("null"));
}

bool convert_json(const Conversion *conversion)
{
    ValueKind kind = conversion->value.kind;
    Span json = value_span(conversion->value);

    if (kind == VALUE_STRING && !holds_document(conversion)) {
        g_autoptr(GString) quoted = g_string_new(NULL);
        json_append_string(quoted, json);
        json = arena_copy(conversion->arena, (Span){ quoted->str, quoted->len });
    } else if ((kind == VALUE_STRING || kind == VALUE_UNTYPED || kind == VALUE_BYTES) &&
               !json_is_valid(json)) {
        return conversion_refuse(conversion, "is not valid JSON");
    }
    if (conversion->type->refuses_nul && has_escaped_nul(json))
        return conversion_refuse(conversion, "holds a NUL character, which the column cannot");
    bool may_round = conversion->converter->options.excess_digits == EXCESS_DIGITS_ROUND;
    if (conversion->type->exact_digits && !may_round && !check_numbers(conversion, json))
        return false;
    return conversion_set(conversion, json);
}
