/* Prometheus's text format. `labels` is text such as pool="acme", or NULL for none. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    HISTOGRAM_BOUNDS = 13
};

/* Of durations. Starts zeroed. */
typedef struct {
    int64_t buckets[HISTOGRAM_BOUNDS + 1];
    GTimeSpan sum;
} Histogram;

void histogram_add(Histogram *histogram, GTimeSpan duration);

typedef struct {
    GString *text;
    const char *family;
} Exposition;

/* Starts the family penstock_NAME, to which the samples that follow belong. */
void exposition_family(Exposition *page, const char *name, const char *type, const char *help);

void exposition_sample(Exposition *page, const char *labels, double value);

/* A sample with one more label, whose text needs no escaping. */
void exposition_part(Exposition *page, const char *labels, const char *key, const char *text,
                     int64_t value);
void exposition_histogram(Exposition *page, const char *labels, const Histogram *histogram);
