#include "src/service/prometheus.h"

static const GTimeSpan bounds[HISTOGRAM_BOUNDS] = {
    250,    1000,    2500,    5000,     10000,    25000,     100000,
    250000, 1000000, 2500000, 10000000, 30000000, 300000000,
};

void histogram_add(Histogram *histogram, GTimeSpan duration)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && duration > bounds[bucket])
        bucket++;
    histogram->buckets[bucket]++;
    histogram->sum += duration;
}

static void start_family(PrometheusPage *page, const char *name, const char *type, const char *help)
{
    page->family = name;
    g_string_append_printf(page->text, "# HELP penstock_%s %s\n# TYPE penstock_%s %s\n", name, help,
                           name, type);
}

void prometheus_start_family(PrometheusPage *page, const char *name, const char *help)
{
    start_family(page, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
}

void prometheus_start_histograms(PrometheusPage *page, const char *name, const char *help)
{
    start_family(page, name, "histogram", help);
}

/* With a decimal point, whatever the locale. */
static const char *format_number(char digits[G_ASCII_DTOSTR_BUF_SIZE], double number)
{
    return g_ascii_formatd(digits, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", number);
}

static void add_sample(PrometheusPage *page, const char *suffix, const char *labels, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(page->text, "penstock_%s%s", page->family, suffix);
    if (labels)
        g_string_append_printf(page->text, "{%s}", labels);
    g_string_append_printf(page->text, " %s\n", format_number(digits, value));
}

static void add_labelled(PrometheusPage *page, const char *suffix, const char *labels,
                         const char *key, const char *text, int64_t value)
{
    g_autofree char *all =
        g_strdup_printf("%s%s%s=\"%s\"", labels ? labels : "", labels ? "," : "", key, text);
    add_sample(page, suffix, all, (double)value);
}

void prometheus_add_sample(PrometheusPage *page, const char *labels, double value)
{
    add_sample(page, "", labels, value);
}

void prometheus_add_labelled(PrometheusPage *page, const char *labels, const char *key,
                             const char *text, int64_t value)
{
    add_labelled(page, "", labels, key, text, value);
}

void prometheus_add_histogram(PrometheusPage *page, const char *labels, const Histogram *histogram)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    int64_t count = 0;

    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        const char *bound = i < HISTOGRAM_BOUNDS
                                ? format_number(digits, (double)bounds[i] / G_TIME_SPAN_SECOND)
                                : "+Inf";
        count += histogram->buckets[i];
        add_labelled(page, "_bucket", labels, "le", bound, count);
    }
    add_sample(page, "_sum", labels, (double)histogram->sum / G_TIME_SPAN_SECOND);
    add_sample(page, "_count", labels, (double)count);
}
