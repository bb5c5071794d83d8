/* What the files of the state machine share. Nothing outside pool/ includes this. */
#pragma once

#include "pool/pool.h"

typedef enum {
    SLOT_RESERVED, /* granted, and to be opened as soon as a close has made room */
    SLOT_OPENING,
    SLOT_IDLE,
    SLOT_LENT,
    SLOT_TESTING,
    SLOT_CLOSING,
    SLOT_NONE, /* before the first state, and after the last */
} SlotState;

/* Slots by state. */
typedef struct {
    int64_t in[SLOT_NONE];
} SlotCounts;

/* A limit that pools share: that of a share group, of one server, or of all. */
typedef struct {
    int64_t limit;
    SlotCounts slots;
    GQueue idle;        /* of Slot, longest idle first */
    GSequence *demands; /* of Demand, lowest rank first */
} SharedLimit;

/* A pool's request for one more connection. */
typedef struct {
    Pool *pool;
    int64_t rank; /* how many the pool is using, or RANK_SPARE if nobody is waiting for this one */
    uint64_t sequence; /* breaks ties, in order of asking */
    GSequenceIter *place;
} Demand;

#define RANK_SPARE INT64_MAX

typedef struct {
    char *name;
    guint users; /* pools and slots */
    SharedLimit shared;
    Demand demand; /* its pools' best, put to the budget only while this server has room for it */
} Host;

typedef struct {
    Fault *failure; /* of the last open, or NULL */
    gint64 failed_at;
    GTimeSpan delay;
} BackOff;

typedef struct {
    char *name;
    guint users; /* pools and slots */
    Budget *budget;
    Host *host;
    SharedLimit shared;
    Demand demand;      /* its pools' best, put to the host only while no idle slot can meet it */
    GQueue matched;     /* of Pool: those that have matched waiters */
    GQueue heirs;       /* of Pool: those that may keep idle slots */
    guint generation;   /* as a pool's */
    gint64 progress_at; /* when a slot was last lent or granted */
    BackOff back_off;
    Timer timer;
    GList lending_link;
} ShareGroup;

struct Budget {
    const PoolHooks *hooks;
    Timers *timers;
    SharedLimit shared;
    int64_t limit_per_host;
    GHashTable *hosts;
    GHashTable *groups;
    GQueue lending; /* of ShareGroup: those that have an idle slot and a borrower for it */
    GQueue reserved;
    GQueue waiters; /* oldest first */
    uint64_t next_sequence;
    PoolStats totals;
};

struct Pool {
    Budget *budget;
    Host *host;
    ShareGroup *group; /* or NULL */
    const char *name;
    void *owner;
    const PoolSettings *settings;
    bool paused;
    bool draining;
    GList heir_link;
    GList matched_link;

    SlotCounts slots;
    GQueue idle; /* longest idle first */
    Demand demand;
    int64_t initial_opens; /* still to make */
    guint generation;      /* a slot of an earlier one is never lent again */

    /* One queue in two parts. Each matched waiter has a slot on its way, and does not time out. */
    GQueue matched;
    GQueue queued;

    BackOff *back_off; /* its own, or its group's */
    BackOff own_back_off;

    Timer timer;
    gint64 next_eviction;
    PoolStats totals;
};

struct Slot {
    Pool *pool;
    Host *host;        /* the pool's, when the slot was granted */
    ShareGroup *group; /* likewise */
    SlotState state;
    guint generation;
    guint group_generation;
    void *connection;
    bool has_served;
    bool lingers; /* it is idle, but does not give way until `timer` */
    Timer timer;
    gint64 opened_at; /* until then, when the open began */
    GTimeSpan login_time;
    gint64 idle_since;
    gint64 worked_at;
    double lifespan; /* as a fraction of max_lifetime */
    GList pool_link;
    GList group_link;
    GList host_link;
    GList budget_link;
};

#define COUNT_EVENT(pool, total) ((pool)->totals.total++, (pool)->budget->totals.total++)

static inline int64_t limit_of(int64_t setting)
{
    return setting == NO_LIMIT ? INT64_MAX : setting;
}

/* Slots that will soon be free for a waiter. */
static inline int64_t slots_coming(const SlotCounts *slots)
{
    return slots->in[SLOT_RESERVED] + slots->in[SLOT_OPENING] + slots->in[SLOT_TESTING];
}

/* Slots that are not closing. The budget is shared out by this count. */
static inline int64_t slots_held(const SlotCounts *slots)
{
    return slots_coming(slots) + slots->in[SLOT_IDLE] + slots->in[SLOT_LENT];
}

/* Connections that a server can see. This count must never pass a limit. */
static inline int64_t slots_open(const SlotCounts *slots)
{
    return slots_held(slots) - slots->in[SLOT_RESERVED] + slots->in[SLOT_CLOSING];
}

static inline gint64 pool_now(const Pool *pool)
{
    return timers_now(pool->budget->timers);
}

static inline guint pool_waiting(const Pool *pool)
{
    return pool->matched.length + pool->queued.length;
}

static inline bool pool_has_room(const Pool *pool)
{
    return slots_held(&pool->slots) < limit_of(pool->settings->max_total);
}

/* The slots that can serve the pool without a login: its group's, or else its own. */
static inline const SlotCounts *holder_slots(const Pool *pool)
{
    return pool->group ? &pool->group->shared.slots : &pool->slots;
}

/* pool.c. Every change ends in pool_rebalance, so that no freed slot can be left unnoticed. */
void pool_rebalance(Pool *pool);
void pool_update_demand(Pool *pool);
void pool_supersede(Pool *pool); /* no connection that it or its group has is lent again */

/* Lends one of `idle` to the first waiter, or closes it if stale. Returns the pool that had it. */
Pool *pool_lend_from(Pool *pool, GQueue *idle);

/* slot.c */
void slot_reserve(Pool *pool);
void slot_move(Slot *slot, SlotState state);
void slot_move_to(Slot *slot, Pool *pool, SlotState state);
void slot_close_idle(Slot *slot); /* from outside its own pool's rebalancing */
gint64 slot_expiry(const Slot *slot, const PoolSettings *settings);
bool slot_is_stale(const Slot *slot, gint64 now);

/* waiter.c */
Waiter *waiters_first(const Pool *pool); /* or NULL */
void waiters_push_first(Pool *pool, Waiter *waiter);
void waiters_lend(Pool *pool, Slot *slot);
void waiters_match_slots(Pool *pool);
void waiters_refuse_all(Pool *pool);
void waiters_report_failure(Pool *pool);

/* evictor.c */
void evictor_schedule(Slot *idle);
void evictor_run(void *data); /* a Pool's timer */

/* back_off.c. If it is too soon for an open, `timer` is set for when it will not be. */
void back_off_record(BackOff *back_off, Fault *taken, gint64 now);
bool back_off_allows_open(const Pool *pool, Timer *timer);

/* shared_limit.c. A renewed demand keeps its place among equals while its rank stays the same. */
void demand_queue(Demand *demand, SharedLimit *shared, Demand content);
void demand_renew(Demand *demand, SharedLimit *shared, Pool *pool, int64_t rank);
void demand_withdraw(Demand *demand);
const Demand *shared_best_demand(const SharedLimit *shared);   /* or NULL */
const Demand *shared_best_borrower(const SharedLimit *shared); /* NULL for a spare too */
int64_t shared_ceiling(const SharedLimit *shared, int64_t rank);
bool shared_has_room(const SharedLimit *shared, int64_t rank);
bool shared_can_grant(const SharedLimit *shared, const Demand *demand);

/* share_group.c. group_ref and group_release take NULL too. */
ShareGroup *group_acquire(const Pool *pool, const char *share_key);
ShareGroup *group_ref(ShareGroup *group);
void group_release(ShareGroup *group);
void group_list_pool(Pool *pool); /* among the heirs and the matched, as far as it is either */
void group_unlist_pool(Pool *pool);
void group_update_demand(ShareGroup *group);
void group_hand_over_idle(Pool *pool);
void group_replace_connections(ShareGroup *group);
void groups_lend_idle(Budget *budget);

/* turn.c: whether a free slot should go to a needier pool, ahead of its own pool's waiters. */
bool turn_is_over(const Slot *slot, gint64 now);
GTimeSpan turn_linger(const Slot *slot, gint64 now);
bool turn_yields_idle(Slot *slot, const Demand *rival); /* if not yet, its timer is set for then */

/* budget.c */
Host *host_acquire(Budget *budget, const char *name);
void host_release(Budget *budget, Host *host);
void host_update_demand(Budget *budget, Host *host);
void budget_set_demand(Pool *pool, int64_t rank);
void budget_clear_demand(Pool *pool);
void budget_drop_reservations(Pool *pool);
void budget_drop_group_reservations(ShareGroup *group);
void budget_grant_demands(Budget *budget);
