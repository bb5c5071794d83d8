/* Aligned columns on standard output. A long grid is printed a page at a time. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "src/core/span.h"

typedef struct Grid Grid;

/* `headings` is NULL-terminated, and not empty. All text is UTF-8. */
Grid *grid_new(const char *const *headings);

/* Each fills the next cell, row by row. A column that holds a number is aligned to the right. */
void grid_add(Grid *grid, Span text, bool is_number);
void grid_add_text(Grid *grid, const char *text_or_null);

/* Prints the rest, and frees the grid. */
void grid_finish(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_finish)
