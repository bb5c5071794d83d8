/* What a cell seems to hold, as far as that tells a header, a record and a footer apart. */
#pragma once

#include "src/core/text.h"
#include "src/record/grid/row.h"

typedef enum {
    LOOKS_BLANK,
    LOOKS_LIKE_MARK, /* NA, # and the like, which are no evidence either way */
    LOOKS_LIKE_NAME,
    /* The rest are values. */
    LOOKS_LIKE_YEAR,
    LOOKS_LIKE_NUMBER,
    LOOKS_LIKE_PERIOD, /* a date, a time or a range */
    LOOKS_LIKE_OTHER,  /* a boolean, a URL, an e-mail address or a UUID */
} CellLook;

CellLook grid_cell_look(const GridCell *cell);

/* Whether it is a word such as Name or City, which heads many columns and is seldom a value. */
bool grid_cell_is_usual_name(const GridCell *cell);

static inline bool look_is_value(CellLook look)
{
    return look >= LOOKS_LIKE_YEAR;
}

/* Of the text with which a row starts. */
static inline bool grid_text_is_comment(Span text)
{
    return text.size >= 2 && text.data[0] == '#' && (text.data[1] == ' ' || text.data[1] == '#');
}

/* Without the spaces around it. */
static inline Span grid_cell_text(const GridCell *cell)
{
    return span_trim(value_span(cell->value));
}

/* Files that were joined may each have a byte order mark, which hides the quotes after it. */
static inline Span grid_cell_name(const GridCell *cell)
{
    Span text = grid_cell_text(cell);
    size_t size = strlen(UTF8_BOM);
    if (text.size < size || memcmp(text.data, UTF8_BOM, size) != 0)
        return text;
    text = (Span){ text.data + size, text.size - size };
    bool is_quoted = text.size >= 2 && text.data[0] == '"' && text.data[text.size - 1] == '"';
    return is_quoted ? (Span){ text.data + 1, text.size - 2 } : text;
}

static inline bool grid_cell_is_blank(const GridCell *cell)
{
    return cell->value.size == 0 ||
           ((guchar)*cell->value.data <= ' ' && grid_cell_text(cell).size == 0);
}

/* Whether the cell's text lies within the row's source. */
static inline bool grid_cell_is_slice(const GridCell *cell, const GridRow *row)
{
    uintptr_t offset = (uintptr_t)cell->value.data - (uintptr_t)row->source.data;
    return offset <= row->source.size && cell->value.size <= row->source.size - offset;
}

/* How many cells are not blank. */
size_t grid_row_filled(const GridRow *row);

/* The first cell that is not blank, or NULL. */
static inline const GridCell *grid_row_first_filled(const GridRow *row)
{
    for (size_t i = 0; i < row->count; i++) {
        if (!grid_cell_is_blank(&row->cells[i]))
            return &row->cells[i];
    }
    return NULL;
}

/* Whether every cell is CSV_NULL_IN_ROW_OF_NULLS, and none is literal. */
static inline bool grid_row_is_all_nulls(const GridRow *row)
{
    for (size_t i = 0; i < row->count; i++) {
        const GridCell *cell = &row->cells[i];
        if (!span_equal(value_span(cell->value), span_of(CSV_NULL_IN_ROW_OF_NULLS)) ||
            cell->is_literal)
            return false;
    }
    return true;
}

/* The number of cells up to the last that is not blank. */
size_t grid_row_reach(const GridRow *row);

/* How many of the fields in Input.expected_fields the row names. */
size_t grid_row_count_expected(const GridRow *row, GHashTable *expected_fields);

/* Whether that is too many for chance. */
static inline bool grid_row_names_enough(const GridRow *row, size_t expected_count)
{
    return expected_count >= 2 || expected_count * 2 > MAX(grid_row_filled(row), 1);
}
