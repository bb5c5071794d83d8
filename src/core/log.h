/* The daemon's log on standard error, a line for each entry, as text or JSON. Any thread. */
#pragma once

#include "src/core/fault.h"

typedef enum {
    LOG_LEVEL_NONE = -1, /* as a setting, it drops all but GLib's reports of bugs */
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
} LogLevel;

typedef enum {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON,
} LogFormat;

/* From then on GLib's g_warning, g_message and g_debug come here too. */
void log_start(LogLevel level, LogFormat format);

bool log_wants(LogLevel level);

/* An entry is a message and fields. log_write takes it. */
typedef struct {
    GString *line;
    LogFormat format;
} LogEntry;

LogEntry log_entry(LogLevel level, const char *message);
void log_add_text(LogEntry *entry, const char *key, const char *text); /* nothing for NULL */
void log_add_integer(LogEntry *entry, const char *key, int64_t number);
void log_add_fault(LogEntry *entry, const Fault *fault);
void log_write(LogEntry *entry);
