/* Turns what a table lacks into the table as it is to be, in names that the engine takes. */
#pragma once

#include "src/write/ddl/schema_inference.h"

/* Has the existing columns, and then one for each of `inferred->columns`. */
Table *definition_new(const DdlContext *ddl, const InferredTable *inferred, Fault **fault);

/* Takes the full name of the table as it was described. */
void definition_set_place(Table *definition, const Table *described);

/* Warns of each new column whose name or type is not the one that its field suggests. */
void definition_add_warnings(const Table *definition, const InferredTable *inferred,
                             WriteResult *result);

static inline guint definition_first_new_column(const InferredTable *inferred)
{
    return inferred->existing ? inferred->existing->columns->len : 0;
}
