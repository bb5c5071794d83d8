/* Rows at the end of a grid that may be a footer. */
#pragma once

#include "src/record/grid/row_queue.h"

/* The numbers of cells that a record may have. */
typedef struct {
    size_t least;
    size_t most;
} CellRange;

static inline bool cell_range_fits(CellRange range, const GridRow *row)
{
    return row->count >= range.least && row->count + row->surplus <= range.most;
}

/* Whether the row would be a total or a note, if no record came after it. */
bool footer_may_start(const GridRow *row, CellRange range, size_t named_columns);

/* After such a row was taken: the rows of the footer, with that one; 0 if records follow. */
size_t footer_count_rows(RowQueue *queue, CellRange range, size_t named_columns);
