#include "src/core/log.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/core/json.h"

static _Atomic LogLevel most_verbose = LOG_LEVEL_NONE;
static _Atomic LogFormat chosen_format;

static void on_glib_message(const char *domain, GLogLevelFlags flags, const char *message,
                            void *data)
{
    if (flags & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL)) {
        g_log_default_handler(domain, flags, message, data);
        return;
    }
    LogLevel level = flags & G_LOG_LEVEL_WARNING ? LOG_LEVEL_WARNING
                     : flags & G_LOG_LEVEL_DEBUG ? LOG_LEVEL_DEBUG
                                                 : LOG_LEVEL_INFO;
    if (log_wants(level)) {
        LogEntry entry = log_entry(level, message);
        log_write(&entry);
    }
}

void log_start(LogLevel level, LogFormat format)
{
    most_verbose = level;
    chosen_format = format;
    g_log_set_default_handler(on_glib_message, NULL);
}

bool log_wants(LogLevel level)
{
    return level <= most_verbose;
}

/* Whatever users' text holds, it can neither break the line nor pass for another field. */
static void append_word(GString *line, const char *text, const char *also_quoted)
{
    bool plain = *text != '\0';
    for (const char *at = text; plain && *at; at++)
        plain = g_ascii_isprint(*at) && !strchr(also_quoted, *at);
    if (plain)
        g_string_append(line, text);
    else
        json_append_string(line, span_of(text));
}

LogEntry log_entry(LogLevel level, const char *message)
{
    static const char *const level_names[] = { "error", "warning", "info", "debug" };
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%T.%fZ");
    LogEntry entry = { g_string_new(NULL), chosen_format };

    if (entry.format == LOG_FORMAT_JSON) {
        g_string_append_c(entry.line, '{');
        json_add_text(entry.line, "time", time);
        json_add_text(entry.line, "level", level_names[level]);
        json_add_text(entry.line, "message", message);
    } else {
        g_string_printf(entry.line, "%s %s ", time, level_names[level]);
        append_word(entry.line, message, "");
    }
    return entry;
}

void log_add_text(LogEntry *entry, const char *key, const char *text)
{
    if (entry->format == LOG_FORMAT_JSON) {
        json_add_text(entry->line, key, text);
    } else if (text) {
        g_string_append_printf(entry->line, " %s=", key);
        append_word(entry->line, text, " \"=");
    }
}

void log_add_integer(LogEntry *entry, const char *key, int64_t number)
{
    if (entry->format == LOG_FORMAT_JSON)
        json_add_integer(entry->line, key, number);
    else
        g_string_append_printf(entry->line, " %s=%" PRId64, key, number);
}

void log_add_fault(LogEntry *entry, const Fault *fault)
{
    log_add_text(entry, "code", fault_code_name(fault->code));
    log_add_text(entry, "error", fault->message);
    if (fault->record)
        log_add_integer(entry, "record", fault->record);
    if (fault->line)
        log_add_integer(entry, "line", fault->line);
    log_add_text(entry, "column", fault->column);
}

void log_write(LogEntry *entry)
{
    g_autoptr(GString) line = g_steal_pointer(&entry->line);
    g_string_append(line, entry->format == LOG_FORMAT_JSON ? "}\n" : "\n");
    fputs(line->str, stderr);
}
