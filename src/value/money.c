/*
 * PostgreSQL's money. The server reads it by lc_monetary, passing over every thousands separator
 * wherever it stands, so it is sent a number that has only that locale's decimal mark.
 */
#include "pool/driver/dialect_postgres.h"
#include "src/value/conversion.h"
#include "src/value/cursor.h"

enum {
    MONEY_DIGITS = 19 /* of a 64-bit count of cents */
};

typedef struct {
    Span symbol;
    char mark;
    int scale;
} Currency;

static Currency read_sample(const char *sample)
{
    const char *first = sample + strcspn(sample, G_CSET_DIGITS);
    const char *end = first;
    int digits = 0;

    for (const char *at = first; *at; at++) {
        if (is_digit(*at)) {
            digits++;
            end = at + 1;
        }
    }
    Span symbol = first > sample ? (Span){ sample, (size_t)(first - sample) } : span_of(end);
    Currency currency = { .symbol = text_trim(symbol), .scale = digits - MONEY_SAMPLE_DIGITS };
    if (currency.scale > 0)
        currency.mark = end[-currency.scale - 1];
    else
        currency.mark = memchr(first, '.', (size_t)(end - first)) ? ',' : '.';
    return currency;
}

/* -$5.00, ($5.00) or 5,00 €, as a number alone. Returns false if the text lacks the symbol. */
static bool remove_symbol(Span text, Span symbol, GString *number)
{
    const char *found = symbol.size ? memmem(text.data, text.size, symbol.data, symbol.size) : NULL;
    if (!found)
        return false;

    Span before = text_trim((Span){ text.data, (size_t)(found - text.data) });
    Span after = text_trim(cursor_rest(&(Cursor){ found + symbol.size, text.data + text.size }));
    g_string_append_len(number, before.data, (gssize)before.size);
    g_string_append_len(number, after.data, (gssize)after.size);
    if (g_str_has_prefix(number->str, "(") && g_str_has_suffix(number->str, ")")) {
        number->str[0] = '-';
        g_string_truncate(number, number->len - 1);
    }
    /* A symbol between two digits is not a currency sign. */
    return !(before.size && after.size && is_digit(before.data[before.size - 1]) &&
             is_digit(after.data[0]));
}

bool convert_money(const Conversion *conversion)
{
    Currency currency = read_sample(conversion->type->format);
    Type decimal = { TYPE_DECIMAL, .precision = MONEY_DIGITS, .scale = MAX(currency.scale, 0) };
    Converter converter = *conversion->converter;
    Conversion amount = *conversion;
    g_autoptr(GString) number = g_string_new(NULL);

    amount.type = &decimal;
    amount.converter = &converter;
    /* A value with the server's currency symbol also has the server's decimal mark. */
    if (remove_symbol(conversion_text(conversion), currency.symbol, number)) {
        amount.value = (Value){ number->str, (uint32_t)number->len, VALUE_STRING };
        converter.decimal_mark = currency.mark == ',' ? MARK_COMMA : MARK_POINT;
    }
    if (amount_split(conversion_text(&amount)).currency.size > 0)
        return conversion_refuse(conversion, "is not in the server's currency");
    if (!convert_decimal(&amount))
        return false;

    Span text = arena_copy(conversion->arena, cell_span(*conversion->cell));
    char *point = memchr(text.data, '.', text.size);
    if (point)
        *point = currency.mark;
    return conversion_set(conversion, text);
}
