/* Works out a CSV file's delimiter and field names, from the options and its first lines. */
#pragma once

#include "src/record/csv/row.h"
#include "src/record/format.h"

typedef struct {
    char delimiter;
    size_t count;
    Span *names;      /* empty for a column that the header leaves unnamed */
    size_t min_cells; /* a row must reach the last named column */
    bool padded;      /* the header has a space after each delimiter, so rows' cells are trimmed */
    Arena *arena;     /* holds the names, and the text of the traits */
    bool may_be_record; /* the header was only guessed, and names no known column */
} CsvLayout;

#define DOUBTFUL_HEADER "the line that was taken for the header names no known column"
#define DOUBTFUL_HEADER_HINT "if it is a record, name the fields with the columns option"

bool csv_layout_check(const InputOptions *options, Fault **fault);

/* Consumes the header and the lines above it, and sets the traits. */
bool csv_layout_read(CsvLayout *layout, ReaderContext *context, Fault **fault);

/* Splits the row at the window's start, growing the window until it holds all of it. */
bool csv_read_row(InputWindow *window, CsvRow *row, char delimiter, Fault **fault);
