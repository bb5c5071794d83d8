/* Dates with times of day, and times alone, as people and programs write them. */
#pragma once

#include "src/core/calendar.h"
#include "src/value/time/date.h"

enum {
    MAX_TIME_SCALE = 6
};

typedef struct {
    bool has_date;
    bool has_time;
    bool has_offset;
    int64_t seconds;       /* local time: since 1970, or without a date since midnight */
    Span fraction;         /* the decimals of the second */
    int offset;            /* seconds east of UTC */
    DateOrder shown_order; /* see date_resolve */
    Span zone_name;        /* after MOMENT_UNKNOWN_ZONE, when all else has been read */
} Moment;

MomentResult moment_read(Span text, const DateStyle *style, Moment *moment);
