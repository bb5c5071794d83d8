#include "src/value/number.h"

#include <float.h>
#include <inttypes.h>

#include "src/value/cursor.h"

enum {
    GROUP_SIZE = 3,
    MAX_EXPONENT_DIGITS = 9,
    MAX_DOUBLE_DIGITS = 64,   /* some programs print all that a double has, which is about 55 */
    DIGITS_BEFORE_NOISE = 12, /* of a double's 15, since sums and differences spoil a few */
    RUN_BEFORE_NOISE = 4,
    OTHER_SEPARATOR = ' ', /* a space or apostrophe, which can only separate groups */
};

/* The digits of a number, and what is known of the separators between them. */
typedef struct {
    char *digits;
    int64_t count;
    int separators;
    char first_separator;
    char last_separator;
    int64_t first_run; /* digits before the first separator */
    int64_t last_run;  /* after the last */
    int64_t run_before_last;
    bool has_large_run; /* some run is over 255, so this is not an IP address */
    bool irregular;     /* the separators before the last do not mark off groups */
} DigitRuns;

static char take_separator(Cursor *cursor)
{
    char mark = cursor_take_any(cursor, ".,");
    if (mark)
        return mark;
    bool other =
        cursor_take_space(cursor) || cursor_take(cursor, '\'') || cursor_take_text(cursor, "’");
    return other ? OTHER_SEPARATOR : '\0';
}

static void read_runs(Cursor *cursor, DigitRuns *runs)
{
    for (;;) {
        Span run = cursor_take_digits(cursor);
        memcpy(runs->digits + runs->count, run.data, run.size);
        runs->count += (int64_t)run.size;
        runs->has_large_run |= run.size > GROUP_SIZE || digits_value(run) > UINT8_MAX;
        runs->run_before_last = runs->last_run;
        runs->last_run = (int64_t)run.size;

        char separator = take_separator(cursor);
        if (!separator)
            return;
        if (runs->separators++ == 0) {
            runs->first_separator = separator;
            runs->first_run = runs->last_run;
        } else if (runs->last_separator != runs->first_separator ||
                   /* India groups by two, but for the last three digits. */
                   !(run.size == GROUP_SIZE || (run.size == 2 && runs->last_separator == ','))) {
            runs->irregular = true;
        }
        runs->last_separator = separator;
    }
}

static bool starts_like_groups(const DigitRuns *runs)
{
    return !runs->irregular && runs->first_run >= 1 && runs->first_run <= GROUP_SIZE &&
           runs->digits[0] != '0';
}

/* Tells whether the last separator is the decimal mark, and checks that the others make sense. */
static NumberResult find_decimals(const DigitRuns *runs, DecimalMark mark, int64_t *decimals,
                                  char *shown_mark)
{
    char last = runs->last_separator;
    bool is_known = mark == MARK_POINT || mark == MARK_COMMA;
    bool may_group = starts_like_groups(runs) && runs->last_run == GROUP_SIZE &&
                     last == runs->first_separator && last != (char)mark;
    bool may_mark = last != OTHER_SEPARATOR && (!is_known || last == (char)mark) &&
                    (runs->separators == 1 ||
                     (starts_like_groups(runs) && runs->run_before_last == GROUP_SIZE &&
                      last != runs->first_separator));
    bool may_be_address = runs->separators == 3 && last == '.' && !runs->has_large_run;

    if (may_group && may_be_address && !is_known)
        return NUMBER_MALFORMED;
    if (may_group && may_mark && (last == ',' || mark == MARK_UNKNOWN))
        return NUMBER_AMBIGUOUS;
    *decimals = may_mark ? runs->last_run : 0;
    if (last != OTHER_SEPARATOR)
        *shown_mark = may_mark == (last == '.') ? '.' : ',';
    return may_mark || may_group ? NUMBER_OK : NUMBER_MALFORMED;
}

static bool take_exponent(Cursor *cursor, int64_t *exponent)
{
    if (!cursor_take_any(cursor, "eE"))
        return true;

    bool negative = cursor_take_any(cursor, "+-") == '-';
    Span digits = cursor_take_digits(cursor);
    if (digits.size == 0 || digits.size > MAX_EXPONENT_DIGITS)
        return false;
    *exponent = negative ? -digits_value(digits) : digits_value(digits);
    return true;
}

static void drop_outer_zeros(Number *number)
{
    for (; number->count > 0 && number->digits[0] == '0'; number->digits++) {
        number->count--;
        number->point--;
    }
    while (number->count > 0 && number->digits[number->count - 1] == '0')
        number->count--;
    if (number->count == 0)
        number->point = 0;
}

NumberResult number_read(Span text, DecimalMark mark, Arena *arena, Number *number)
{
    Cursor cursor = cursor_over(text);
    bool negative = cursor_take_text(&cursor, "\u2212") || cursor_take_any(&cursor, "+-") == '-';
    DigitRuns runs = { .digits = arena_alloc(arena, text.size) };
    int64_t exponent = 0;
    int64_t decimals = 0;
    char shown_mark = '\0';

    read_runs(&cursor, &runs);
    if (!cursor_done(&cursor) && runs.separators == 1 && runs.last_separator != OTHER_SEPARATOR &&
        (mark == MARK_LIKELY_POINT || mark == MARK_UNKNOWN))
        mark = (DecimalMark)runs.last_separator; /* nobody groups digits before an exponent */
    if (runs.count == 0 || !take_exponent(&cursor, &exponent) || !cursor_done(&cursor))
        return NUMBER_MALFORMED;

    NumberResult result =
        runs.separators ? find_decimals(&runs, mark, &decimals, &shown_mark) : NUMBER_OK;
    *number = (Number){ .negative = negative,
                        .digits = runs.digits,
                        .count = runs.count,
                        .point = runs.count - decimals + exponent,
                        .written_scale = MAX(decimals - exponent, 0),
                        .shown_mark = shown_mark,
                        .groups_by_space = runs.first_separator == OTHER_SEPARATOR };
    drop_outer_zeros(number);
    return result;
}

void number_round(Number *number, int64_t scale)
{
    int64_t kept = number->point + scale;
    if (kept >= number->count)
        return;

    bool up = kept >= 0 && number->digits[kept] >= '5';
    while (up && kept > 0 && number->digits[kept - 1] == '9')
        kept--;
    number->count = MAX(kept, 0);
    if (up && kept > 0) {
        number->digits[kept - 1]++;
    } else if (up) {
        number->digits[0] = '1';
        number->count = 1;
        number->point++;
    }
    drop_outer_zeros(number);
}

bool number_spells_double(const Number *number)
{
    char text[MAX_DOUBLE_DIGITS + sizeof "0.e-9223372036854775808"];
    char format[sizeof "%.99e"];
    int count = (int)number->count;

    if (number->count == 0 || number->count > MAX_DOUBLE_DIGITS)
        return number->count == 0;
    g_snprintf(text, sizeof text, "0.%.*se%" PRId64, count, number->digits, number->point);
    g_snprintf(format, sizeof format, "%%.%de", count - 1);
    g_ascii_formatd(text, sizeof text, format, g_ascii_strtod(text, NULL));
    return text[0] == number->digits[0] && strncmp(text + 2, number->digits + 1, count - 1) == 0;
}

static Number rounded_copy(const Number *number, int64_t scale, char digits[MAX_DOUBLE_DIGITS])
{
    Number copy = *number;

    copy.digits = memcpy(digits, number->digits, (size_t)number->count);
    number_round(&copy, scale);
    return copy;
}

bool number_drop_noise(Number *number, int64_t scale)
{
    char digits[MAX_DOUBLE_DIGITS];

    if (number->count <= DBL_DIG || !number_spells_double(number))
        return false;

    /* Noise is far from the first digit, and behind a run of zeros or nines. */
    Number kept = rounded_copy(number, scale, digits);
    int64_t kept_scale = MAX(number_scale(&kept), 0);
    int64_t before_noise = MAX(DIGITS_BEFORE_NOISE - number->point, kept_scale + RUN_BEFORE_NOISE);
    Number finer = rounded_copy(number, before_noise, digits);
    if (number_scale(&finer) > MIN(kept_scale, scale))
        return false;
    number_round(number, scale);
    return true;
}

static char digit_at(const Number *number, int64_t position)
{
    return position >= 0 && position < number->count ? number->digits[position] : '0';
}

bool number_magnitude(const Number *number, uint64_t *magnitude)
{
    *magnitude = 0;
    for (int64_t i = 0; i < number->point; i++) {
        if (!g_uint64_checked_mul(magnitude, *magnitude, 10) ||
            !g_uint64_checked_add(magnitude, *magnitude, (uint64_t)digit_at(number, i) - '0'))
            return false;
    }
    return true;
}

Span number_format(const Number *number, int64_t scale, Arena *arena)
{
    char *text = arena_alloc(arena, (size_t)(MAX(number->point, 0) + scale) + sizeof "-0.");
    char *end = text;

    if (number->negative && number->count > 0)
        *end++ = '-';
    if (number->point <= 0)
        *end++ = '0';
    for (int64_t i = 0; i < number->point; i++)
        *end++ = digit_at(number, i);
    if (scale > 0)
        *end++ = '.';
    for (int64_t i = 0; i < scale; i++)
        *end++ = digit_at(number, number->point + i);
    *end = '\0';
    return (Span){ text, (size_t)(end - text) };
}

bool number_is_plain(Span text, PlainNumber *plain)
{
    Cursor cursor = cursor_over(text);

    plain->negative = cursor_take(&cursor, '-');
    plain->whole = cursor_take_digits(&cursor);
    bool has_point = cursor_take(&cursor, '.');
    plain->fraction = cursor_take_digits(&cursor);

    if (!cursor_done(&cursor) || plain->whole.size == 0 || has_point != (plain->fraction.size > 0))
        return false;
    if (plain->whole.data[0] != '0')
        return true;
    bool is_minus_zero =
        plain->negative && text_count(plain->fraction, "0") == plain->fraction.size;
    return plain->whole.size == 1 && !is_minus_zero;
}
