/* Reads a value's text as a moment, by the options and the column's convention. */
#pragma once

#include "src/value/conversion.h"

/* A zone that the text names becomes an offset. */
bool conversion_read_moment(const Conversion *conversion, Span text, Moment *moment);

/* Refuses a local time that a change of the zone's clocks skips or repeats. */
bool conversion_to_utc(const Conversion *conversion, const Zone *zone, int64_t local, int64_t *utc);

/* Says that the value is not a date, a time or a timestamp, by the column's type. */
bool conversion_refuse_as_malformed(const Conversion *conversion);
