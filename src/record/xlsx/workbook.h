/* What a workbook says of itself: its sheets, where its parts are, and how it counts days. */
#pragma once

#include "src/record/xlsx/package.h"

typedef struct {
    const char *name;
    const char *part; /* NULL if it has no cells, as a chart has none */
    bool is_hidden;
} WorkbookSheet;

typedef struct {
    Arena *arena;
    GArray *sheets;          /* of WorkbookSheet, in the order of their tabs */
    const char *styles_part; /* these two may be NULL */
    const char *strings_part;
    bool counts_from_1904;
    bool has_placeholder_results; /* a formula's 0 may only stand in for its result */
} Workbook;

Workbook *workbook_read(Package *package, Fault **fault);
void workbook_free(Workbook *workbook);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workbook, workbook_free)
