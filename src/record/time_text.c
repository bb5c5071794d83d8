/* All is written from the end of the buffer backwards, as digits come last first. */
#include "src/record/time_text.h"

#include <inttypes.h>

#include "src/core/calendar.h"
#include "src/core/text.h"

static int64_t units_per_second(TimeCount time)
{
    static const int64_t units[] = { 1, 1000, 1000000, 1000000000 };
    return units[time.digits / 3];
}

static char *buffer_end(TimeText *buffer)
{
    return buffer->text + sizeof buffer->text;
}

static Span text_from(const char *start, TimeText *buffer)
{
    return (Span){ start, (size_t)(buffer_end(buffer) - start) };
}

static char *prepend_part(char *start, char separator, unsigned number)
{
    *--start = (char)('0' + number % 10);
    *--start = (char)('0' + number / 10);
    *--start = separator;
    return start;
}

static char *prepend_clock(char *start, TimeCount time, bool is_utc)
{
    uint64_t size = time.count < 0 ? -(uint64_t)time.count : (uint64_t)time.count;
    uint64_t seconds = size / (uint64_t)units_per_second(time);
    uint64_t fraction = size % (uint64_t)units_per_second(time);

    if (is_utc)
        *--start = 'Z';
    if (fraction > 0) {
        for (; fraction % 10 == 0; time.digits--)
            fraction /= 10;
        start = digits_prepend(start, fraction, time.digits);
        *--start = '.';
    }
    start = prepend_part(start, ':', seconds % 60);
    start = prepend_part(start, ':', seconds / 60 % 60);
    start = digits_prepend(start, seconds / 3600, 2);
    if (time.count < 0)
        *--start = '-';
    return start;
}

static bool prepend_date(char *start, int64_t days, TimeText *buffer, Span *text, Fault **fault)
{
    Date date;
    if (!far_date_from_days(days, &date))
        return fault_set(fault, FAULT_BAD_INPUT,
                         "day %" PRId64 " of the epoch is millions of years away", days);
    start = prepend_part(start, '-', (unsigned)date.day);
    start = prepend_part(start, '-', (unsigned)date.month);
    start = digits_prepend(start, (uint64_t)ABS(date.year), 4);
    /* In ISO 8601, a year outside this range has a sign. */
    if (date.year < 1 || date.year > 9999)
        *--start = date.year < 0 ? '-' : '+';
    *text = text_from(start, buffer);
    return true;
}

Span time_text_of_clock(TimeCount time, bool is_utc, TimeText *buffer)
{
    return text_from(prepend_clock(buffer_end(buffer), time, is_utc), buffer);
}

bool time_text_of_date(int64_t days, TimeText *buffer, Span *text, Fault **fault)
{
    return prepend_date(buffer_end(buffer), days, buffer, text, fault);
}

bool time_text_of_timestamp(int64_t days, TimeCount time, bool is_utc, TimeText *buffer, Span *text,
                            Fault **fault)
{
    int64_t per_day = units_per_second(time) * SECONDS_PER_DAY;
    days += time.count / per_day;
    time.count %= per_day;
    if (time.count < 0) {
        days--;
        time.count += per_day;
    }
    char *start = prepend_clock(buffer_end(buffer), time, is_utc);
    *--start = 'T';
    return prepend_date(start, days, buffer, text, fault);
}
