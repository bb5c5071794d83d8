/* Tells a shaper which objects have columns in a table, whole or for their members. */
#pragma once

#include "src/record/shape/field_tree.h"
#include "src/write/plan/field_map.h"

typedef struct TableGuide TableGuide;

/* Borrows everything. `columns` indexes the table's. */
TableGuide *table_guide_new(const Table *table, const FieldMap *map, NameIndex *columns);
void table_guide_free(TableGuide *guide);

/* Borrows the guide. */
ColumnGuide table_guide_for_shaper(TableGuide *guide);

/* The names of the columns that start with this one as whole words, or NULL. */
const GPtrArray *table_guide_find_columns_under(const TableGuide *guide, const char *name);
