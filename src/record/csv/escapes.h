/* Rows with backslash escapes, from PostgreSQL's COPY, or MySQL's OUTFILE or batch mode. */
#pragma once

#include "src/record/csv/row.h"

#define ESCAPED_NULL "\\N"

/* Sets what only the first line of `head` can tell. */
void escaped_dialect_complete(CsvDialect *dialect, Span head);

/* As csv_row_split. */
void escaped_row_split(CsvRow *row, Span text, const CsvDialect *dialect);

/* Fails with FAULT_BAD_INPUT for a backslash that none of those programs would write. */
bool escaped_row_decode(CsvRow *row, const CsvDialect *dialect, Arena *arena, Fault **fault);

/* Whether the text has backslashes, and each is part of an escape. */
bool text_may_be_escaped(Span text);
