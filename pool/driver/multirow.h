/* Statements that change many rows at once. */
#pragma once

#include "pool/driver/dialect.h"

/*
 * Whether an upsert or insert_ignore can be left to the server's own clause for rows that are
 * already there, with no effect that the plain path would not have.
 */
bool change_can_merge(const Change *change);

/*
 * Appends `pattern` for each column from `first` up to `end`, with `separator` between. In it, `#`
 * is the column's name, `%` its position in the change, and `@` the table's name.
 */
void sql_append_each(GString *sql, const Dialect *dialect, const Change *change, guint first,
                     guint end, const char *pattern, const char *separator);

/* The same for the version column, if the change has one. */
void sql_append_version(GString *sql, const Dialect *dialect, const Change *change,
                        const char *pattern);

/* The statement must call the table `t`. */
void sql_append_on_conflict(GString *sql, const Dialect *dialect, const Change *change);

/* Appends (?,?),(?,?)... */
void sql_append_row_lists(GString *sql, guint width, size_t count);

/* With a `?` for each cell. `verb` is "INSERT" or a variant; other changes get ON CONFLICT. */
char *sql_insert_rows(const Dialect *dialect, const Change *change, const char *verb, size_t rows);
