/* Reads what comes before a grid's records: the titles and the header. */
#pragma once

#include "src/record/grid/header.h"
#include "src/record/grid/row_queue.h"

typedef struct {
    GridHeader header;
    Span header_source; /* its data is NULL if the input has no header */
    int64_t header_line;
    bool is_padded; /* spaces that start a cell are dropped */
    Arena *arena;   /* holds the names, and the text of the traits */
} GridLayout;

/* Takes those rows from the queue, and sets the traits. */
bool grid_layout_read(GridLayout *layout, RowQueue *queue, ReaderContext *context, Fault **fault);

/*
 * After a first record was taken that ends in one delimiter more than the header: if the next rows
 * all do, gives the header an unnamed column for it.
 */
bool grid_layout_allow_last_delimiter(GridLayout *layout, RowQueue *queue, ReaderContext *context);

/* Adds to the traits' notice. */
void grid_layout_warn(GridLayout *layout, ReaderContext *context, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
