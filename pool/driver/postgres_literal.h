/* Cells as PostgreSQL reads them from text: alone, or inside an array, a range or a row. */
#pragma once

#include "pool/driver/change.h"

/* Appends a cell that is not NULL, so that the session's time zone has no say. `type` may be NULL.
 */
void postgres_append_cell(GString *text, const Type *type, Cell cell);

/* Appends the text in double quotes, with a backslash before each quote and backslash in it. */
void postgres_append_quoted(GString *literal, Span text);
