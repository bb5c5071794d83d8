/* Moves one table's rows in pieces, each written while the next is read. */
#pragma once

#include "src/pipeline/copy/table_copy.h"

/* Inside the target's open transaction. Sets the table's source_rows if they were unknown. */
bool copy_rows(DatabaseCopy *copy, TableCopy *table, Fault **fault);
