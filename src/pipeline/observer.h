/* How a pipeline tells its caller what is happening. The calls may come from any thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    void (*notice)(const char *format, ...) G_GNUC_PRINTF(1, 2);
    /* Replaces the last such text, and comes many times a second. NULL ends the series. */
    void (*progress)(const char *text);
} Observer;

/* The ending of a noun that is counted. */
static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
