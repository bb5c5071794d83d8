/* Takes a database's keys and watermarks along with its tables, so that no repeat writes again. */
#pragma once

#include "src/cli/copy_plan.h"

/* After all tables are committed, and while the source's snapshot is still open. */
bool copy_ledger(Side *from, const GPtrArray *items, Existing existing, Fault **fault);
