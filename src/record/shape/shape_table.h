/* The shapes of shaped records: one for each list of fields. */
#pragma once

#include "src/record/shape/field_tree.h"

typedef struct ShapeTable ShapeTable;

ShapeTable *shape_table_new(void);
void shape_table_free(ShapeTable *table);
size_t shape_table_bytes(const ShapeTable *table);

/* The table owns the shape. NULL, with FAULT_BAD_INPUT, if a field is there twice. */
const Shape *shape_table_find(ShapeTable *table, const FieldNode *const *fields, guint count,
                              Fault **fault);
