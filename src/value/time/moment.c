#include "src/value/time/moment.h"

#include "src/value/cursor.h"

enum {
    MAX_OFFSET_HOURS = 18,
    CENTURY_PIVOT = 69, /* as in POSIX: 69 is 1969, and 68 is 2068 */
};

static const char *const month_names[] = {
    "january", "february",  "march",   "april",    "may",      "june", "july",
    "august",  "september", "october", "november", "december", NULL,
};
static const char *const weekday_names[] = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", NULL,
};

/* Takes a name, or at least three letters of it, and returns its number from 1; else 0. */
static int take_name(Cursor *cursor, const char *const *names)
{
    Span rest = cursor_rest(cursor);
    size_t size = 0;

    while (size < rest.size && g_ascii_isalpha(rest.data[size]))
        size++;
    for (int i = 0; size >= 3 && names[i]; i++) {
        if (g_ascii_strncasecmp(names[i], rest.data, size) == 0) {
            cursor->at += size;
            return i + 1;
        }
    }
    return 0;
}

/* Takes as many digits as there are, up to `most`; -1 if there are fewer than `least`. */
static int take_number(Cursor *cursor, int min_digits, int max_digits)
{
    int value = 0;
    int count = 0;

    for (; count < max_digits && is_digit(cursor_peek(cursor)); count++)
        value = value * 10 + (*cursor->at++ - '0');
    return count >= min_digits ? value : -1;
}

/* One of a date's three parts. */
typedef struct {
    int value;
    int digits; /* 0 for a month's name */
} DatePart;

static bool take_part(Cursor *cursor, int max_digits, DatePart *part)
{
    const char *start = cursor->at;

    part->value = take_number(cursor, 1, max_digits);
    part->digits = (int)(cursor->at - start);
    if (part->digits == 0)
        part->value = take_name(cursor, month_names);
    return cursor->at > start;
}

static char take_date_separator(Cursor *cursor)
{
    char separator = cursor_take_any(cursor, "-/.,");
    return cursor_take_spaces(cursor) && !separator ? ' ' : separator;
}

static MomentResult find_order(const DatePart parts[3], char separator, const DateStyle *style,
                               DateOrder *order)
{
    if (parts[0].digits == 4)
        *order = ORDER_YMD;
    else if (parts[0].digits == 0)
        *order = ORDER_MDY;
    else if (parts[1].digits == 0 && (parts[2].digits == 4 || style->order != ORDER_YMD))
        *order = ORDER_DMY;
    else if (style->order != ORDER_UNKNOWN)
        *order = style->order;
    else if (parts[2].digits != 4)
        return MOMENT_AMBIGUOUS_CENTURY;
    else if (separator == '.' || parts[0].value > 12 || parts[0].value == parts[1].value)
        *order = ORDER_DMY;
    else if (parts[1].value > 12)
        *order = ORDER_MDY;
    else
        return MOMENT_AMBIGUOUS_ORDER;
    return MOMENT_OK;
}

static MomentResult set_date(const DatePart parts[3], DateOrder order, const DateStyle *style,
                             Moment *moment)
{
    DatePart year = parts[order == ORDER_YMD ? 0 : 2];
    DatePart month = parts[order == ORDER_MDY ? 0 : 1];
    DatePart day = parts[order == ORDER_YMD ? 2 : order == ORDER_DMY ? 0 : 1];
    int64_t days;

    if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits < 1 ||
        day.digits > 2)
        return MOMENT_MALFORMED;
    if (year.digits == 2 && !style->short_years)
        return MOMENT_AMBIGUOUS_CENTURY;
    if (year.digits == 2)
        year.value += year.value < CENTURY_PIVOT ? 2000 : 1900;
    if (!date_to_days((Date){ year.value, month.value, day.value }, &days))
        return MOMENT_IMPOSSIBLE;
    moment->has_date = true;
    moment->seconds = days * SECONDS_PER_DAY;
    return MOMENT_OK;
}

static MomentResult take_compact_date(Cursor *cursor, const DateStyle *style, Moment *moment)
{
    DateOrder order = style->compact ? style->order : ORDER_YMD;
    int year_digits = style->compact && style->short_years ? 2 : 4;
    DatePart parts[3];

    for (int i = 0; i < 3; i++) {
        parts[i].digits = i == (order == ORDER_YMD ? 0 : 2) ? year_digits : 2;
        parts[i].value = take_number(cursor, parts[i].digits, parts[i].digits);
        if (parts[i].value < 0)
            return MOMENT_MALFORMED;
    }
    return set_date(parts, order, style, moment);
}

static MomentResult take_date(Cursor *cursor, const DateStyle *style, Moment *moment)
{
    DatePart parts[3];
    DateOrder order;
    char separator = '\0';

    if (take_name(cursor, weekday_names))
        take_date_separator(cursor);
    for (int i = 0; i < 3; i++) {
        if ((i > 0 && !(separator = take_date_separator(cursor))) ||
            !take_part(cursor, 4, &parts[i]))
            return MOMENT_MALFORMED;
    }
    if (is_digit(cursor_peek(cursor)))
        return MOMENT_MALFORMED;

    MomentResult result = find_order(parts, separator, style, &order);
    return result == MOMENT_OK ? set_date(parts, order, style, moment) : result;
}

/* Turns the hour of a 12-hour clock into that of the day, or into -1 if it is none. */
static int take_meridiem(Cursor *cursor, int hour)
{
    Cursor ahead = *cursor;

    cursor_take_spaces(&ahead);
    char half = cursor_take_any(&ahead, "aApP");
    if (!half || !(cursor_take_text(&ahead, "m") || cursor_take_text(&ahead, ".m.")))
        return hour;
    *cursor = ahead;
    return hour < 1 || hour > 12 ? -1 : hour % 12 + (g_ascii_tolower(half) == 'p' ? 12 : 0);
}

static MomentResult take_time(Cursor *cursor, Moment *moment)
{
    int hour = take_number(cursor, 1, 2);
    bool colons = cursor_take(cursor, ':');
    int minute = take_number(cursor, 2, 2);
    bool has_seconds = colons ? cursor_take(cursor, ':') : is_digit(cursor_peek(cursor));
    int second = has_seconds ? take_number(cursor, 2, 2) : 0;

    if (hour < 0 || minute < 0 || second < 0)
        return MOMENT_MALFORMED;
    if (has_seconds && cursor_take_any(cursor, ".,")) {
        moment->fraction = cursor_take_digits(cursor);
        if (moment->fraction.size == 0)
            return MOMENT_MALFORMED;
        while (moment->fraction.size > 0 && moment->fraction.data[moment->fraction.size - 1] == '0')
            moment->fraction.size--;
    }
    if (!cursor_done(cursor))
        hour = take_meridiem(cursor, hour);

    bool ends_day = hour == 24 && minute == 0 && second == 0 && moment->fraction.size == 0;
    if ((hour < 0 || hour > 23 || minute > 59 || second > 59) && !ends_day)
        return MOMENT_IMPOSSIBLE;
    moment->has_time = true;
    moment->seconds += (hour * 60 + minute) * 60 + second;
    return MOMENT_OK;
}

bool offset_read(Span text, int *offset)
{
    Cursor cursor = cursor_over(text);
    bool named = cursor_take_any(&cursor, "Zz") || cursor_take_text(&cursor, "UTC") ||
                 cursor_take_text(&cursor, "GMT");
    char sign = cursor_take_any(&cursor, "+-");

    *offset = 0;
    if (!sign)
        return named && cursor_done(&cursor);

    int hours = take_number(&cursor, 1, 2);
    int minutes =
        cursor_take(&cursor, ':') || !cursor_done(&cursor) ? take_number(&cursor, 2, 2) : 0;
    int seconds = cursor_take(&cursor, ':') ? take_number(&cursor, 2, 2) : 0;
    *offset = ((hours * 60 + minutes) * 60 + seconds) * (sign == '-' ? -1 : 1);
    return cursor_done(&cursor) && hours >= 0 && hours <= MAX_OFFSET_HOURS && minutes >= 0 &&
           minutes < 60 && seconds >= 0 && seconds < 60;
}

static MomentResult take_zone(Cursor *cursor, Moment *moment)
{
    cursor_take_spaces(cursor);
    Span zone = cursor_rest(cursor);

    /* Java follows the offset with the zone's name, in brackets. */
    const char *bracket = memchr(zone.data, '[', zone.size);
    if (bracket && zone.data[zone.size - 1] == ']')
        zone.size = (size_t)(bracket - zone.data);

    moment->has_offset = offset_read(zone, &moment->offset);
    if (moment->has_offset)
        return MOMENT_OK;
    return g_ascii_isalpha(cursor_peek(cursor)) ? MOMENT_UNKNOWN_ZONE : MOMENT_MALFORMED;
}

MomentResult moment_read(Span text, const DateStyle *style, Moment *moment)
{
    Cursor cursor = cursor_over(text);
    Cursor ahead = cursor;
    size_t leading_digits = cursor_take_digits(&ahead).size;
    MomentResult result;

    *moment = (Moment){ 0 };
    if (cursor_peek(&ahead) != ':') {
        result = leading_digits > 4 ? take_compact_date(&cursor, style, moment)
                                    : take_date(&cursor, style, moment);
        if (result != MOMENT_OK || cursor_done(&cursor))
            return result;
        cursor_take_any(&cursor, "Tt:,_");
        cursor_take_spaces(&cursor);
    }
    result = take_time(&cursor, moment);
    return result != MOMENT_OK || cursor_done(&cursor) ? result : take_zone(&cursor, moment);
}

/* Where the first of `letters` stands; in a strftime format, only those after a % count. */
static const char *find_part(const char *format, const char *letters, const char *directives)
{
    if (!strchr(format, '%'))
        return strpbrk(format, letters);
    for (const char *at = strchr(format, '%'); at; at = strchr(at + 1, '%')) {
        const char *directive = at + 1 + (at[1] == '-');
        if (*directive && strchr(directives, *directive))
            return directive;
    }
    return NULL;
}

bool date_style_read(const char *format, DateStyle *style)
{
    if (g_str_has_prefix(format, "%F"))
        format = "%Y-%m-%d";
    else if (g_str_has_prefix(format, "%D"))
        format = "%m/%d/%y";

    const char *day = find_part(format, "dD", "de");
    const char *month = find_part(format, "mM", "mbB");
    const char *year = find_part(format, "yYu", "yY");
    if (!day || !month || !year)
        return false;

    if (year < month && month < day)
        style->order = ORDER_YMD;
    else if (day < month && month < year)
        style->order = ORDER_DMY;
    else if (month < day && day < year)
        style->order = ORDER_MDY;
    else
        return false;
    style->short_years = strchr(format, '%') ? *year == 'y' : strspn(year, "yYu") == 2;
    style->compact = strspn(format, "dDmMyYu%") >= strlen("yyMMdd");
    return true;
}
