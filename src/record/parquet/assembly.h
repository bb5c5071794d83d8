/* Puts lists, maps and structs together, as JSON, from the entries of their columns. */
#pragma once

#include "src/record/parquet/columns.h"

/* Reads the next value of one of the root's children into the arena. `json` is only for room. */
bool parquet_read_nested_field(ColumnSet *set, const SchemaNode *field, GString *json, Arena *arena,
                               Value *value, Fault **fault);
