#include "src/core/text.h"

#include <float.h>
#include <math.h>

static guint hash_span(gconstpointer key)
{
    const Span *span = key;
    return g_string_hash(&(GString){ (char *)span->data, span->size, 0 });
}

static gboolean spans_equal(gconstpointer a, gconstpointer b)
{
    return span_equal(*(const Span *)a, *(const Span *)b);
}

GHashTable *span_table_new(void)
{
    return g_hash_table_new(hash_span, spans_equal);
}

/* Eight bytes a step, which is several times as fast as validating. */
static bool is_ascii(Span text)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        bits |= word;
    }
    for (; at < text.size; at++)
        bits |= (guchar)text.data[at];
    return !(bits & UINT64_C(0x8080808080808080));
}

size_t utf8_valid_size(Span text)
{
    if (is_ascii(text))
        return text.size;
    const char *end = text.data + text.size;
    const char *at = text.data;
    while (!g_utf8_validate_len(at, (gsize)(end - at), &at) && *at == '\0')
        at++;
    return (size_t)(at - text.data);
}

void hex_append(GString *text, Span bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++) {
        g_string_append_c(text, digits[(guchar)bytes.data[i] >> 4]);
        g_string_append_c(text, digits[bytes.data[i] & 0xF]);
    }
}

static bool is_hex(Span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isxdigit(text.data[i]))
            return false;
    }
    return text.size % 2 == 0;
}

bool hex_decode(Span text, Arena *arena, Span *bytes)
{
    if (!is_hex(text))
        return false;

    char *data = arena_alloc(arena, text.size / 2);
    for (size_t i = 0; i < text.size; i += 2)
        data[i / 2] = (char)(g_ascii_xdigit_value(text.data[i]) << 4 |
                             g_ascii_xdigit_value(text.data[i + 1]));
    *bytes = (Span){ data, text.size / 2 };
    return true;
}

bool hex_is_escaped(Span text)
{
    return text.size >= 2 && memcmp(text.data, "\\x", 2) == 0 &&
           is_hex((Span){ text.data + 2, text.size - 2 });
}

void base64_append(GString *text, Span bytes)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.size);
    g_string_append(text, encoded);
}

/* GLib's decoder skips any character that it does not know, so the text is checked first. */
bool base64_decode(Span text, Base64Mode mode, Arena *arena, Span *bytes)
{
    bool lenient = mode == BASE64_LENIENT;
    char *clean = arena_alloc(arena, text.size + sizeof "==");
    size_t size = 0;
    bool padded = false;

    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (lenient && (c == '-' || c == '_'))
            c = c == '-' ? '+' : '/';
        if (c == '=')
            padded = true;
        else if (!padded && (g_ascii_isalnum(c) || c == '+' || c == '/'))
            clean[size++] = c;
        else if (!lenient || (c != '\r' && c != '\n'))
            return false;
    }
    if (size % 4 == 1)
        return false;
    while (size % 4)
        clean[size++] = '=';
    if (!lenient && size != text.size)
        return false;

    int state = 0;
    guint saved = 0;
    *bytes = (Span){ clean, g_base64_decode_step(clean, size, (guchar *)clean, &state, &saved) };
    return true;
}

Span decimal_format(uint64_t magnitude, bool negative, int scale, NumberText *buffer)
{
    char *end = buffer->text + sizeof buffer->text - 1;
    char *start = end;
    *end = '\0';
    for (int i = 0; i < scale; i++, magnitude /= 10)
        *--start = (char)('0' + magnitude % 10);
    if (scale > 0)
        *--start = '.';
    start = digits_prepend(start, magnitude, 1);
    if (negative)
        *--start = '-';
    return (Span){ start, (size_t)(end - start) };
}

/* A positive number as mantissa / 2^shift, where the mantissa has its type's full width. */
typedef struct {
    uint64_t mantissa;
    int shift;
} BinaryFraction;

/*
 * Rounds the number to `scale` decimals, and tells whether those digits read back as it: whether
 * they are nearer to it than to its neighbours, which are 5^scale away once it has been scaled.
 */
static bool round_to_decimals(BinaryFraction number, int scale, uint64_t five_to_scale,
                              uint64_t *digits)
{
    __uint128_t exact = (__uint128_t)number.mantissa * five_to_scale;
    int shift = number.shift - scale;
    __uint128_t unit = (__uint128_t)1 << shift;
    __uint128_t below = exact & (unit - 1);

    *digits = (uint64_t)(exact >> shift);
    if (2 * below + (*digits & 1) > unit) {
        ++*digits;
        return 2 * (unit - below) < five_to_scale;
    }
    /* Under a power of two, the neighbour is twice as near. */
    bool is_power_of_two = (number.mantissa & (number.mantissa - 1)) == 0;
    return (is_power_of_two ? 4 : 2) * below < five_to_scale;
}

/* For a number that %g writes without an exponent. The result is the same, ten times as fast. */
static const char *format_ordinary_real(double number, bool single, NumberText *buffer)
{
    int width = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    int exponent;
    double fraction = frexp(fabs(number), &exponent);
    BinaryFraction binary = { (uint64_t)(fraction * (double)(INT64_C(1) << width)),
                              width - exponent };

    /* Start with no more digits than always survive, since only one such spelling can fit. */
    int whole_digits = (exponent + 100) * 30103 / 100000 - 29;
    int scale = MAX((single ? FLT_DIG : DBL_DIG) - whole_digits, 0);
    uint64_t five_to_scale = 1;
    for (int i = 0; i < scale; i++)
        five_to_scale *= 5;

    uint64_t digits;
    for (; !round_to_decimals(binary, scale, five_to_scale, &digits); scale++)
        five_to_scale *= 5;
    for (; scale >= 4 && digits % 10000 == 0; scale -= 4)
        digits /= 10000;
    for (; scale > 0 && digits % 10 == 0; scale--)
        digits /= 10;
    return decimal_format(digits, number < 0, scale, buffer).data;
}

const char *real_format(double number, bool single, NumberText *buffer)
{
    static const char *const formats[DBL_DECIMAL_DIG + 1] = {
        [FLT_DIG] = "%.6g", "%.7g", "%.8g", "%.9g", [DBL_DIG] = "%.15g", "%.16g", "%.17g",
    };
    if (!isfinite(number))
        return isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    if (number == 0)
        return signbit(number) ? "-0" : "0";
    if (fabs(number) >= 1e-4 && fabs(number) < (single ? 1e6 : 1e15))
        return format_ordinary_real(single ? (float)number : number, single, buffer);
    int max_digits = single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= max_digits; digits++) {
        g_ascii_formatd(buffer->text, sizeof buffer->text, formats[digits], number);
        double parsed = g_ascii_strtod(buffer->text, NULL);
        if (single ? (float)parsed == (float)number : parsed == number)
            break;
    }
    return buffer->text;
}
