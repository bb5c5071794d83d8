/* How a pipeline tells its caller what is happening. The calls may come from any thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    void (*notice)(const char *text);
    /* Replaces the last such text, and comes many times a second. NULL ends the series. */
    void (*progress)(const char *text);
} Observer;

void observer_notice(const Observer *observer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void observer_progress(const Observer *observer, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline void observer_end_progress(const Observer *observer)
{
    observer->progress(NULL);
}

/* The ending of a noun that is counted. */
static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
