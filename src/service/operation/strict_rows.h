/* SQLite stores any value in any column. This finds those that a reader of the rows would misread.
 */
#pragma once

#include "pool/driver/change.h"

typedef struct StrictRows StrictRows;

/* Copies what it needs of the columns. */
StrictRows *strict_rows_new(const Column *columns, guint count);
void strict_rows_free(StrictRows *rows);

/*
 * Gives the row with NULL for empty text in a column that holds no text, valid until the next call.
 * Fails with FAULT_BAD_VALUE.
 */
const Cell *strict_rows_apply(StrictRows *rows, const Cell *cells, Fault **fault);
