/* Dates and times of day as people write them. */
#pragma once

#include "src/core/calendar.h"
#include "src/core/span.h"

enum {
    MAX_TIME_SCALE = 6
};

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

typedef struct {
    bool has_date;
    bool has_time;
    bool has_offset;
    int64_t seconds; /* local time: since 1970, or without a date since midnight */
    Span fraction;   /* the decimals of the second */
    int offset;      /* seconds east of UTC */
} Moment;

typedef enum {
    MOMENT_OK,
    MOMENT_MALFORMED,
    MOMENT_IMPOSSIBLE, /* such as 30 February */
    MOMENT_AMBIGUOUS_ORDER,
    MOMENT_AMBIGUOUS_CENTURY,
    MOMENT_UNKNOWN_ZONE,
} MomentResult;

MomentResult moment_read(Span text, const DateStyle *style, Moment *moment);

/* Z, UTC, +09:00, -0330, GMT+8. */
bool offset_read(Span text, int *offset);
