/*
 * Limits the memory that all readers together use for very large records. Thread-safe. Without it,
 * every connection could hold max_record bytes at once.
 */
#pragma once

#include "src/core/fault.h"

/* One reader's share. Starts zeroed, but for `request`, which is optional. */
typedef struct {
    size_t size;
    bool unbounded;      /* one request at a time is exempt, so that some request always finishes */
    const void *request; /* its InputLimits, by which a request's shares are exempt together */
} MemoryBudget;

/*
 * Grows the share to `size`, or fails with FAULT_UNAVAILABLE: waiting could deadlock on row locks.
 */
bool memory_budget_reserve(MemoryBudget *budget, size_t size, Fault **fault);
void memory_budget_release(MemoryBudget *budget);
