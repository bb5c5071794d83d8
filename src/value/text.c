/* Text and enum columns. */
#include <inttypes.h>

#include "src/value/conversion.h"

static int64_t count_characters(Span text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xC0) != 0x80;
    return count;
}

bool convert_text(const Conversion *conversion)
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

bool convert_enum(const Conversion *conversion)
{
    return match_label(conversion, value_span(conversion->value)) ||
           match_label(conversion, conversion_text(conversion)) ||
           conversion_refuse_label(conversion);
}
