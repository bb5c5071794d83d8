/* The rules of a limit that pools share: who is next, and whether there is room for them. */
#include "pool/state.h"

static int compare_demands(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const Demand *left = a;
    const Demand *right = b;

    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

void demand_queue(Demand *demand, SharedLimit *shared, Demand content)
{
    if (demand->place && compare_demands(demand, &content, NULL) == 0) {
        demand->pool = content.pool;
        return;
    }
    demand_withdraw(demand);
    *demand = content;
    demand->place = g_sequence_insert_sorted(shared->demands, demand, compare_demands, NULL);
}

void demand_renew(Demand *demand, SharedLimit *shared, Pool *pool, int64_t rank)
{
    bool keeps_place = demand->place && demand->rank == rank;
    uint64_t sequence = keeps_place ? demand->sequence : pool->budget->next_sequence++;

    demand_queue(demand, shared, (Demand){ pool, rank, sequence });
}

void demand_withdraw(Demand *demand)
{
    g_clear_pointer(&demand->place, g_sequence_remove);
}

const Demand *shared_best_demand(const SharedLimit *shared)
{
    return g_sequence_is_empty(shared->demands)
               ? NULL
               : g_sequence_get(g_sequence_get_begin_iter(shared->demands));
}

const Demand *shared_best_borrower(const SharedLimit *shared)
{
    const Demand *best = shared_best_demand(shared);

    return best && best->rank != RANK_SPARE ? best : NULL;
}

/* The last quarter is for pools that hold nothing, so that stuck ones cannot take it all. */
int64_t shared_ceiling(const SharedLimit *shared, int64_t rank)
{
    return rank == 0 ? shared->limit : shared->limit - shared->limit / 4;
}

/* Idle connections give way to a borrower, but not to a spare. */
bool shared_has_room(const SharedLimit *shared, int64_t rank)
{
    int64_t yielding = rank == RANK_SPARE ? 0 : shared->idle.length;

    return slots_held(&shared->slots) - yielding < shared_ceiling(shared, rank);
}

/* Whether there is room for a login now: the idle connections in its way must be ready to close. */
bool shared_can_grant(const SharedLimit *shared, const Demand *demand)
{
    int64_t to_close = slots_held(&shared->slots) - shared_ceiling(shared, demand->rank) + 1;

    if (!shared_has_room(shared, demand->rank))
        return false;
    for (GList *link = shared->idle.head; to_close > 0; link = link->next, to_close--) {
        if (!turn_yields_idle(link->data, demand))
            return false;
    }
    return true;
}
