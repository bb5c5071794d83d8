/*
 * Splits one row of RFC 4180 text, in place. Beyond the RFC, any line end will do, a quote inside
 * an unquoted cell is just a character, and spaces may stand around a quoted cell.
 */
#pragma once

#include <stdint.h>

#include "src/core/arena.h"

typedef struct {
    uint32_t start; /* in the row; inside the quotes, if it has them */
    uint32_t size;
    bool quoted;
    bool has_doubled_quotes;
} CsvCell;

typedef enum {
    CSV_ROW_WHOLE,
    CSV_ROW_STRAY_QUOTE, /* text follows the closing quote of its last cell; it ends with that line
                          */
    CSV_ROW_OPEN_QUOTE,  /* the text ends inside its last cell */
} CsvRowState;

typedef struct {
    size_t max_cells; /* set by the caller; further cells are counted but not listed */
    CsvCell *cells;
    size_t capacity;
    size_t count;
    CsvRowState state;
    size_t size; /* without the line end */
    size_t next; /* where the next row starts; if that is the text's end, this one may be cut */
} CsvRow;

/* `text` must be followed by a NUL. */
void csv_row_split(CsvRow *row, Span text, char delimiter);

/* A slice of the row's text, or a copy in `arena` where quotes had to be undoubled. */
Span csv_cell_text(const CsvCell *cell, const char *row_text, Arena *arena);

/* How many of the listed cells are quoted, or hold more than spaces. */
size_t csv_row_filled(const CsvRow *row, const char *row_text);

static inline void csv_row_clear(CsvRow *row)
{
    g_free(row->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CsvRow, csv_row_clear)
