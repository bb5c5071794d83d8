/* One INSERT for many rows, whose parameters are each row's cells in turn, written as `?`. */
#pragma once

#include "pool/driver/dialect.h"

/*
 * Whether an upsert or insert_ignore can be left to the server's own clause for rows that are
 * already there, with no effect that the plain path would not have.
 */
bool change_can_merge(const Change *change);

/* The statement must call the table `t`. */
void sql_append_on_conflict(GString *sql, const Dialect *dialect, const Change *change);

/* Appends (?,?),(?,?)... */
void sql_append_row_lists(GString *sql, guint width, size_t count);

/* `verb` is "INSERT" or a variant of it. Any change but an insert gets an ON CONFLICT clause. */
char *sql_insert_rows(const Dialect *dialect, const Change *change, const char *verb, size_t rows);
