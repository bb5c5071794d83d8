#include "src/record/memory_budget.h"

#include <stdatomic.h>

enum {
    UNCOUNTED_SIZE = 3 * 1024 * 1024,
    SHARED_SIZE = 32 * 1024 * 1024,
};

static atomic_size_t reserved;
static atomic_bool unbounded_is_taken;

bool memory_budget_reserve(MemoryBudget *budget, size_t size, Fault **fault)
{
    if (size <= UNCOUNTED_SIZE || size <= budget->size || budget->unbounded)
        return true;
    size_t more = size - budget->size;
    budget->size = size;
    if (atomic_fetch_add(&reserved, more) + more <= SHARED_SIZE)
        return true;

    if (atomic_exchange(&unbounded_is_taken, true)) {
        reserved -= more;
        budget->size -= more;
        return fault_set(fault, FAULT_UNAVAILABLE,
                         "other requests have taken the memory for very large records");
    }
    reserved -= size;
    *budget = (MemoryBudget){ .unbounded = true };
    return true;
}

void memory_budget_release(MemoryBudget *budget)
{
    if (budget->size > 0)
        reserved -= budget->size;
    if (budget->unbounded)
        unbounded_is_taken = false;
    *budget = (MemoryBudget){ 0 };
}
