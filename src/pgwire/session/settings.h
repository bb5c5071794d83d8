/*
 * A list of a session's settings. It is names and values, each with a NUL after it, in a GBytes, so
 * that two lists are cheap to share and to compare. Names are matched ignoring case.
 */
#pragma once

#include "pool/driver/driver.h"
#include "src/pgwire/protocol/message.h"

typedef struct {
    BodyReader reader;
    const char *name;
    const char *value;
} SettingCursor;

static inline GBytes *settings_new(void)
{
    return g_bytes_new_static("", 0);
}

/* for (SettingCursor each = settings_start(list); settings_next(&each);) */
SettingCursor settings_start(GBytes *list);
bool settings_next(SettingCursor *cursor);

const char *settings_get(GBytes *list, const char *name);

/* Replaces the list. A NULL value removes the setting. */
void settings_set(GBytes **list, const char *name, const char *value);
void settings_set_all(GBytes **list, GBytes *others);

GBytes *settings_of_scope(const TenantScope *scope);

/* A statement in ASCII that sets them all, so that it means the same in any client_encoding. */
char *settings_sql(GBytes *list, bool for_transaction);
/* The same, without its first word, SELECT. */
void settings_append_calls(GString *sql, GBytes *list, bool for_transaction);
