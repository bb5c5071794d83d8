/* Dates as people and programs write them. */
#pragma once

#include "src/value/cursor.h"

typedef enum {
    ORDER_UNKNOWN,
    ORDER_YMD,
    ORDER_DMY,
    ORDER_MDY,
} DateOrder;

/* How date_format says to read an ambiguous date. Zeroed if there is no format. */
typedef struct {
    DateOrder order;
    bool short_years;
    bool compact; /* digits alone are a date, not a count since 1970 */
} DateStyle;

/* Reads dd/MM/yyyy, %d/%m/%Y or dmy. False unless it has a day, a month and a year. */
bool date_style_read(const char *format, DateStyle *style);

typedef enum {
    MOMENT_OK,
    MOMENT_MALFORMED,
    MOMENT_IMPOSSIBLE, /* such as 30 February */
    MOMENT_AMBIGUOUS_ORDER,
    MOMENT_AMBIGUOUS_CENTURY,
    MOMENT_NO_YEAR,
    MOMENT_UNKNOWN_ZONE,
} MomentResult;

typedef struct {
    int value;
    int digits; /* 0 for a month's name */
} DatePart;

/* A date's parts in the order in which they were written. */
typedef struct {
    DatePart parts[3];
    char separator;       /* the last */
    bool year_comes_late; /* after the time, as in Thu Dec 31 10:00:00 2026: parts[2] is unset */
    DateOrder order;      /* of digits without separators; else unknown */
} WrittenDate;

/* Takes a date, and any weekday before it. */
bool date_take(Cursor *cursor, const DateStyle *style, WrittenDate *date);

/* Days count from 1970. `*shown` is the order that only the size of the day gives, or unknown. */
MomentResult date_resolve(const WrittenDate *date, const DateStyle *style, int64_t *days,
                          DateOrder *shown);
