/* Counts the cells of a query's CSV that were escaped so that a spreadsheet would not run them. */
#pragma once

#include <stdint.h>

#include "src/core/span.h"

typedef struct FormulaCounter FormulaCounter;

FormulaCounter *formula_counter_new(void);

/* Takes the CSV in pieces that may end anywhere. */
void formula_counter_add(FormulaCounter *counter, Span csv);

/* Frees the counter, and returns the count. */
int64_t formula_counter_finish(FormulaCounter *counter);
