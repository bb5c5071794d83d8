/*
 * Shares connections out among pools. Each server orders the demands of its pools and share groups,
 * and the budget orders the servers by their first, so a decision takes logarithmic time, and a
 * pool that wants nothing costs nothing.
 */
#include "pool/state.h"

Budget *budget_new(const PoolHooks *hooks, Timers *timers)
{
    Budget *budget = g_new(Budget, 1);

    *budget = (Budget){
        .hooks = hooks,
        .timers = timers,
        .shared = { .limit = INT64_MAX, .demands = g_sequence_new(NULL) },
        .limit_per_host = INT64_MAX,
        .hosts = g_hash_table_new(g_str_hash, g_str_equal),
        .groups = g_hash_table_new(g_str_hash, g_str_equal),
    };
    return budget;
}

void budget_free(Budget *budget)
{
    g_assert(g_hash_table_size(budget->hosts) == 0);
    g_hash_table_unref(budget->hosts);
    g_hash_table_unref(budget->groups);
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

void host_update_demand(Budget *budget, Host *host)
{
    const Demand *best = shared_best_demand(&host->shared);

    if (best && shared_can_grant(&host->shared, best))
        demand_queue(&host->demand, &budget->shared, *best);
    else
        demand_withdraw(&host->demand);
}

static void pass_demand_up(Pool *pool)
{
    if (pool->group)
        group_update_demand(pool->group);
    else
        host_update_demand(pool->budget, pool->host);
}

void budget_set_demand(Pool *pool, int64_t rank)
{
    SharedLimit *nearest = pool->group ? &pool->group->shared : &pool->host->shared;

    demand_renew(&pool->demand, nearest, pool, rank);
    pass_demand_up(pool);
}

/* A group is told in any case, since it also lends to matched waiters, who make no demand. */
void budget_clear_demand(Pool *pool)
{
    if (pool->demand.place || pool->group) {
        demand_withdraw(&pool->demand);
        pass_demand_up(pool);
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

static void drop_reservation(Slot *slot)
{
    Pool *pool = slot->pool;

    slot_move(slot, SLOT_NONE);
    pool_update_demand(pool);
}

void budget_drop_group_reservations(ShareGroup *group)
{
    for (GList *link = group->budget->reserved.head; group->shared.slots.in[SLOT_RESERVED] > 0;) {
        Slot *slot = link->data;
        link = link->next;
        if (slot->group == group)
            drop_reservation(slot);
    }
}

static void close_idle_down_to(SharedLimit *shared, int64_t held)
{
    while (slots_held(&shared->slots) > held && shared->idle.length > 0)
        slot_close_idle(g_queue_peek_head(&shared->idle));
}

static void grant(Demand demand)
{
    Pool *pool = demand.pool;
    SharedLimit *limits[] = { &pool->host->shared, &pool->budget->shared };

    budget_clear_demand(pool);
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        close_idle_down_to(limits[i], shared_ceiling(limits[i], demand.rank) - 1);
    slot_reserve(pool);
    pool_update_demand(pool);
}

static bool has_open_room(const SharedLimit *shared)
{
    return slots_open(&shared->slots) < shared->limit;
}

static bool may_be_opened(const Slot *slot)
{
    const Pool *pool = slot->pool;

    return slots_open(&pool->slots) < limit_of(pool->settings->max_total) &&
           (!slot->group || has_open_room(&slot->group->shared)) &&
           has_open_room(&slot->host->shared) && has_open_room(&pool->budget->shared);
}

static const Demand *next_grant(Budget *budget)
{
    groups_lend_idle(budget);

    const Demand *best = shared_best_demand(&budget->shared);
    return best && shared_can_grant(&budget->shared, best) ? best : NULL;
}

void budget_grant_demands(Budget *budget)
{
    const Demand *best;

    while ((best = next_grant(budget)))
        grant(*best);
    for (GList *link = budget->reserved.head, *next; link; link = next) {
        next = link->next;
        if (may_be_opened(link->data))
            slot_move(link->data, SLOT_OPENING);
    }
}

void budget_set_limits(Budget *budget, int64_t max_total, int64_t max_per_server)
{
    GHashTableIter hosts;
    Host *host;

    budget->shared.limit = limit_of(max_total);
    budget->limit_per_host = limit_of(max_per_server);
    /* Slots that were reserved under the old limits are asked for again under the new. */
    while (budget->reserved.length > 0)
        drop_reservation(g_queue_peek_head(&budget->reserved));
    g_hash_table_iter_init(&hosts, budget->hosts);
    while (g_hash_table_iter_next(&hosts, NULL, (void **)&host)) {
        host->shared.limit = budget->limit_per_host;
        close_idle_down_to(&host->shared, host->shared.limit);
        host_update_demand(budget, host);
    }
    close_idle_down_to(&budget->shared, budget->shared.limit);
    budget_grant_demands(budget);
}
