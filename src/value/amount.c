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
    if (text.size == 0 || text.size > MAX_CURRENCY_SIZE)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(currency_words); i++) {
        if (*text.data == *currency_words[i] && span_equal(text, span_of(currency_words[i])))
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

static bool is_in_number(char c)
{
    return is_digit(c) || c == '-' || c == '(' || c == ')';
}

/* A currency has at most this much around it: a no-break space, and a mark as in $.50. */
enum {
    MAX_AFFIX_SIZE = MAX_CURRENCY_SIZE + 4
};

static bool cut_leading_currency(Amount *amount)
{
    Cursor rest = cursor_over(amount->number);
    Span head = { rest.at, 0 };

    while (head.size < MIN(amount->number.size, MAX_AFFIX_SIZE) &&
           !is_in_number(rest.at[head.size]))
        head.size++;
    if (head.size == 0 || head.size == MAX_AFFIX_SIZE)
        return false;
    bool has_point = head.data[head.size - 1] == '.';
    if (has_point && !is_currency(head))
        head.size--;
    if (!is_currency(text_trim(head)))
        return false;
    rest.at += head.size;
    *amount = (Amount){ cursor_rest(&rest), text_trim(head), amount->negative };
    return true;
}

static bool cut_trailing_currency(Amount *amount)
{
    Span text = amount->number;
    size_t size = 0;

    while (size < MIN(text.size, MAX_AFFIX_SIZE) && !is_in_number(text.data[text.size - size - 1]))
        size++;
    Span tail = text_trim((Span){ text.data + text.size - size, size });
    if (!is_currency(tail))
        return false;
    *amount = (Amount){ { text.data, text.size - size }, tail, amount->negative };
    return true;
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
    bool has_currency = cut_leading_currency(&amount) || cut_trailing_currency(&amount);
    if (has_currency && !amount.negative)
        amount.negative = cut_minus(&amount);

    /* Without a currency, (5) is as likely a footnote. */
    bool is_amount = has_currency || (*text.data == '(' && text_count(amount.number, ".,") > 0);
    char first = amount.number.size > 0 ? *amount.number.data : '\0';
    return is_amount && (is_digit(first) || first == '.' || first == ',') ? amount : whole;
}
