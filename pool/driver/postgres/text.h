/* Reads PostgreSQL's text format as cells. */
#pragma once

#include "pool/driver/change.h"

/* Whether the server's text for this type is always the cell itself. */
bool pg_text_is_cell(const Type *type);

/* Appends the cell. False, perhaps after part of it, if the kind has no spelling for the value. */
bool pg_text_to_cell(GString *cell, const Type *type, const char *text);
