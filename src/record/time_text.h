/* Spells counts of days and of fractions of a second in ISO 8601. */
#pragma once

#include "src/core/fault.h"

typedef struct {
    char text[sizeof "+10000000-12-31T23:59:59.999999999Z"];
} TimeText;

/* A count whose unit is a second with this many decimals: 0, 3, 6 or 9. */
typedef struct {
    int64_t count;
    int digits;
} TimeCount;

/* Each gives text that is in `buffer`. The time may be negative, or over a day. */
Span time_text_of_clock(TimeCount time, bool is_utc, TimeText *buffer);

/* Days count from 1970, and `time` from that day's midnight. They fail with FAULT_BAD_INPUT. */
bool time_text_of_date(int64_t days, TimeText *buffer, Span *text, Fault **fault);
bool time_text_of_timestamp(int64_t days, TimeCount time, bool is_utc, TimeText *buffer, Span *text,
                            Fault **fault);
