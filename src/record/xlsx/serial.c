#include "src/record/xlsx/serial.h"

#include <math.h>

#include "src/core/calendar.h"
#include "src/core/text.h"
#include "src/record/time_text.h"

enum {
    MILLISECONDS_PER_DAY = SECONDS_PER_DAY * 1000,
    FALSE_LEAP_DAY = 60, /* 29 February 1900. Spreadsheets disagree about the days before it */
    SERIAL_OF_1904 = 1462,
    SERIAL_OF_1970 = 25569,
    FIRST_SERIAL = -693593, /* of the year 1 */
    LAST_SERIAL = 2958465,  /* of the year 9999 */
};

static bool take_byte(Span *text, char byte)
{
    if (text->size == 0 || *text->data != byte)
        return false;
    *text = (Span){ text->data + 1, text->size - 1 };
    return true;
}

/* Takes `width` digits, and then `separator` unless it is NUL. */
static bool take_field(Span *text, size_t width, char separator, int *number)
{
    *number = 0;
    for (size_t i = 0; i < width; i++) {
        if (i >= text->size || !g_ascii_isdigit(text->data[i]))
            return false;
        *number = *number * 10 + text->data[i] - '0';
    }
    *text = (Span){ text->data + width, text->size - width };
    return !separator || take_byte(text, separator);
}

static bool take_date(Span *text, int64_t *serial_day)
{
    Date date;
    if (!take_field(text, 4, '-', &date.year) || !take_field(text, 2, '-', &date.month) ||
        !take_field(text, 2, '\0', &date.day) || !date_to_days(date, serial_day))
        return false;
    *serial_day += SERIAL_OF_1970;
    return *serial_day > FALSE_LEAP_DAY;
}

static bool take_time(Span *text, int *milliseconds)
{
    int hour;
    int minute;
    int second;
    if (!take_field(text, 2, ':', &hour) || !take_field(text, 2, ':', &minute) ||
        !take_field(text, 2, '\0', &second) || hour > 23 || minute > 59 || second > 59)
        return false;
    *milliseconds = ((hour * 60 + minute) * 60 + second) * 1000;
    if (!take_byte(text, '.'))
        return true;
    for (int weight = 100, digit; take_field(text, 1, '\0', &digit); weight /= 10) {
        if (weight == 0 && digit != 0)
            return false;
        *milliseconds += digit * weight;
    }
    return true;
}

bool serial_from_text(Span text, Serial *serial)
{
    bool has_date = text.size > 2 && text.data[2] != ':';
    int64_t day = 0;
    int time = 0;

    if (has_date && !take_date(&text, &day))
        return false;
    bool has_time = !has_date || take_byte(&text, 'T');
    if (has_time && !take_time(&text, &time))
        return false;
    if (has_date && has_time)
        serial->kind = take_byte(&text, 'Z') ? SERIAL_INSTANT : SERIAL_TIMESTAMP;
    else
        serial->kind = has_date ? SERIAL_DATE : SERIAL_TIME;
    serial->milliseconds = day * MILLISECONDS_PER_DAY + time;
    return text.size == 0;
}

void serial_append_number(GString *text, Serial serial)
{
    enum {
        DECIMALS = 17
    };
    int64_t time = serial.milliseconds % MILLISECONDS_PER_DAY;
    char digits[sizeof "2958465." + DECIMALS];
    char *end = digits + sizeof digits;
    char *start = end;

    if (time > 0) {
        double fraction = (double)time / MILLISECONDS_PER_DAY;
        start = digits_prepend(start, (uint64_t)llround(fraction * 1e17), DECIMALS);
        *--start = '.';
    }
    start = digits_prepend(start, (uint64_t)(serial.milliseconds / MILLISECONDS_PER_DAY), 1);
    g_string_append_len(text, start, end - start);
}

static void append_clock(GString *text, int64_t milliseconds, bool is_utc)
{
    TimeText buffer;
    Span clock = time_text_of_clock((TimeCount){ milliseconds, 3 }, is_utc, &buffer);
    g_string_append_len(text, clock.data, (gssize)clock.size);
}

/* Excel has no days before 0. Those that other programs write count back from 30 December 1899. */
static bool append_date(GString *text, int64_t day, bool counts_from_1904)
{
    if (counts_from_1904) {
        day += SERIAL_OF_1904;
    } else if (day == 0 || day == FALSE_LEAP_DAY) {
        g_string_append(text, day == 0 ? "1900-01-00" : "1900-02-29");
        return true;
    } else if (day > 0 && day < FALSE_LEAP_DAY) {
        day++;
    }

    TimeText buffer;
    Span date;
    if (day < FIRST_SERIAL || day > LAST_SERIAL ||
        !time_text_of_date(day - SERIAL_OF_1970, &buffer, &date, NULL))
        return false;
    g_string_append_len(text, date.data, (gssize)date.size);
    return true;
}

/* A time format also serves for sums of hours, and a date format for times without a day. */
static bool is_clock_alone(int64_t milliseconds, SerialKind kind, bool counts_from_1904)
{
    if (kind == SERIAL_TIME)
        return milliseconds < (int64_t)FALSE_LEAP_DAY * MILLISECONDS_PER_DAY;
    if (kind == SERIAL_DURATION)
        return true;
    return !counts_from_1904 && milliseconds > 0 && milliseconds < MILLISECONDS_PER_DAY;
}

bool serial_append_text(GString *text, double days, SerialKind kind, bool counts_from_1904)
{
    if (fabs(days) > LAST_SERIAL + 1)
        return false;
    int64_t milliseconds = llround(days * MILLISECONDS_PER_DAY);
    if (is_clock_alone(milliseconds, kind, counts_from_1904)) {
        append_clock(text, milliseconds, false);
        return true;
    }

    int64_t day = milliseconds / MILLISECONDS_PER_DAY - (milliseconds % MILLISECONDS_PER_DAY < 0);
    int64_t time = milliseconds - day * MILLISECONDS_PER_DAY;
    if (!append_date(text, day, counts_from_1904))
        return false;
    if (kind != SERIAL_DATE || time > 0)
        append_clock(g_string_append_c(text, 'T'), time, kind == SERIAL_INSTANT);
    return true;
}

void serial_round_text(GString *text, size_t start)
{
    enum {
        MOST_REAL_DECIMALS = 9
    };
    const char *point = strchr(text->str + start, '.');
    size_t decimals = point ? strspn(point + 1, G_CSET_DIGITS) : 0;
    if (decimals <= MOST_REAL_DECIMALS || point[1 + decimals] != '\0')
        return;

    Serial serial;
    if (!serial_from_text((Span){ text->str + start, (size_t)(point - text->str) - start },
                          &serial))
        return;
    double milliseconds = (double)serial.milliseconds + g_ascii_strtod(point, NULL) * 1000;
    size_t unrounded_size = text->len - start;
    /* The last moment of the year 9999 cannot be rounded up, and stays as it is. */
    if (serial_append_text(text, milliseconds / MILLISECONDS_PER_DAY, serial.kind, false))
        g_string_erase(text, (gssize)start, (gssize)unrounded_size);
}
