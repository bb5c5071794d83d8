#include "src/value/time/date.h"

#include "src/core/calendar.h"

enum {
    MONTHS = 12,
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

static bool take_one_of(Cursor *cursor, const char *const *words)
{
    for (; *words; words++) {
        if (cursor_take_text(cursor, *words))
            return true;
    }
    return false;
}

/* What may follow a part's digits: 31st, 2026年, 12월. */
static bool take_suffix(Cursor *cursor)
{
    static const char *const ordinals[] = { "st", "nd", "rd", "th", NULL };
    static const char *const units[] = { "年", "月", "日", "년", "월", "일", NULL };
    char next = cursor_peek(cursor);

    if ((guchar)next >= 0x80)
        return take_one_of(cursor, units);
    return g_ascii_isalpha(next) && take_one_of(cursor, ordinals);
}

static bool take_part(Cursor *cursor, DatePart *part)
{
    const char *start = cursor->at;

    part->value = cursor_take_number(cursor, 1, YEAR_DIGITS);
    part->digits = (int)(cursor->at - start);
    if (part->digits == 0)
        part->value = take_name(cursor, month_names);
    return cursor->at > start && !(part->digits && is_digit(cursor_peek(cursor)));
}

static char take_separator(Cursor *cursor, const char *marks)
{
    bool has_suffix = take_suffix(cursor);
    char mark = cursor_take_any(cursor, marks);
    bool has_space = cursor_take_spaces(cursor);

    return !mark && (has_suffix || has_space) ? ' ' : mark;
}

static bool starts_with_clock(Cursor cursor)
{
    size_t digits = cursor_take_digits(&cursor).size;
    return digits >= 1 && digits <= 2 && cursor_peek(&cursor) == ':';
}

static bool take_separated(Cursor *cursor, WrittenDate *date)
{
    DatePart *parts = date->parts;

    if (take_name(cursor, weekday_names))
        take_separator(cursor, ".,");
    if (!take_part(cursor, &parts[0]))
        return false;

    /* Cameras write 2026:12:31. */
    const char *marks = parts[0].digits == YEAR_DIGITS ? "-/.,:" : "-/.,";
    if (!take_separator(cursor, marks) || !take_part(cursor, &parts[1]))
        return false;
    date->separator = take_separator(cursor, marks);
    date->year_comes_late =
        date->separator == ' ' && parts[0].digits < YEAR_DIGITS && starts_with_clock(*cursor);
    if (date->year_comes_late)
        return true;
    if (!date->separator || !take_part(cursor, &parts[2]))
        return false;
    if (!take_suffix(cursor) && date->separator == '.')
        cursor_take(cursor, '.');
    return true;
}

static bool take_compact(Cursor *cursor, const DateStyle *style, WrittenDate *date)
{
    int year_digits = style->compact && style->short_years ? 2 : YEAR_DIGITS;

    date->order = style->compact ? style->order : ORDER_YMD;
    for (int i = 0; i < 3; i++) {
        DatePart *part = &date->parts[i];
        part->digits = i == (date->order == ORDER_YMD ? 0 : 2) ? year_digits : 2;
        part->value = cursor_take_number(cursor, part->digits, part->digits);
        if (part->value < 0)
            return false;
    }
    return true;
}

bool date_take(Cursor *cursor, const DateStyle *style, WrittenDate *date)
{
    Cursor ahead = *cursor;

    *date = (WrittenDate){ 0 };
    if (cursor_take_digits(&ahead).size > YEAR_DIGITS)
        return take_compact(cursor, style, date);
    return take_separated(cursor, date);
}

/* The order that the date's form or the style gives, or unknown. */
static DateOrder stated_order(const WrittenDate *date, const DateStyle *style)
{
    const DatePart *parts = date->parts;

    if (date->order != ORDER_UNKNOWN)
        return date->order;
    if (parts[0].digits == YEAR_DIGITS)
        return ORDER_YMD;
    if (parts[0].digits == 0)
        return ORDER_MDY;
    if (parts[1].digits == 0 && (parts[2].digits == YEAR_DIGITS || style->order != ORDER_YMD))
        return ORDER_DMY;
    if (style->order != ORDER_UNKNOWN)
        return style->order;
    return date->separator == '.' && parts[2].digits == YEAR_DIGITS ? ORDER_DMY : ORDER_UNKNOWN;
}

static MomentResult count_days(const DatePart parts[3], DateOrder order, const DateStyle *style,
                               int64_t *days)
{
    DatePart year = parts[order == ORDER_YMD ? 0 : 2];
    DatePart month = parts[order == ORDER_MDY ? 0 : 1];
    DatePart day = parts[order == ORDER_YMD ? 2 : order == ORDER_DMY ? 0 : 1];

    if ((year.digits != 2 && year.digits != YEAR_DIGITS) || month.digits > 2 || day.digits < 1 ||
        day.digits > 2)
        return MOMENT_MALFORMED;
    if (year.digits == 2 && !style->short_years)
        return MOMENT_AMBIGUOUS_CENTURY;
    if (year.digits == 2)
        year.value += year.value < CENTURY_PIVOT ? 2000 : 1900;
    bool exists = date_to_days((Date){ year.value, month.value, day.value }, days);
    return exists ? MOMENT_OK : MOMENT_IMPOSSIBLE;
}

MomentResult date_resolve(const WrittenDate *date, const DateStyle *style, int64_t *days,
                          DateOrder *shown)
{
    const DatePart *parts = date->parts;
    DateOrder order = stated_order(date, style);

    *shown = ORDER_UNKNOWN;
    if (order != ORDER_UNKNOWN)
        return count_days(parts, order, style, days);
    if (parts[2].digits != YEAR_DIGITS)
        return MOMENT_AMBIGUOUS_CENTURY;

    order = parts[1].value > MONTHS ? ORDER_MDY : ORDER_DMY;
    MomentResult result = count_days(parts, order, style, days);
    if (result != MOMENT_OK || parts[0].value == parts[1].value)
        return result;
    if (MAX(parts[0].value, parts[1].value) <= MONTHS)
        return MOMENT_AMBIGUOUS_ORDER;
    *shown = order;
    return MOMENT_OK;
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

/* In .NET and JavaScript, ddd and dddd are the name of the weekday. */
static const char *skip_weekday(const char *format)
{
    size_t size = strspn(format, "dD");

    return size >= strlen("ddd") ? format + size : format;
}

bool date_style_read(const char *format, DateStyle *style)
{
    /* A time before the date is not read, and its minutes would pass for the month. */
    if (g_ascii_tolower(*format) == 'h')
        return false;
    format = skip_weekday(format);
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
