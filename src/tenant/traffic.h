/* A tenant's rate and latency over the last 10 to 20 seconds. It reads no clock. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    int64_t requests;
    int64_t records;
    GTimeSpan total_time;
    GTimeSpan longest_time;
} TrafficCounts;

/* Starts zeroed. */
typedef struct {
    int64_t period; /* which ten seconds of the clock `current` is for */
    TrafficCounts current;
    TrafficCounts previous;
} Traffic;

typedef struct {
    double requests_per_second;
    double records_per_second;
    double mean_ms;
    double max_ms;
} TrafficSummary;

void traffic_add_request(Traffic *traffic, int64_t records, GTimeSpan latency, gint64 now);
TrafficSummary traffic_summary(Traffic *traffic, gint64 now);
