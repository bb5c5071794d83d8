#include "src/value/infer_number.h"

#include <float.h>

#include "src/value/cursor.h"

enum {
    /* A decimal without limits holds at least this much on the engines that have one. */
    MAX_WHOLE_DIGITS = 35,
    MAX_DECIMALS = 30,
    PORTABLE_PRECISION = 31, /* the most that every engine can declare */
    GROUP_SIZE = 3,
};

/* What some value of a column has been. */
typedef enum {
    SEEN_NUMBER = 1 << 0,
    SEEN_FRACTION = 1 << 1,
    SEEN_PAST_BIGINT = 1 << 2,
    SEEN_PAST_DOUBLE = 1 << 3,
    SEEN_EXPONENT = 1 << 4,
    SEEN_NON_FINITE = 1 << 5,
    SEEN_NEGATIVE = 1 << 6,
    SEEN_MINUS_ZERO = 1 << 7,
    SEEN_COMMA = 1 << 8,
    SEEN_POINT = 1 << 9,
    SEEN_POSSIBLE_LIST = 1 << 10, /* 1,2 or 101,102,103 or 555 123 456 */
    SEEN_NO_LIST = 1 << 11,       /* 1,05 or 1,234,567 or 1.234,5 */
    SEEN_NAN = 1 << 12,
    SEEN_AMBIGUOUS = 1 << 13, /* 1,234 */
    SEEN_MARK = 1 << 14,      /* which settles that */
} NumberSeen;

static bool has_seen(const NumberGuess *guess, NumberSeen what)
{
    return (guess->seen & what) == what;
}

static bool has_leading_zero(Span digits)
{
    return digits.size > 1 && digits.data[0] == '0';
}

bool is_numeric_code(Span text)
{
    Cursor cursor = cursor_over(text);
    bool has_plus = cursor_take(&cursor, '+');
    if (!has_plus && cursor_peek(&cursor) != '0')
        return false;
    Span digits = cursor_take_digits(&cursor);
    return cursor_done(&cursor) && (has_plus ? digits.size > 0 : has_leading_zero(digits));
}

/* 007, +4930123 and 12E45 parse as numbers, but no program prints a number so. */
static bool is_identifier(Span text)
{
    Cursor cursor = cursor_over(text);
    if (cursor_take_any(&cursor, "+-") == '+' || has_leading_zero(cursor_take_digits(&cursor)))
        return true;
    return cursor_take_any(&cursor, "eE") && !cursor_take_any(&cursor, "+-");
}

bool is_non_finite(Span text)
{
    static const char *const words[] = { "NaN", "nan", "Infinity", "Inf", "inf" };
    Cursor cursor = cursor_over(text);

    cursor_take(&cursor, '-');
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (span_equal(cursor_rest(&cursor), span_of(words[i])))
            return true;
    }
    return false;
}

/* The runs of digits before a number's exponent, and what stands between them. */
typedef struct {
    size_t first_run;
    int count;
    char first;
    bool are_mixed;
    bool precede_zero; /* some run after the first has a leading zero */
    bool make_groups;  /* each of those has three digits */
} Separators;

static Separators read_separators(Span text)
{
    Cursor cursor = cursor_over(text);
    cursor_take(&cursor, '-');
    Separators found = { cursor_take_digits(&cursor).size, .make_groups = true };

    while (!cursor_done(&cursor) && !cursor_take_any(&cursor, "eE")) {
        char separator = *cursor.at++;
        while ((cursor_peek(&cursor) & 0xC0) == 0x80)
            cursor.at++;
        Span run = cursor_take_digits(&cursor);
        if (found.count++ == 0)
            found.first = separator;
        found.are_mixed |= separator != found.first;
        found.precede_zero |= has_leading_zero(run);
        found.make_groups &= run.size == GROUP_SIZE;
    }
    return found;
}

/* Whether its separators could as well divide several numbers, or the parts of a code. */
static NumberSeen judge_separators(Span text, DecimalMark mark)
{
    Separators found = read_separators(text);
    bool is_one_mark = found.count == 1 && (found.first == '.' || found.first == ',');

    if (found.count == 0 || (is_one_mark && (found.first == '.' || mark == MARK_UNKNOWN)))
        return 0;
    if (found.are_mixed || found.precede_zero)
        return SEEN_NO_LIST;
    /* 1,234 is a number in either reading, and the write asks which is meant. */
    if (is_one_mark && found.make_groups)
        return 0;
    return found.make_groups && found.first_run < GROUP_SIZE ? SEEN_NO_LIST : SEEN_POSSIBLE_LIST;
}

static void add_decimals(NumberGuess *guess, const Number *number)
{
    const uint64_t last_bit = 63;
    uint64_t whole;
    uint64_t bit =
        UINT64_C(1) << (number_magnitude(number, &whole) ? MIN(whole, last_bit) : last_bit);

    if (number->written_scale == 1)
        guess->with_one_decimal |= bit;
    else if (number->written_scale == 2 && number_scale(number) == 1)
        guess->with_padding |= bit;
}

/* What only text can show, since a format's own numbers are numbers however they are spelt. */
static void add_spelling(NumberGuess *guess, Span text, bool is_plain, DecimalMark mark,
                         const Number *number)
{
    if (number->negative && number->count == 0)
        guess->seen |= SEEN_MINUS_ZERO;
    if (mark == MARK_POINT || mark == MARK_COMMA)
        return;
    guess->seen |= memchr(text.data, '.', text.size) ? SEEN_POINT : 0;
    add_decimals(guess, number);
    if (is_plain)
        return;
    guess->seen |= memchr(text.data, ',', text.size) ? SEEN_COMMA : 0;
    guess->seen |= judge_separators(text, mark);
}

/* A long fraction is taken to have been printed from a double, but a long integer may be a key. */
static bool fits_double(const Number *number, bool has_exponent)
{
    int most_digits = number->written_scale > 0 || has_exponent ? DBL_DECIMAL_DIG : DBL_DIG;
    return number->count <= most_digits && number->point > DBL_MIN_10_EXP &&
           number->point <= DBL_MAX_10_EXP;
}

static void add_size(NumberGuess *guess, const Number *number, bool has_exponent)
{
    uint64_t magnitude;

    guess->digits = MAX(guess->digits, number->count);
    guess->whole = MAX(guess->whole, number->point);
    guess->scale = MAX(guess->scale, number_scale(number));
    guess->seen |= SEEN_NUMBER | (number->negative ? SEEN_NEGATIVE : 0);
    if (number->written_scale > 0)
        guess->seen |= SEEN_FRACTION;
    if (!number_magnitude(number, &magnitude) || magnitude > (uint64_t)INT64_MAX + number->negative)
        guess->seen |= SEEN_PAST_BIGINT;
    if (has_exponent)
        guess->seen |= SEEN_EXPONENT;
    if (!fits_double(number, has_exponent))
        guess->seen |= SEEN_PAST_DOUBLE;
}

/* JSON has no such numbers, so senders write them as strings. That alone makes no number. */
static bool add_non_finite(NumberGuess *guess, Span text, ValueKind kind)
{
    if (!is_non_finite(text))
        return false;
    guess->seen |= SEEN_NON_FINITE | (kind == VALUE_STRING ? 0 : SEEN_NUMBER);
    guess->seen |= text_is(text, "nan") || text_is(text, "-nan") ? SEEN_NAN : 0;
    return true;
}

bool number_guess_add(NumberGuess *guess, const Conversion *trial)
{
    ValueKind kind = trial->value.kind;
    DecimalMark mark = conversion_decimal_mark(trial);
    PlainNumber plain;
    bool is_plain = number_is_plain(value_span(trial->value), &plain);
    Span text = is_plain ? value_span(trial->value) : conversion_text(trial);
    Number number;

    if (!is_plain && add_non_finite(guess, text, kind))
        return true;
    if (kind == VALUE_STRING || (kind == VALUE_UNTYPED && !is_plain && is_identifier(text)))
        return false;
    /* An ambiguous number counts too: the write settles it, or names the option that does. */
    NumberResult result = number_read(text, mark, trial->arena, &number);
    if (result == NUMBER_MALFORMED)
        return false;

    add_size(guess, &number, !is_plain && text_count(text, "eE") > 0);
    if (result == NUMBER_AMBIGUOUS)
        guess->seen |= SEEN_AMBIGUOUS;
    else if (number.shown_mark)
        guess->seen |= SEEN_MARK;
    if (kind == VALUE_UNTYPED)
        add_spelling(guess, text, is_plain, mark, &number);
    return true;
}

const char *number_guess_doubt(const NumberGuess *guess)
{
    const NumberSeen unlike_versions = SEEN_NEGATIVE | SEEN_EXPONENT;

    if (has_seen(guess, SEEN_POSSIBLE_LIST) && !has_seen(guess, SEEN_NO_LIST))
        return "its values may be lists or codes; with decimal=comma or decimal=point they are "
               "numbers";
    /* A program pads all of its numbers with zeros, or none. */
    if ((guess->with_one_decimal & guess->with_padding) && !(guess->seen & unlike_versions))
        return "values such as 1.1 and 1.10 may differ in it, as versions do";
    if (has_seen(guess, SEEN_MINUS_ZERO) && !has_seen(guess, SEEN_FRACTION))
        return "an integer would lose the sign of -0";
    return NULL;
}

static bool needs_decimals(const NumberGuess *guess)
{
    /* 1,234 is an integer only beside 1,234,567. Its rejects may come back with either mark. */
    bool is_grouped = has_seen(guess, SEEN_MARK) && !has_seen(guess, SEEN_COMMA | SEEN_POINT);
    return guess->seen & (SEEN_FRACTION | SEEN_NON_FINITE) ||
           (has_seen(guess, SEEN_AMBIGUOUS) && !is_grouped);
}

bool number_guess_is_integer(const NumberGuess *guess)
{
    return !needs_decimals(guess) && !has_seen(guess, SEEN_PAST_BIGINT);
}

static bool double_holds(const NumberGuess *guess, const Dialect *dialect)
{
    return !has_seen(guess, SEEN_PAST_DOUBLE) &&
           !(has_seen(guess, SEEN_NAN) && dialect->doubles_lack_nan);
}

Type number_guess_result(const NumberGuess *guess, const Dialect *dialect)
{
    const Type text = { TYPE_TEXT };
    bool has_non_finite = has_seen(guess, SEEN_NON_FINITE);
    bool fits_decimal = guess->whole <= MAX_WHOLE_DIGITS && guess->scale <= MAX_DECIMALS;
    bool wants_double = has_non_finite || (!fits_decimal && has_seen(guess, SEEN_EXPONENT));

    if (!has_seen(guess, SEEN_NUMBER) || number_guess_doubt(guess) ||
        (has_non_finite && !dialect->has_infinities))
        return text;
    if (number_guess_is_integer(guess))
        return (Type){ TYPE_INTEGER, .min = INT64_MIN, .max = INT64_MAX };
    if (wants_double && double_holds(guess, dialect))
        return (Type){ TYPE_FLOAT, .precision = DBL_MANT_DIG, .has_infinities = has_non_finite };
    if (!fits_decimal)
        return text;
    if (!needs_decimals(guess) && !has_seen(guess, SEEN_EXPONENT))
        return (Type){ TYPE_DECIMAL, .precision = (int)MAX(guess->whole, PORTABLE_PRECISION) };
    return (Type){ TYPE_DECIMAL, .has_infinities = has_non_finite,
                   .exact_digits = guess->digits <= DBL_DIG && !has_non_finite ? DBL_DIG : 0 };
}
