#include "src/record/memory_budget.h"

#include <stdatomic.h>

enum {
    UNCOUNTED_SIZE = 3 * 1024 * 1024,
    SHARED_SIZE = 32 * 1024 * 1024,
};

static atomic_size_t reserved;

static GMutex exemption_lock;
static const void *exempt_request;
static guint exempt_shares;

static bool take_exemption(const MemoryBudget *budget)
{
    g_mutex_lock(&exemption_lock);
    bool is_free = exempt_shares == 0 || (budget->request && budget->request == exempt_request);
    if (is_free) {
        exempt_request = budget->request;
        exempt_shares++;
    }
    g_mutex_unlock(&exemption_lock);
    return is_free;
}

static void return_exemption(void)
{
    g_mutex_lock(&exemption_lock);
    exempt_shares--;
    g_mutex_unlock(&exemption_lock);
}

bool memory_budget_reserve(MemoryBudget *budget, size_t size, Fault **fault)
{
    if (size <= UNCOUNTED_SIZE || size <= budget->size || budget->unbounded)
        return true;
    size_t more = size - budget->size;
    budget->size = size;
    if (atomic_fetch_add(&reserved, more) + more <= SHARED_SIZE)
        return true;

    if (!take_exemption(budget)) {
        reserved -= more;
        budget->size -= more;
        return fault_set(fault, FAULT_UNAVAILABLE,
                         "other requests have taken the memory for very large records and windows");
    }
    reserved -= size;
    *budget = (MemoryBudget){ .unbounded = true, .request = budget->request };
    return true;
}

void memory_budget_release(MemoryBudget *budget)
{
    if (budget->size > 0)
        reserved -= budget->size;
    if (budget->unbounded)
        return_exemption();
    *budget = (MemoryBudget){ .request = budget->request };
}
