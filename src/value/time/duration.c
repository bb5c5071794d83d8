#include "src/value/time/duration.h"

#include "src/value/cursor.h"
#include "src/value/time/moment.h"

enum {
    BILLION = 1000000000,
    BILLION_DIGITS = 9,
    MAX_WHOLE_DIGITS = 18,
    DAYS_PER_MONTH = 30, /* for a fraction of a month, as in PostgreSQL */
};

typedef enum {
    NANOSECOND,
    MICROSECOND,
    MILLISECOND,
    SECOND,
    MINUTE,
    HOUR,
    DAY,
    WEEK,
    MONTH,
    YEAR,
    DECADE,
    CENTURY,
    MILLENNIUM,
    NO_UNIT,
} DurationUnit;

static const struct {
    const char *names[8];
    int64_t months, days, nanos;
} units[] = {
    [NANOSECOND] = { { "ns", "nanosecond", "nanoseconds" }, .nanos = 1 },
    [MICROSECOND] = { { "us", "usec", "usecs", "microsecond", "microseconds" }, .nanos = 1000 },
    [MILLISECOND] = { { "ms", "msec", "msecs", "millisecond", "milliseconds" }, .nanos = 1000000 },
    [SECOND] = { { "s", "sec", "secs", "second", "seconds" }, .nanos = BILLION },
    [MINUTE] = { { "m", "min", "mins", "minute", "minutes" }, .nanos = INT64_C(60) * BILLION },
    [HOUR] = { { "h", "hr", "hrs", "hour", "hours" }, .nanos = INT64_C(3600) * BILLION },
    [DAY] = { { "d", "day", "days" }, .days = 1 },
    [WEEK] = { { "w", "week", "weeks" }, .days = 7 },
    [MONTH] = { { "mon", "mons", "month", "months" }, .months = 1 },
    [YEAR] = { { "y", "yr", "yrs", "year", "years" }, .months = 12 },
    [DECADE] = { { "dec", "decs", "decade", "decades" }, .months = 120 },
    [CENTURY] = { { "c", "cent", "century", "centuries" }, .months = 1200 },
    [MILLENNIUM] = { { "mil", "mils", "millennium", "millennia" }, .months = 12000 },
};

typedef struct {
    char sign; /* as it was written, or NUL */
    int64_t whole;
    int64_t billionths;
    bool has_point;
    bool has_more_decimals;
} DurationAmount;

typedef struct {
    Cursor cursor;
    Duration sum;
    bool overflowed;
} DurationReader;

static bool take_amount(Cursor *cursor, DurationAmount *amount)
{
    *amount = (DurationAmount){ .sign = cursor_take_any(cursor, "+-") };
    Span whole = cursor_take_digits(cursor);
    amount->has_point = cursor_take(cursor, '.');
    Span fraction = cursor_take_digits(cursor);

    if (whole.size + fraction.size == 0 || whole.size > MAX_WHOLE_DIGITS)
        return false;
    amount->whole = digits_value(whole);
    for (size_t i = 0; i < MAX(fraction.size, BILLION_DIGITS); i++) {
        int digit = i < fraction.size ? fraction.data[i] - '0' : 0;
        if (i < BILLION_DIGITS)
            amount->billionths = amount->billionths * 10 + digit;
        else
            amount->has_more_decimals |= digit != 0;
    }
    return true;
}

static void add_product(DurationReader *reader, int64_t *sum, int64_t count, int64_t size)
{
    int64_t product;

    reader->overflowed |= __builtin_mul_overflow(count, size, &product);
    reader->overflowed |= __builtin_add_overflow(*sum, product, sum);
}

/* A fraction of a month spills into days, and one of a day into the clock. */
static void add_amount(DurationReader *reader, DurationAmount amount, DurationUnit unit)
{
    Duration *sum = &reader->sum;
    int64_t sign = amount.sign == '-' ? -1 : 1;
    int64_t size = units[unit].nanos;
    int64_t month_part = amount.billionths * units[unit].months;
    int64_t day_part = month_part % BILLION * DAYS_PER_MONTH + amount.billionths * units[unit].days;
    int64_t small_part = amount.billionths * (size % BILLION);
    int64_t nanos = day_part % BILLION * SECONDS_PER_DAY + amount.billionths * (size / BILLION) +
                    small_part / BILLION + amount.whole * (size % 1000);

    /* Count anything finer as one nanosecond, so that the sum is not taken for exact. */
    if ((amount.has_more_decimals || small_part % BILLION) && nanos % 1000 == 0)
        nanos++;
    add_product(reader, &sum->months, sign * amount.whole, units[unit].months);
    add_product(reader, &sum->months, sign, month_part / BILLION);
    add_product(reader, &sum->days, sign * amount.whole, units[unit].days);
    add_product(reader, &sum->days, sign, day_part / BILLION);
    add_product(reader, &sum->micros, sign * amount.whole, size / 1000);
    sum->nanos += sign * nanos;
    add_product(reader, &sum->micros, 1, sum->nanos / 1000);
    sum->nanos %= 1000;
}

static void negate(DurationReader *reader)
{
    Duration sum = reader->sum;

    reader->sum = (Duration){ .nanos = -sum.nanos };
    add_product(reader, &reader->sum.months, -1, sum.months);
    add_product(reader, &reader->sum.days, -1, sum.days);
    add_product(reader, &reader->sum.micros, -1, sum.micros);
}

/* What follows the P. */
static bool take_iso(DurationReader *reader)
{
    static const char letters[] = "YMWDTHMS";
    static const DurationUnit meanings[] = {
        YEAR, MONTH, WEEK, DAY, NO_UNIT, HOUR, MINUTE, SECOND
    };
    Cursor *cursor = &reader->cursor;
    bool has_amount = false;

    for (size_t i = 0; letters[i] && !cursor_done(cursor); i++) {
        Cursor ahead = *cursor;
        DurationAmount amount;
        if (letters[i] == 'T' && !cursor_take(cursor, 'T'))
            return false;
        if (letters[i] != 'T' && take_amount(&ahead, &amount) && cursor_take(&ahead, letters[i])) {
            add_amount(reader, amount, meanings[i]);
            has_amount = true;
            *cursor = ahead;
        }
    }
    return has_amount && cursor_done(cursor);
}

static DurationUnit take_unit(Cursor *cursor)
{
    Cursor ahead = *cursor;

    cursor_take_spaces(&ahead);
    Span word = { ahead.at, 0 };
    while (g_ascii_isalpha(cursor_peek(&ahead)))
        ahead.at++;
    word.size = (size_t)(ahead.at - word.data);
    for (DurationUnit unit = 0; unit < NO_UNIT; unit++) {
        for (const char *const *name = units[unit].names; *name; name++) {
            if (text_is(word, *name)) {
                *cursor = ahead;
                return unit;
            }
        }
    }
    return NO_UNIT;
}

/* Takes a later part of 4:05:06 or 1-2, which has the sign of the first. */
static bool take_subfield(Cursor *cursor, DurationAmount first, int64_t limit,
                          DurationAmount *amount)
{
    if (first.has_point || !take_amount(cursor, amount) || amount->sign || amount->whole >= limit)
        return false;
    amount->sign = first.sign;
    return true;
}

/* What follows the first colon. */
static bool take_clock(DurationReader *reader, DurationAmount first, bool short_clock_has_seconds)
{
    Cursor *cursor = &reader->cursor;
    DurationAmount second;
    DurationAmount third;

    if (!take_subfield(cursor, first, 60, &second))
        return false;
    bool is_short = !cursor_take(cursor, ':');
    bool lacks_hours = is_short && (short_clock_has_seconds || second.has_point);
    add_amount(reader, first, lacks_hours ? MINUTE : HOUR);
    add_amount(reader, second, lacks_hours ? SECOND : MINUTE);
    if (is_short)
        return true;
    if (second.has_point || !take_subfield(cursor, first, 60, &third))
        return false;
    add_amount(reader, third, SECOND);
    return true;
}

static bool clock_follows(Cursor ahead)
{
    DurationAmount hours;

    return cursor_take_spaces(&ahead) && take_amount(&ahead, &hours) && cursor_take(&ahead, ':');
}

/* Reads the unit, or the clock or year-month form, after an amount. `is_named`: it was a word. */
static bool take_field(DurationReader *reader, DurationAmount amount, bool short_clock_has_seconds,
                       bool *is_named)
{
    Cursor *cursor = &reader->cursor;
    DurationUnit unit = take_unit(cursor);
    DurationAmount months;

    *is_named = unit != NO_UNIT;
    if (*is_named || clock_follows(*cursor)) {
        add_amount(reader, amount, *is_named ? unit : DAY);
        return true;
    }
    if (cursor_take(cursor, ':'))
        return take_clock(reader, amount, short_clock_has_seconds);
    if (!cursor_take(cursor, '-') || !take_subfield(cursor, amount, 12, &months))
        return false;
    add_amount(reader, amount, YEAR);
    add_amount(reader, months, MONTH);
    return true;
}

static DurationResult take_fields(DurationReader *reader, bool short_clock_has_seconds)
{
    Cursor *cursor = &reader->cursor;
    bool minus_may_carry = false; /* as it does in SQL's own spelling */

    cursor_take(cursor, '@');
    cursor_take_spaces(cursor);
    for (bool is_first = true; is_first || !cursor_done(cursor); is_first = false) {
        DurationAmount amount;
        bool is_named;
        if (!is_first && text_is(cursor_rest(cursor), "ago")) {
            negate(reader);
            break;
        }
        if (!take_amount(cursor, &amount) ||
            !take_field(reader, amount, short_clock_has_seconds, &is_named))
            return DURATION_MALFORMED;
        if (minus_may_carry && !amount.sign)
            return DURATION_AMBIGUOUS_SIGN;
        minus_may_carry = is_first && amount.sign == '-' && !is_named;
        cursor_take(cursor, ',');
        cursor_take_spaces(cursor);
    }
    return DURATION_OK;
}

DurationResult duration_read(Span text, bool short_clock_has_seconds, Duration *duration)
{
    DurationReader reader = { cursor_over(text) };
    bool is_negative_iso = cursor_take_text(&reader.cursor, "-P");
    DurationResult result;

    if (is_negative_iso || cursor_take(&reader.cursor, 'P'))
        result = take_iso(&reader) ? DURATION_OK : DURATION_MALFORMED;
    else
        result = take_fields(&reader, short_clock_has_seconds);
    if (is_negative_iso)
        negate(&reader);
    *duration = reader.sum;
    return result == DURATION_OK && reader.overflowed ? DURATION_TOO_LONG : result;
}
