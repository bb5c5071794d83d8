/* Lengths of time, in the spellings that PostgreSQL prints and people write. */
#pragma once

#include <stdint.h>

#include "src/core/span.h"

/* Months and days have no fixed length, so each is kept apart, with its own sign. */
typedef struct {
    int64_t months;
    int64_t days;
    int64_t micros;
    int64_t nanos; /* what is left over: less than a microsecond in size */
} Duration;

typedef enum {
    DURATION_OK,
    DURATION_MALFORMED,
    DURATION_TOO_LONG,
    DURATION_AMBIGUOUS_SIGN, /* -1 2:03:04, whose minus may or may not reach the hours */
} DurationResult;

/*
 * 1 year 2 mons -3 days 04:05:06.7, @ 90 mins ago, P1Y2M3DT4H5M6.7S or 1-2 3 4:05:06.7. With
 * `short_clock_has_seconds`, 4:05 is minutes and seconds rather than hours and minutes.
 */
DurationResult duration_read(Span text, bool short_clock_has_seconds, Duration *duration);
