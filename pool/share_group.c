/*
 * Pools that use each other's connections. Each slot still belongs to one pool, and counts against
 * its limits, but passes to another while it is idle. Within the group, pools take turns by the
 * budget's rules. Towards the budget, the group asks and gives way as one pool.
 */
#include <inttypes.h>

#include "pool/state.h"

/* A group that has lent nothing for this long may be stuck on the work of a few pools. */
static const GTimeSpan STALL_TIME = 100 * G_TIME_SPAN_MILLISECOND;

static void on_timer(void *data)
{
    ShareGroup *group = data;

    group_update_demand(group);
    budget_grant_demands(group->budget);
}

static ShareGroup *group_new(const Pool *pool, char *taken_name)
{
    ShareGroup *group = g_new(ShareGroup, 1);

    *group = (ShareGroup){
        .name = taken_name,
        .budget = pool->budget,
        .host = host_acquire(pool->budget, pool->host->name),
        .shared = { .limit = limit_of(pool->settings->max_shared),
                    .demands = g_sequence_new(NULL) },
        .timer = { on_timer, group },
    };
    g_hash_table_insert(pool->budget->groups, group->name, group);
    return group;
}

ShareGroup *group_acquire(const Pool *pool, const char *share_key)
{
    g_autofree char *name = g_strdup_printf("%" PRId64 " %s %s", pool->settings->max_shared,
                                            pool->host->name, share_key);
    ShareGroup *group = g_hash_table_lookup(pool->budget->groups, name);

    return group_ref(group ? group : group_new(pool, g_steal_pointer(&name)));
}

ShareGroup *group_ref(ShareGroup *group)
{
    if (group)
        group->users++;
    return group;
}

/* Puts `item` into the queue, or takes it out if NULL. A link has data only while it is in. */
static void set_listed(GQueue *queue, GList *link, void *item)
{
    if (item && !link->data)
        g_queue_push_tail_link(queue, link);
    else if (!item && link->data)
        g_queue_unlink(queue, link);
    link->data = item;
}

void group_release(ShareGroup *group)
{
    if (!group || --group->users > 0)
        return;
    g_hash_table_remove(group->budget->groups, group->name);
    timer_stop(&group->timer);
    host_release(group->budget, group->host);
    g_sequence_free(group->shared.demands);
    fault_free(group->back_off.failure);
    g_free(group->name);
    g_free(group);
}

void group_list_pool(Pool *pool)
{
    bool is_heir = !pool->paused && !pool->draining && pool->settings->max_idle != 0;

    set_listed(&pool->group->heirs, &pool->heir_link, is_heir ? pool : NULL);
    set_listed(&pool->group->matched, &pool->matched_link, pool->matched.length ? pool : NULL);
}

void group_unlist_pool(Pool *pool)
{
    set_listed(&pool->group->heirs, &pool->heir_link, NULL);
    set_listed(&pool->group->matched, &pool->matched_link, NULL);
}

/* A login may hang, so a waiter that has one on its way takes an idle connection all the same. */
static Pool *find_matched_pool(const ShareGroup *group)
{
    for (const GList *link = group->matched.head; link; link = link->next) {
        Pool *pool = link->data;
        if ((pool->idle.length > 0 || pool_has_room(pool)) &&
            shared_has_room(&group->shared, pool->slots.in[SLOT_LENT]))
            return pool;
    }
    return NULL;
}

/* The pool that should have an idle connection now, or NULL. */
static Pool *next_borrower(const ShareGroup *group)
{
    if (group->shared.idle.length == 0)
        return NULL;

    const Demand *best = shared_best_borrower(&group->shared);
    return best && shared_has_room(&group->shared, best->rank) ? best->pool
                                                               : find_matched_pool(group);
}

/* In a group that is stuck, a pool that holds nothing has the claim that it would have alone. */
static int64_t rank_in_budget(ShareGroup *group, const Demand *best)
{
    Timers *timers = group->budget->timers;
    gint64 stalls_at = group->progress_at + STALL_TIME;

    if (best->rank == RANK_SPARE || (best->rank == 0 && timers_now(timers) >= stalls_at))
        return best->rank;
    if (best->rank == 0)
        timer_schedule(timers, &group->timer, stalls_at);
    return slots_held(&group->shared.slots);
}

void group_update_demand(ShareGroup *group)
{
    const Demand *best = shared_best_demand(&group->shared);
    bool is_lending = next_borrower(group);

    set_listed(&group->budget->lending, &group->lending_link, is_lending ? group : NULL);
    if (best && !is_lending && shared_has_room(&group->shared, best->rank) &&
        back_off_allows_open(best->pool, &group->timer))
        demand_renew(&group->demand, &group->host->shared, best->pool, rank_in_budget(group, best));
    else
        demand_withdraw(&group->demand);
    host_update_demand(group->budget, group->host);
}

/* The pool's own connection comes first, since it has the pool's prepared statements. */
static void lend_idle_to(Pool *pool)
{
    GQueue *idle = pool->idle.length > 0 ? &pool->idle : &pool->group->shared.idle;
    Pool *donor = pool_lend_from(pool, idle);

    pool_update_demand(pool);
    if (donor != pool)
        pool_update_demand(donor);
}

void groups_lend_idle(Budget *budget)
{
    while (budget->lending.length > 0) {
        ShareGroup *group = g_queue_peek_head(&budget->lending);
        Pool *pool = next_borrower(group);
        if (pool)
            lend_idle_to(pool);
        else
            group_update_demand(group);
    }
}

/* Only a pool that holds a slot can lack room, so the search is short. */
static Pool *find_heir(const ShareGroup *group)
{
    for (const GList *link = group->heirs.head; link; link = link->next) {
        Pool *pool = link->data;
        if (pool_has_room(pool) && pool->idle.length < limit_of(pool->settings->max_idle))
            return pool;
    }
    return NULL;
}

void group_hand_over_idle(Pool *pool)
{
    Pool *heir;

    while (pool->idle.length > 0 && (heir = find_heir(pool->group))) {
        slot_move_to(g_queue_peek_head(&pool->idle), heir, SLOT_IDLE);
        pool_update_demand(heir);
    }
}

void group_replace_connections(ShareGroup *group)
{
    group->generation++;
    while (group->shared.idle.length > 0)
        slot_close_idle(g_queue_peek_head(&group->shared.idle));
}
