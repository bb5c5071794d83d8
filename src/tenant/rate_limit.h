/*
 * A token bucket that holds one second's records, and may go into debt: a body's records are not
 * known until it has been read, and a body of any size must be able to pass. It reads no clock.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Starts zeroed, and full. */
typedef struct {
    double used;             /* tokens that were taken and have not come back yet */
    gint64 updated;          /* when that was so */
    double bytes_per_record; /* of the last body; 0 before the first */
} RateLimit;

/* How long until a request may pass at `rate` records a second; 0 if it may now. */
GTimeSpan rate_limit_delay(RateLimit *limit, int64_t rate, gint64 now);

/* Takes the records that a body of this size is likely to have, and returns how many. */
int64_t rate_limit_reserve(RateLimit *limit, uint64_t bytes);

/* Replaces that guess by the count. A request without records counts as one. */
void rate_limit_settle(RateLimit *limit, int64_t reserved, int64_t records, uint64_t bytes);
