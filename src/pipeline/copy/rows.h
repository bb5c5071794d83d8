/* Moves one table's rows, in pieces: each is written while the next is read. */
#pragma once

#include "src/pipeline/copy/plan.h"

/* Inside the target's open transaction. Sets the item's source_rows if they were unknown. */
bool copy_rows(TableCopy *item, Endpoint *from, const Arguments *arguments, bool upserts,
               Fault **fault);
