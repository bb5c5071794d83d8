/*
 * Makes records of rows of cells, by the rules in docs/csv.md: finds the header, names the fields,
 * and keeps titles, blank rows, repeated headers and footers from becoming records. It obeys the
 * options header_line, columns, skip_footer, null and empty, and sets the traits' notice. It also
 * sets their prologue and epilogue, for rejects that are saved as their rows' source.
 */
#pragma once

#include "src/record/grid/row.h"

typedef struct GridReader GridReader;

/* For Format.check. */
bool grid_check_options(const InputOptions *options, Fault **fault);

/* Whether a header is stated, or is to be found. */
static inline bool grid_input_has_header(const InputOptions *options)
{
    return !options->columns || options->header_line > 0;
}

/* Reads nothing yet. */
GridReader *grid_reader_new(ReaderContext *context, GridSource source);
void grid_reader_free(GridReader *grid);

/* Adds to the traits' notice. */
void grid_reader_warn(GridReader *grid, const char *text);

/* For Format.next. */
ParseResult grid_reader_next(GridReader *grid, Fault **fault);
