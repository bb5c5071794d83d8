#include "src/tenant/traffic.h"

static const GTimeSpan PERIOD = 10 * G_TIME_SPAN_SECOND;

static void advance(Traffic *traffic, gint64 now)
{
    int64_t period = now / PERIOD;

    if (period <= traffic->period)
        return;
    traffic->previous = period == traffic->period + 1 ? traffic->current : (TrafficCounts){ 0 };
    traffic->current = (TrafficCounts){ 0 };
    traffic->period = period;
}

void traffic_add_request(Traffic *traffic, int64_t records, GTimeSpan latency, gint64 now)
{
    TrafficCounts *counts = &traffic->current;

    advance(traffic, now);
    counts->requests++;
    counts->records += records;
    counts->total_time += latency;
    counts->longest_time = MAX(counts->longest_time, latency);
}

TrafficSummary traffic_summary(Traffic *traffic, gint64 now)
{
    const TrafficCounts *current = &traffic->current;
    const TrafficCounts *previous = &traffic->previous;

    advance(traffic, now);
    double seconds = (double)(PERIOD + now % PERIOD) / G_TIME_SPAN_SECOND;
    double requests = (double)(current->requests + previous->requests);
    double total_ms =
        (double)(current->total_time + previous->total_time) / G_TIME_SPAN_MILLISECOND;
    GTimeSpan longest = MAX(current->longest_time, previous->longest_time);
    return (TrafficSummary){
        .requests_per_second = requests / seconds,
        .records_per_second = (double)(current->records + previous->records) / seconds,
        .mean_ms = total_ms / MAX(requests, 1),
        .max_ms = (double)longest / G_TIME_SPAN_MILLISECOND,
    };
}
