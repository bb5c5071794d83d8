/* Converts between dates and day numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SECONDS_PER_DAY = 24 * 60 * 60,
    YEAR_DIGITS = 4,
    DATE_LENGTH = sizeof "2026-12-31" - 1,
};

typedef struct {
    int year, month, day;
} Date;

/* Days count from 1970, in the Gregorian calendar. False if it is not in the years 1 to 9999. */
bool date_to_days(Date date, int64_t *days);
bool date_from_days(int64_t days, Date *date);

/* The calendar repeats after this many years, days of the week included. */
enum {
    YEARS_PER_CYCLE = 400
};

/* The same within ten million years of today. The year 0 is 1 BC. */
bool far_date_to_days(Date date, int64_t *days);
bool far_date_from_days(int64_t days, Date *date);
