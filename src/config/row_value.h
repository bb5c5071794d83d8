/* Puts the values of a directory's row into settings, as text. Private to src/config. */
#pragma once

#include "src/config/section.h"

#define ROW_PREFIX "row."
#define ROW_OPENING "${" ROW_PREFIX

/* A ${row.COLUMN} in the value of a setting. */
typedef struct {
    const Option *option; /* NULL in an alias */
    const char *column;
    GString *before; /* filled in already */
    const char *after;
} RowVariable;

/*
 * Appends the value to `before`. Fails if it could be taken for more than one part of a URL, a
 * path, a list or SQL. No message quotes it, since any value may be a secret.
 */
bool row_variable_fill(const RowVariable *variable, const ConfigContext *context, Fault **fault);

/* In either case, a setting whose value in the file is `text` is left as it was. */
bool row_gives_null(const Option *option, const char *text, const ConfigContext *context);
bool row_sample_is_unfit(const Option *option, const char *text, const ConfigContext *context);
