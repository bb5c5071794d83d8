/*
 * The memory that outsized records take, shared by every reader in the process, on any thread.
 * Without it, max_record would be allowed once for each connection.
 */
#pragma once

#include "src/core/fault.h"

/* One reader's part. Starts zeroed. */
typedef struct {
    size_t size;
    bool unbounded; /* one reader at a time may have any size, so that some request always ends */
} MemoryBudget;

/* Grows it to `size`. Fails with FAULT_UNAVAILABLE, since a wait could be for one's own locks. */
bool memory_budget_reserve(MemoryBudget *budget, size_t size, Fault **fault);
void memory_budget_release(MemoryBudget *budget);
