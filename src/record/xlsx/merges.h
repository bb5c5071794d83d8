/*
 * Cells that are merged down several rows. The sheet stores their value in the first row alone, but
 * shows it beside them all, so each of those rows gets it.
 */
#pragma once

#include "src/record/grid/row.h"
#include "src/record/xlsx/package.h"

typedef struct Merges Merges;

/* A sheet lists them after its rows, so this reads all of it, which also checks its CRC. */
Merges *merges_read(Package *package, const char *part, Fault **fault);
void merges_free(Merges *merges);

/* Takes rows in order. `cells` is an array of GridCell, and borrows text until the next call. */
bool merges_fill_row(Merges *merges, guint row, GArray *cells, Fault **fault);

/* The last row of a value that reaches into this row from above; 0 if there is none. */
guint merges_reach_into(const Merges *merges, guint row);

/* Lengthens an array of GridCell with empty cells, as far as is needed to return that one. */
GridCell *row_cell_at(GArray *cells, guint column);
