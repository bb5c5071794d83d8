/* Chooses the sheet to read. */
#pragma once

#include "src/record/xlsx/workbook.h"

/*
 * `wanted` is a name, or else a number that counts the visible sheets from 1. If it is NULL, the
 * sheet is the only visible one that holds data. The result has a part.
 */
const WorkbookSheet *sheet_choose(Package *package, const Workbook *workbook, const char *wanted,
                                  Fault **fault);
