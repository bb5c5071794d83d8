/* Reads the number format of each style that a cell may have. */
#pragma once

#include "src/record/xlsx/number_format.h"
#include "src/record/xlsx/package.h"

/* An array of NumberFormat, by style. `part` may be NULL. */
GArray *styles_read(Package *package, const char *part, Fault **fault);
