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

int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

GTree *text_tree_new(GDestroyNotify free_value)
{
    return g_tree_new_full(compare_keys, NULL, g_free, free_value);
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

/* The number `digits` divided by ten to the `scale`, which may be negative. */
typedef struct {
    uint64_t digits;
    int scale;
} DecimalFraction;

static __uint128_t power_of_five(int exponent)
{
    __uint128_t power = 1;
    for (; exponent >= 4; exponent -= 4)
        power *= 625;
    for (; exponent > 0; exponent--)
        power *= 5;
    return power;
}

/*
 * Rounds mantissa * step / unit to an integer, and tells whether that reads back as the same binary
 * number: whether it is nearer to it than to its neighbours, which are one step away.
 */
static bool round_exactly(uint64_t mantissa, __uint128_t step, __uint128_t unit, uint64_t *digits)
{
    __uint128_t exact = mantissa * step;
    *digits = (uint64_t)(exact / unit);
    __uint128_t error = exact - *digits * unit;
    if (2 * error + (*digits & 1) > unit) {
        ++*digits;
        error = unit - error;
    } else if ((mantissa & (mantissa - 1)) == 0) {
        error *= 2; /* the neighbour under a power of two is twice as near */
    }
    return 2 * error + (mantissa & 1) <= step;
}

/* For a positive number of a size at which the arithmetic fits 128 bits. */
static DecimalFraction find_shortest(double number, bool single)
{
    int width = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(number, &exponent) * (double)(INT64_C(1) << width));

    /* Start with no more digits than always survive, since only one such spelling can fit. */
    int whole_digits = (exponent * 30103 + 100 * 100000) / 100000 - 99;
    DecimalFraction shortest = { .scale = (single ? FLT_DIG : DBL_DIG) - whole_digits };
    int twos = exponent - width + shortest.scale;
    __uint128_t step = power_of_five(shortest.scale) << MAX(twos, 0);
    __uint128_t unit = power_of_five(-shortest.scale) << MAX(-twos, 0);
    for (; !round_exactly(mantissa, step, unit, &shortest.digits); shortest.scale++)
        step *= 10;

    for (; shortest.digits % 10000 == 0; shortest.scale -= 4)
        shortest.digits /= 10000;
    for (; shortest.digits % 10 == 0; shortest.scale--)
        shortest.digits /= 10;
    return shortest;
}

/* As %g does, given a precision of `min_precision` or of all the digits. */
static const char *format_like_printf(DecimalFraction number, bool negative, int min_precision,
                                      NumberText *buffer)
{
    int count = 1;
    for (uint64_t power = 10; power <= number.digits; power *= 10)
        count++;
    int exponent = count - 1 - number.scale;
    if (exponent >= -4 && exponent < MAX(count, min_precision)) {
        for (; number.scale < 0; number.scale++)
            number.digits *= 10;
        return decimal_format(number.digits, negative, number.scale, buffer).data;
    }
    Span text = decimal_format(number.digits, negative, count - 1, buffer);
    char *suffix = (char *)memmove(buffer->text, text.data, text.size) + text.size;
    memcpy(suffix, exponent < 0 ? "e-00" : "e+00", sizeof "e+00");
    digits_prepend(suffix + strlen("e+00"), (uint64_t)ABS(exponent), 2);
    return buffer->text;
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
    /* For all but extreme sizes, integers give the same digits twenty times as fast. */
    double size = fabs(single ? (float)number : number);
    if (size >= (single ? 1e-30 : 1e-12) && size <= 1e38)
        return format_like_printf(find_shortest(size, single), number < 0,
                                  single ? FLT_DIG : DBL_DIG, buffer);

    int max_digits = single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= max_digits; digits++) {
        g_ascii_formatd(buffer->text, sizeof buffer->text, formats[digits], number);
        double parsed = g_ascii_strtod(buffer->text, NULL);
        if (single ? (float)parsed == (float)number : parsed == number)
            break;
    }
    return buffer->text;
}
