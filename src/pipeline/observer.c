/* Formats text for an observer. */
#include "src/pipeline/observer.h"

void observer_notice(const Observer *observer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    observer->notice(text);
}

void observer_progress(const Observer *observer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    observer->progress(text);
}
