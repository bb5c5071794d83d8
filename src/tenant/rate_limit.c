#include "src/tenant/rate_limit.h"

enum {
    USUAL_RECORD_BYTES = 100
};

GTimeSpan rate_limit_delay(RateLimit *limit, int64_t rate, gint64 now)
{
    double per_microsecond = (double)rate / G_TIME_SPAN_SECOND;

    limit->used = MAX(0, limit->used - (double)(now - limit->updated) * per_microsecond);
    limit->updated = now;

    double lacking = limit->used + 1 - (double)rate;
    return lacking > 0 ? (GTimeSpan)(lacking / per_microsecond) + 1 : 0;
}

int64_t rate_limit_reserve(RateLimit *limit, uint64_t bytes)
{
    double size = limit->bytes_per_record > 0 ? limit->bytes_per_record : USUAL_RECORD_BYTES;
    int64_t records = MAX(1, (int64_t)((double)bytes / size));

    limit->used += (double)records;
    return records;
}

void rate_limit_settle(RateLimit *limit, int64_t reserved, int64_t records, uint64_t bytes)
{
    limit->used = MAX(0, limit->used + (double)(MAX(records, 1) - reserved));
    if (records > 0 && bytes > 0)
        limit->bytes_per_record = (double)bytes / (double)records;
}
