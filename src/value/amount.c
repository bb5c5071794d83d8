#include "src/value/amount.h"

#include "src/value/cursor.h"

enum {
    MAX_LETTERS = 3
};

/* Letters are a currency only if they are listed, since 5 KGS and ABC 123 are not money. */
static const char *const currency_words[] = {
    "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "NZD", "HKD", "SGD",
    "KRW", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "RON", "TRY", "RUB", "UAH", "BRL",
    "MXN", "ZAR", "AED", "ILS", "kr",  "kr.", "zł",  "Kč",  "Ft",  "Fr.", "円",  "元",
};

/* A listed word, or a symbol after a few capitals, as in R$. */
static bool is_currency(Span text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(currency_words); i++) {
        if (span_equal(text, span_of(currency_words[i])))
            return true;
    }
    size_t letters = 0;
    while (letters < MIN(text.size, MAX_LETTERS) && g_ascii_isupper(text.data[letters]))
        letters++;
    if (letters == text.size)
        return false;

    const char *symbol = text.data + letters;
    gunichar character = g_utf8_get_char_validated(symbol, (gssize)(text.size - letters));
    return g_unichar_validate(character) &&
           g_unichar_type(character) == G_UNICODE_CURRENCY_SYMBOL &&
           g_utf8_next_char(symbol) == text.data + text.size;
}

/* Longest first, so that "kr." is not taken for "kr". */
static bool cut_currency(Amount *amount)
{
    Span text = amount->number;

    for (size_t size = MIN(text.size, MAX_CURRENCY_SIZE); size > 0; size--) {
        Span head = { text.data, size };
        Span tail = { text.data + text.size - size, size };
        bool leads = !is_digit(head.data[0]) && is_currency(head);
        if (leads || (!is_digit(tail.data[size - 1]) && is_currency(tail))) {
            amount->currency = leads ? head : tail;
            amount->number = text_trim((Span){ text.data + (leads ? size : 0), text.size - size });
            return true;
        }
    }
    return false;
}

static bool cut_minus(Amount *amount)
{
    Cursor cursor = cursor_over(amount->number);

    if (amount->number.size > 2 && cursor.end[-1] == ')' && cursor_take(&cursor, '('))
        cursor.end--;
    else if (!cursor_take(&cursor, '-') && !cursor_take_text(&cursor, "\u2212"))
        return false;
    amount->number = text_trim(cursor_rest(&cursor));
    return true;
}

Amount amount_split(Span text)
{
    Amount whole = { text };
    if (text.size < 2 ||
        (is_digit(text.data[text.size - 1]) &&
         (is_digit(text.data[0]) || (*text.data == '-' && is_digit(text.data[1])))))
        return whole;

    Amount amount = whole;
    amount.negative = cut_minus(&amount);
    bool has_currency = cut_currency(&amount);
    if (has_currency && !amount.negative)
        amount.negative = cut_minus(&amount);

    /* Without a currency, (5) is as likely a footnote. */
    bool is_amount = has_currency || (*text.data == '(' && text_count(amount.number, ".,") > 0);
    char first = amount.number.size > 0 ? *amount.number.data : '\0';
    return is_amount && (is_digit(first) || first == '.' || first == ',') ? amount : whole;
}
