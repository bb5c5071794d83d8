/* The daemon's log on standard error, a line for each entry, as text or JSON. Any thread. */
#pragma once

#include "src/config/config.h"

/* From then on GLib's g_warning, g_message and g_debug come here too. */
void log_start(LogLevel level, LogFormat format);

/* For a server inside a command: drops all but reports of bugs. */
void log_silence(void);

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
