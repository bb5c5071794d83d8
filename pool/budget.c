/*
 * Shares connections out among pools. Each server orders its pools' demands, and the budget orders
 * the servers by their first, so a decision takes logarithmic time, and a pool that wants nothing
 * costs nothing.
 */
#include "pool/state.h"

/* A pool keeps its only connection at least this long, or pools would do nothing but connect. */
static const GTimeSpan MIN_TENURE = 50 * G_TIME_SPAN_MILLISECOND;

Budget *budget_new(const PoolHooks *hooks, Timers *timers)
{
    Budget *budget = g_new(Budget, 1);

    *budget = (Budget){
        .hooks = hooks,
        .timers = timers,
        .shared = { .limit = INT64_MAX, .demands = g_sequence_new(NULL) },
        .limit_per_host = INT64_MAX,
        .hosts = g_hash_table_new(g_str_hash, g_str_equal),
    };
    return budget;
}

void budget_free(Budget *budget)
{
    g_assert(g_hash_table_size(budget->hosts) == 0);
    g_hash_table_unref(budget->hosts);
    g_sequence_free(budget->shared.demands);
    g_free(budget);
}

Host *host_acquire(Budget *budget, const char *name)
{
    Host *host = g_hash_table_lookup(budget->hosts, name);

    if (!host) {
        host = g_new(Host, 1);
        *host = (Host){
            .name = g_strdup(name),
            .shared = { .limit = budget->limit_per_host, .demands = g_sequence_new(NULL) },
        };
        g_hash_table_insert(budget->hosts, host->name, host);
    }
    host->users++;
    return host;
}

void host_release(Budget *budget, Host *host)
{
    if (--host->users > 0)
        return;
    g_hash_table_remove(budget->hosts, host->name);
    g_sequence_free(host->shared.demands);
    g_free(host->name);
    g_free(host);
}

static int compare_demands(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const Demand *left = a;
    const Demand *right = b;

    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

static void queue_demand(SharedLimit *shared, Demand *demand, Demand content)
{
    if (demand->place && compare_demands(demand, &content, NULL) == 0)
        return;
    g_clear_pointer(&demand->place, g_sequence_remove);
    *demand = content;
    demand->place = g_sequence_insert_sorted(shared->demands, demand, compare_demands, NULL);
}

static const Demand *best_demand(const SharedLimit *shared)
{
    return g_sequence_is_empty(shared->demands)
               ? NULL
               : g_sequence_get(g_sequence_get_begin_iter(shared->demands));
}

/* The last quarter is for pools that hold nothing, so that stuck ones cannot take it all. */
static int64_t ceiling(const SharedLimit *shared, const Demand *demand)
{
    return demand->rank == 0 ? shared->limit : shared->limit - shared->limit / 4;
}

/* Idle connections are closed to make room for a borrower, but not for a spare. */
static bool has_room(const SharedLimit *shared, const Demand *demand)
{
    int64_t yielding = demand->rank == RANK_SPARE ? 0 : shared->idle.length;
    return slots_held(&shared->slots) - yielding < ceiling(shared, demand);
}

void host_update_demand(Budget *budget, Host *host)
{
    const Demand *best = best_demand(&host->shared);

    if (best && has_room(&host->shared, best))
        queue_demand(&budget->shared, &host->demand, *best);
    else
        g_clear_pointer(&host->demand.place, g_sequence_remove);
}

void budget_set_demand(Pool *pool, int64_t rank)
{
    Demand *demand = &pool->demand;
    bool keeps_place = demand->place && demand->rank == rank;

    queue_demand(
        &pool->host->shared, demand,
        (Demand){ pool, rank, keeps_place ? demand->sequence : pool->budget->next_sequence++ });
    host_update_demand(pool->budget, pool->host);
}

void budget_clear_demand(Pool *pool)
{
    if (pool->demand.place) {
        g_clear_pointer(&pool->demand.place, g_sequence_remove);
        host_update_demand(pool->budget, pool->host);
    }
}

void budget_drop_reservations(Pool *pool)
{
    for (GList *link = pool->budget->reserved.head; pool->slots.in[SLOT_RESERVED] > 0;) {
        Slot *slot = link->data;
        link = link->next;
        if (slot->pool == pool)
            slot_move(slot, SLOT_NONE);
    }
}

static void close_idle_down_to(SharedLimit *shared, int64_t held)
{
    while (slots_held(&shared->slots) > held && shared->idle.length > 0) {
        Slot *slot = g_queue_peek_head(&shared->idle);
        slot_move(slot, SLOT_CLOSING);
        pool_update_demand(slot->pool);
    }
}

static void grant(Demand demand)
{
    Pool *pool = demand.pool;
    SharedLimit *limits[] = { &pool->host->shared, &pool->budget->shared };

    budget_clear_demand(pool);
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        close_idle_down_to(limits[i], ceiling(limits[i], &demand) - 1);
    slot_reserve(pool);
    pool_update_demand(pool);
}

static bool may_be_opened(const Slot *slot)
{
    const Pool *pool = slot->pool;

    return slots_open(&pool->slots) < limit_of(pool->settings->max_total) &&
           slots_open(&slot->host->shared.slots) < slot->host->shared.limit &&
           slots_open(&pool->budget->shared.slots) < pool->budget->shared.limit;
}

void budget_grant_demands(Budget *budget)
{
    const Demand *best;

    while ((best = best_demand(&budget->shared)) && has_room(&budget->shared, best))
        grant(*best);
    for (GList *link = budget->reserved.head, *next; link; link = next) {
        next = link->next;
        if (may_be_opened(link->data))
            slot_move(link->data, SLOT_OPENING);
    }
}

static bool is_needed_elsewhere(const SharedLimit *shared, const Slot *slot, gint64 now)
{
    const Demand *best = best_demand(shared);

    if (slots_held(&shared->slots) > shared->limit)
        return true;
    if (!best || best->rank == RANK_SPARE)
        return false;
    return slots_held(&slot->pool->slots) - best->rank > 1 ||
           (best->rank == 0 && now - slot->opened_at >= MIN_TENURE);
}

/* Whether a slot that comes back should go to a needier pool, ahead of its own pool's waiters. */
bool budget_should_reclaim(const Slot *slot, gint64 now)
{
    return is_needed_elsewhere(&slot->host->shared, slot, now) ||
           is_needed_elsewhere(&slot->pool->budget->shared, slot, now);
}

void budget_set_limits(Budget *budget, int64_t max_total, int64_t max_per_server)
{
    GHashTableIter hosts;
    Host *host;

    budget->shared.limit = limit_of(max_total);
    budget->limit_per_host = limit_of(max_per_server);
    /* Slots that were reserved under the old limits are asked for again under the new. */
    while (budget->reserved.length > 0) {
        Slot *slot = g_queue_peek_head(&budget->reserved);
        Pool *pool = slot->pool;
        slot_move(slot, SLOT_NONE);
        pool_update_demand(pool);
    }
    g_hash_table_iter_init(&hosts, budget->hosts);
    while (g_hash_table_iter_next(&hosts, NULL, (void **)&host)) {
        host->shared.limit = budget->limit_per_host;
        close_idle_down_to(&host->shared, host->shared.limit);
        host_update_demand(budget, host);
    }
    close_idle_down_to(&budget->shared, budget->shared.limit);
    budget_grant_demands(budget);
}
