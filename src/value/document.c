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
    return conversion_set(conversion, json);
}
