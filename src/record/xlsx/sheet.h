/* Reads a sheet's rows, in order, leaving out those without a value. */
#pragma once

#include "src/record/xlsx/merges.h"
#include "src/record/xlsx/workbook.h"

typedef struct Sheet Sheet;

/* Borrows the package, which can do nothing else from then on, and the workbook. */
Sheet *sheet_open(Package *package, const Workbook *workbook, const char *part, Fault **fault);
void sheet_free(Sheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_free)

/* As GridSource.read_row. */
ParseResult sheet_read_row(Sheet *sheet, GridRow *row, Fault **fault);

const Merges *sheet_merges(const Sheet *sheet);
