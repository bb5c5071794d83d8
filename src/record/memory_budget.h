/*
 * Limits the memory that all readers together use for very large records. Thread-safe. Without it,
 * every connection could hold max_record bytes at once.
 */
#pragma once

#include "src/core/fault.h"

/* One reader's share. Starts zeroed. */
typedef struct {
    size_t size;
    bool unbounded; /* one reader at a time is exempt, so that some request always finishes */
} MemoryBudget;

/*
 * Grows the share to `size`, or fails with FAULT_UNAVAILABLE: waiting could deadlock on row locks.
 */
bool memory_budget_reserve(MemoryBudget *budget, size_t size, Fault **fault);
void memory_budget_release(MemoryBudget *budget);
