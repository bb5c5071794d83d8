/* Writes JSON into a GString, so that replies can be joined from parts spooled earlier. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "src/core/span.h"

/* Whether it is ASCII that can stand between quotes as it is. */
bool json_is_plain(Span text);

/* Bytes that are not UTF-8 become U+FFFD. */
void json_append_string(GString *json, Span text);

/* Appends a comma, unless `json` ends where an object or array opens. */
void json_append_separator(GString *json);

/* Each starts a member of the open object; one whose value is NULL is left out. */
void json_add_key(GString *json, const char *key);
void json_add_text(GString *json, const char *key, const char *text);
void json_add_integer(GString *json, const char *key, int64_t number);
void json_add_boolean(GString *json, const char *key, bool truth);
void json_add_texts(GString *json, const char *key, const GPtrArray *texts);

/* Opens an object or array: as a member, or if `key` is NULL as an element of the open array. */
void json_open(GString *json, const char *key, char bracket);
void json_append_element(GString *json, const char *text);
