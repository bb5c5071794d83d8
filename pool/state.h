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

/* A limit that pools share: that of one server, or that of all. */
typedef struct {
    int64_t limit;
    SlotCounts slots;
    GQueue idle;        /* of Slot, longest idle first */
    GSequence *demands; /* of Demand, lowest rank first */
} SharedLimit;

/* A pool's request for one more connection. */
typedef struct {
    Pool *pool;
    int64_t rank; /* how many the pool holds, or RANK_SPARE if nobody is waiting for this one */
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

struct Budget {
    const PoolHooks *hooks;
    Timers *timers;
    SharedLimit shared;
    int64_t limit_per_host;
    GHashTable *hosts;
    GQueue reserved;
    GQueue waiters; /* oldest first */
    uint64_t next_sequence;
    PoolStats totals;
};

struct Pool {
    Budget *budget;
    Host *host;
    const char *name;
    void *owner;
    const PoolSettings *settings;
    bool paused;
    bool draining;

    SlotCounts slots;
    GQueue idle; /* longest idle first */
    Demand demand;
    int64_t initial_opens; /* still to make */
    guint generation;      /* a slot of an earlier one is never lent again */

    /* One queue in two parts. Each matched waiter has a slot on its way, and does not time out. */
    GQueue matched;
    GQueue queued;

    Fault *failure;
    gint64 failed_at;
    GTimeSpan back_off;

    Timer timer;
    gint64 next_eviction;
    PoolStats totals;
};

struct Slot {
    Pool *pool;
    Host *host; /* the pool's, when the slot was granted */
    SlotState state;
    guint generation;
    void *connection;
    bool has_served;
    gint64 opened_at;
    gint64 idle_since;
    gint64 worked_at;
    double lifespan; /* as a fraction of max_lifetime */
    GList pool_link;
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

/* pool.c. Every change ends in pool_rebalance, so that no freed slot can be left unnoticed. */
void pool_rebalance(Pool *pool);
void pool_update_demand(Pool *pool);

/* slot.c */
void slot_reserve(Pool *pool);
void slot_move(Slot *slot, SlotState state);
gint64 slot_expiry(const Slot *slot);
bool slot_is_stale(const Slot *slot, gint64 now);

/* waiter.c */
void waiters_push_first(Pool *pool, Waiter *waiter);
void waiters_lend(Pool *pool, Slot *slot);
void waiters_match_slots(Pool *pool);
void waiters_refuse_all(Pool *pool);
void waiters_report_failure(Pool *pool);

/* evictor.c */
void evictor_schedule(Slot *idle);
void evictor_run(void *data); /* a Pool's timer */

/* budget.c */
Host *host_acquire(Budget *budget, const char *name);
void host_release(Budget *budget, Host *host);
void host_update_demand(Budget *budget, Host *host);
void budget_set_demand(Pool *pool, int64_t rank);
void budget_clear_demand(Pool *pool);
void budget_drop_reservations(Pool *pool);
void budget_grant_demands(Budget *budget);
bool budget_should_reclaim(const Slot *slot, gint64 now);
