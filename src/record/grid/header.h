/* The names of a grid's fields, from its header or the option columns. */
#pragma once

#include "src/record/grid/row.h"

typedef struct {
    Span name;       /* distinct, and never empty */
    Span given;      /* as the header has it, without spaces around it */
    bool is_unnamed; /* such a column is left out of a record while it is empty */
} GridColumn;

/* Starts zeroed. All text is in the arena that the functions are given. */
typedef struct {
    GridColumn *columns;
    size_t count;
    size_t min_cells;     /* a row must reach the last named column */
    uint64_t given_sizes; /* a bit for the size of each given name, modulo 64 */
    GHashTable *given;    /* the set of those names; made when first needed */
    const char *renamed;  /* a warning about repeated names, or NULL */
} GridHeader;

void grid_header_clear(GridHeader *header);

void grid_header_set_names(GridHeader *header, const GridRow *row, Arena *arena);

/* Fails with FAULT_BAD_REQUEST if a name repeats. */
bool grid_header_parse_columns(GridHeader *header, const char *columns, Arena *arena,
                               Fault **fault);

/* For a header that keeps the names from `columns`: its own are those that may be repeated. */
void grid_header_set_given(GridHeader *header, const GridRow *row, Arena *arena);

/* Adds unnamed columns, up to `count` in all. */
void grid_header_widen(GridHeader *header, size_t count, Arena *arena);

typedef enum {
    ROW_IS_NO_HEADER,
    ROW_REPEATS_HEADER,
    ROW_REORDERS_HEADER, /* it has nothing but the header's names, in another order */
} HeaderLikeness;

HeaderLikeness grid_header_compare(GridHeader *header, const GridRow *row);
