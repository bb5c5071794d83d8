/* Binary and UUID columns. */
#include "src/value/conversion.h"
#include "src/value/cursor.h"

enum {
    UUID_BYTES = 16,
    UUID_LENGTH = 36,
};

bool binary_decode(const Conversion *conversion, Span *bytes)
{
    const Converter *converter = conversion->converter;
    BinaryFormat format = converter->options.binary_format;

    *bytes = value_span(conversion->value);
    if (conversion->value.kind == VALUE_BYTES)
        return true;
    if (hex_is_escaped(*bytes))
        format = BINARY_HEX;
    else if (format == BINARY_UTF8)
        format = converter->sender.binary_format;
    if (format == BINARY_UTF8)
        return true;
    if (format == BINARY_BASE64)
        return base64_decode(conversion_text(conversion), BASE64_LENIENT, conversion->arena,
                             bytes) ||
               conversion_refuse(conversion, "is not base64");

    Cursor cursor = cursor_over(conversion_text(conversion));
    if (!cursor_take_text(&cursor, "\\x"))
        cursor_take_text(&cursor, "0x");
    return hex_decode(cursor_rest(&cursor), conversion->arena, bytes) ||
           conversion_refuse(conversion, "is not pairs of hexadecimal digits");
}

bool convert_binary(const Conversion *conversion)
{
    int64_t limit = conversion->type->max_bytes;
    Span bytes;

    if (!binary_decode(conversion, &bytes))
        return false;
    if (limit && (int64_t)bytes.size > limit)
        return conversion_refuse(conversion,
                                 "is %zu bytes long, and the column holds %" G_GINT64_FORMAT,
                                 bytes.size, limit);
    return conversion_set(conversion, bytes);
}

static bool read_uuid(Span text, char *uuid)
{
    Cursor cursor = cursor_over(text);
    bool braced = cursor_take(&cursor, '{');

    if (cursor_peek(&cursor) == 'u' || cursor_peek(&cursor) == 'U')
        cursor_take_text(&cursor, "urn:uuid:");
    for (int i = 0; i < UUID_LENGTH; i++) {
        if (i == 8 || i == 13 || i == 18 || i == 23) {
            cursor_take(&cursor, '-');
            uuid[i] = '-';
        } else if (g_ascii_isxdigit(cursor_peek(&cursor))) {
            uuid[i] = (char)(*cursor.at++ | 0x20); /* lower case; digits have that bit already */
        } else {
            return false;
        }
    }
    return (!braced || cursor_take(&cursor, '}')) && cursor_done(&cursor);
}

bool convert_uuid(const Conversion *conversion)
{
    char *uuid = arena_alloc(conversion->arena, UUID_LENGTH);
    Span text = conversion_text(conversion);
    g_autoptr(GString) hex = NULL;

    if (conversion->value.kind == VALUE_BYTES && conversion->value.size == UUID_BYTES) {
        hex = g_string_new(NULL);
        hex_append(hex, value_span(conversion->value));
        text = (Span){ hex->str, hex->len };
    }
    if (!read_uuid(text, uuid))
        return conversion_refuse(conversion, "is not a UUID");
    return conversion_set(conversion, (Span){ uuid, UUID_LENGTH });
}
