/* Prometheus's text format. `labels` is text such as pool="acme", or NULL for none. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    HISTOGRAM_BOUNDS = 13
};

/* A histogram of durations. Starts zeroed. */
typedef struct {
    int64_t buckets[HISTOGRAM_BOUNDS + 1];
    GTimeSpan sum;
} Histogram;

void histogram_add(Histogram *histogram, GTimeSpan duration);

typedef struct {
    GString *text;
    const char *family;
} PrometheusPage;

/* Starts the family penstock_NAME: counters if NAME ends in _total, and otherwise gauges. */
void prometheus_start_family(PrometheusPage *page, const char *name, const char *help);
void prometheus_start_histograms(PrometheusPage *page, const char *name, const char *help);

void prometheus_add_sample(PrometheusPage *page, const char *labels, double value);

/* A sample with one more label, whose text needs no escaping. */
void prometheus_add_labelled(PrometheusPage *page, const char *labels, const char *key,
                             const char *text, int64_t value);
void prometheus_add_histogram(PrometheusPage *page, const char *labels, const Histogram *histogram);
