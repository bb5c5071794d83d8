/* Whether, and how, each column of a source goes into the target's. */
#pragma once

#include "src/pipeline/copy/plan.h"

/* Of an item that has its target. Refuses what a write would alter, and sets the item's casts. */
bool match_columns(TableCopy *item, Fault **fault);

/* Of an item whose target was made from its source. */
void warn_of_plainer_types(const TableCopy *item);
