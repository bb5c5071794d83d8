#include "src/core/calendar.h"

#include <glib.h>

/* GDate counts from 1 January of the year 1, which is its day 1. */
enum {
    FIRST_DAY = -719162,
    LAST_DAY = 2932896,
    LAST_YEAR = 9999,
    DAYS_PER_CYCLE = 146097,
    MAX_CYCLES = 25000,
};

bool date_to_days(Date date, int64_t *days)
{
    static const int days_before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };

    /* Not with GDate, whose checks cost more than all the rest of reading a timestamp. */
    if (date.year < 1 || date.year > LAST_YEAR || date.month < 1 || date.month > 12)
        return false;
    bool leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
    int start = days_before[date.month - 1] + (leap && date.month > 2);
    int end = days_before[date.month] + (leap && date.month >= 2);
    int years = date.year - 1;

    *days = FIRST_DAY + years * 365 + years / 4 - years / 100 + years / 400 + start + date.day - 1;
    return date.day >= 1 && date.day <= end - start;
}

bool date_from_days(int64_t days, Date *date)
{
    GDate day;

    if (days < FIRST_DAY || days > LAST_DAY)
        return false;
    g_date_clear(&day, 1);
    g_date_set_julian(&day, (guint32)(days - FIRST_DAY + 1));
    *date = (Date){ g_date_get_year(&day), g_date_get_month(&day), g_date_get_day(&day) };
    return true;
}

bool far_date_to_days(Date date, int64_t *days)
{
    int cycles = date.year / YEARS_PER_CYCLE - 2;

    date.year -= cycles * YEARS_PER_CYCLE;
    if (ABS(cycles) > MAX_CYCLES || !date_to_days(date, days))
        return false;
    *days += (int64_t)cycles * DAYS_PER_CYCLE;
    return true;
}

bool far_date_from_days(int64_t days, Date *date)
{
    int64_t cycles = days / DAYS_PER_CYCLE;

    if (ABS(cycles) > MAX_CYCLES || !date_from_days(days % DAYS_PER_CYCLE, date))
        return false;
    date->year += (int)cycles * YEARS_PER_CYCLE;
    return true;
}
