#include "src/value/time/moment.h"

#include "src/value/time/offset.h"

/* 0 for AM and 12 for PM; else -1. */
static int take_meridiem(Cursor *cursor)
{
    Cursor ahead = *cursor;

    cursor_take_spaces(&ahead);
    char half = cursor_take_any(&ahead, "aApP");
    if (!half || !(cursor_take_text(&ahead, "m") || cursor_take_text(&ahead, ".m.")))
        return -1;
    /* America/Lima and AMT are zones. */
    if (g_ascii_isalpha(cursor_peek(&ahead)))
        return -1;
    *cursor = ahead;
    return g_ascii_tolower(half) == 'p' ? 12 : 0;
}

static bool take_fraction(Cursor *cursor, Span *fraction)
{
    if (!cursor_take_any(cursor, ".,"))
        return true;
    *fraction = cursor_take_digits(cursor);
    bool has_digits = fraction->size > 0;
    while (fraction->size > 0 && fraction->data[fraction->size - 1] == '0')
        fraction->size--;
    return has_digits;
}

/* What follows the hour. With points, it needs seconds: 10.50 might be ten and a half. */
static bool take_minutes(Cursor *cursor, int *minute, int *second, Span *fraction)
{
    char separator = cursor_take_any(cursor, ":.");
    *minute = cursor_take_number(cursor, 2, 2);
    bool has_seconds = separator ? cursor_take(cursor, separator) : is_digit(cursor_peek(cursor));

    if (*minute < 0 || !has_seconds)
        return *minute >= 0 && separator != '.';
    *second = cursor_take_number(cursor, 2, 2);
    return *second >= 0 && take_fraction(cursor, fraction);
}

static MomentResult take_time(Cursor *cursor, Moment *moment)
{
    int hour = cursor_take_number(cursor, 1, 2);
    int minute = 0;
    int second = 0;
    int half = take_meridiem(cursor);

    if (hour < 0 || (half < 0 && !take_minutes(cursor, &minute, &second, &moment->fraction)))
        return MOMENT_MALFORMED;
    if (half < 0)
        half = take_meridiem(cursor);
    if (half >= 0 && (hour < 1 || hour > 12))
        return MOMENT_IMPOSSIBLE;
    if (half >= 0)
        hour = hour % 12 + half;

    bool ends_day = hour == 24 && minute == 0 && second == 0 && moment->fraction.size == 0;
    if ((hour > 23 || minute > 59 || second > 59) && !ends_day)
        return MOMENT_IMPOSSIBLE;
    moment->has_time = true;
    moment->seconds = (hour * 60 + minute) * 60 + second;
    return MOMENT_OK;
}

static void take_what_precedes_time(Cursor *cursor)
{
    /* DB2 writes 2026-12-31-10.00.00, but in 2026-12-31-05:00 the hyphen starts an offset. */
    Span rest = cursor_rest(cursor);
    bool is_db2 = rest.size > 3 && rest.data[3] == '.';

    cursor_take_any(cursor, is_db2 ? "Tt:,_-" : "Tt:,_");
    if (cursor_take_spaces(cursor) && !is_digit(cursor_peek(cursor)) &&
        !cursor_take_text(cursor, "at ") && !cursor_take_text(cursor, "@ "))
        cursor_take_text(cursor, "- ");
}

static bool read_year(Span word, DatePart *year)
{
    Cursor cursor = cursor_over(word);

    *year = (DatePart){ cursor_take_number(&cursor, 4, 4), 4 };
    return year->value >= 0 && cursor_done(&cursor);
}

/* The year stands before or after the zone, which is left in `rest`. */
static bool take_late_year(Span *rest, DatePart *year)
{
    const char *end = rest->data + rest->size;
    const char *first_space = memchr(rest->data, ' ', rest->size);
    const char *last_space = memrchr(rest->data, ' ', rest->size);
    Cursor after_first = { first_space ? first_space : end, end };

    if (read_year((Span){ rest->data, (size_t)(after_first.at - rest->data) }, year)) {
        *rest = text_trim(cursor_rest(&after_first));
        return true;
    }
    if (!last_space || !read_year(cursor_rest(&(Cursor){ last_space + 1, end }), year))
        return false;
    *rest = text_trim((Span){ rest->data, (size_t)(last_space - rest->data) });
    return true;
}

static MomentResult read_zone(Span text, Moment *moment)
{
    if (text.size == 0)
        return MOMENT_OK;
    moment->has_offset = offset_read_suffix(text, &moment->offset, &moment->zone_name);
    if (moment->has_offset)
        return MOMENT_OK;
    return moment->zone_name.size > 0 ? MOMENT_UNKNOWN_ZONE : MOMENT_MALFORMED;
}

static bool is_time_alone(Cursor cursor)
{
    size_t digits = cursor_take_digits(&cursor).size;
    return digits <= 2 && (cursor_peek(&cursor) == ':' || take_meridiem(&cursor) >= 0);
}

/* Web servers log [31/Dec/2026:10:00:00 +0000]. */
static Span without_brackets(Span text)
{
    bool has_brackets = text.size > 2 && text.data[0] == '[' && text.data[text.size - 1] == ']';
    return has_brackets ? (Span){ text.data + 1, text.size - 2 } : text;
}

MomentResult moment_read(Span text, const DateStyle *style, Moment *moment)
{
    Cursor cursor = cursor_over(without_brackets(text));
    WrittenDate date = { 0 };

    *moment = (Moment){ .has_date = !is_time_alone(cursor) };
    if (moment->has_date && !date_take(&cursor, style, &date))
        return MOMENT_MALFORMED;
    if (!cursor_done(&cursor)) {
        if (moment->has_date)
            take_what_precedes_time(&cursor);
        MomentResult result = take_time(&cursor, moment);
        if (result != MOMENT_OK)
            return result;
    }
    Span rest = text_trim(cursor_rest(&cursor));
    if (date.year_comes_late && !take_late_year(&rest, &date.parts[2]))
        return MOMENT_NO_YEAR;

    MomentResult zone = read_zone(rest, moment);
    if (!moment->has_date || zone == MOMENT_MALFORMED)
        return zone;
    int64_t days = 0;
    MomentResult result = date_resolve(&date, style, &days, &moment->shown_order);
    moment->seconds += days * SECONDS_PER_DAY;
    return result == MOMENT_OK ? zone : result;
}
