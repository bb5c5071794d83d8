/* A row of cells, as a format of rows and columns hands it to the grid. */
#pragma once

#include "src/record/format.h"

typedef struct {
    Value value;     /* its data is never NULL, and an empty cell has size 0 */
    bool is_literal; /* as a quoted cell is: the options null and empty do not apply to it */
} GridCell;

typedef struct {
    const GridCell *cells;
    size_t count;
    size_t surplus;     /* further cells, past max_fields, which were only counted */
    int64_t line;       /* from 1 */
    Span source;        /* becomes Record.source; cells may be slices of it */
    const Fault *fault; /* why the row would be a bad record, or NULL */
    bool follows_blank; /* set by the grid */
} GridRow;

typedef struct {
    /* Gives PARSE_RECORD for a row, which need last only until the next call. */
    ParseResult (*read_row)(void *state, GridRow *row, Fault **fault);
    void *state;
    /* As in a workbook, a row may have any length, and the cells that it lacks are empty. */
    bool is_sparse;
    char delimiter;    /* between cells in a row's source, unless it is sparse */
    bool lacks_quotes; /* so no cell can be put in them */
    /* Optional. Whether this header shows that spaces before cells are only padding. */
    bool (*is_padded)(void *state, const GridRow *header);
    const char *first_line; /* what a file of rejects must start with, without its end; or NULL */
} GridSource;
