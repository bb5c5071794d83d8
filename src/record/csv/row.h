/*
 * Splits one row of RFC 4180 text, in place. Beyond the RFC, any line end will do, a quote inside
 * an unquoted cell is just a character, and spaces may stand around a quoted cell.
 */
#pragma once

#include "src/record/csv/dialect.h"
#include "src/record/grid/row.h"

typedef enum {
    CSV_ROW_WHOLE,
    CSV_ROW_STRAY_QUOTE, /* text follows its last cell's closing quote; it ends with that line */
    CSV_ROW_OPEN_QUOTE,  /* the text ends inside its last cell */
} CsvRowState;

typedef struct {
    size_t max_cells; /* set by the caller; further cells are counted but not listed */
    GridCell *cells;  /* a quoted one is literal, and lacks its quotes */
    size_t capacity;
    size_t count;
    CsvRowState state;
    uint64_t encoded; /* a bit for the index, modulo 64, of each cell that may need decoding */
    size_t size;      /* without the line end */
    size_t next; /* where the next row starts; if that is the text's end, this one may be cut */
} CsvRow;

/* `text` must be followed by a NUL. */
void csv_row_split(CsvRow *row, Span text, const CsvDialect *dialect);

/* Undoubles quotes, into `arena`, and takes the apostrophe off formulas. True if it took one. */
bool csv_row_decode(CsvRow *row, const CsvDialect *dialect, Arena *arena);

/*
 * Appends rows, which may be malformed, with an apostrophe before each formula that has none. They
 * read as the same cells. `rows` must be followed by a NUL.
 */
void csv_append_with_formulas_escaped(GString *text, Span rows, const CsvDialect *dialect);

void csv_row_grow(CsvRow *row);

static inline void csv_row_add(CsvRow *row, const char *start, const char *end, bool is_literal)
{
    if (row->count == row->capacity && row->count < row->max_cells)
        csv_row_grow(row);
    if (row->count < row->capacity)
        row->cells[row->count] =
            (GridCell){ { start, (uint32_t)(end - start), VALUE_UNTYPED }, is_literal };
    row->count++;
}

/* For the cell that will be added next. */
static inline void csv_row_mark_encoded(CsvRow *row)
{
    row->encoded |= UINT64_C(1) << row->count % 64;
}

static inline size_t csv_row_listed(const CsvRow *row)
{
    return MIN(row->count, row->max_cells);
}

static inline void csv_row_clear(CsvRow *row)
{
    g_free(row->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CsvRow, csv_row_clear)
