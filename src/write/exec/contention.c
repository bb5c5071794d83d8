#include "src/write/exec/contention.h"

#include "src/core/turn.h"

enum {
    TABLE_SLOTS = 4096
};

static const GTimeSpan BRIEF_WAIT = 50 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan CONTENDED_FOR = 5 * G_TIME_SPAN_SECOND;
/* Limited, since requests ahead in the queue may be blocked on rows that this one does not need. */
static const GTimeSpan FIRST_WAIT_FOR_TURN = G_TIME_SPAN_SECOND;
static const GTimeSpan CANCELLATION_POLL = 20 * G_TIME_SPAN_MILLISECOND;

/* By a hash of the pool and the table. A collision costs only speed. */
static _Atomic gint64 contended_until[TABLE_SLOTS];

typedef enum {
    WAITS_FULLY,
    WAITS_BRIEFLY,
    HAS_LOST,
} LockWaitState;

struct Contention {
    Connection *connection;
    const SchemaCache *cache;
    const WriteRequest *request;
    bool may_wait_briefly;
    _Atomic gint64 *contended_until;
    LockWaitState state;
    Turn *turn; /* NULL unless it has lost */
};

/* Requests whose records name their own tables count as being to one table. */
static const char *table_of(const WriteRequest *request)
{
    const WriteOptions *options = &request->options;
    return options->table && !options->table_field ? options->table : "";
}

Contention *contention_new(Connection *connection, const SchemaCache *cache,
                           const WriteRequest *request, bool can_restart)
{
    /* Users' SQL may commit, or do what a rollback does not undo. */
    bool runs_sql = request->body_is_statement || write_options_run_sql(&request->options);
    guint hash = g_direct_hash(cache) / sizeof(void *) + g_str_hash(table_of(request));
    Contention *contention = g_new(Contention, 1);

    *contention = (Contention){
        .connection = connection,
        .cache = cache,
        .request = request,
        .may_wait_briefly = can_restart && !runs_sql && connection->dialect->has_brief_lock_waits,
        .contended_until = &contended_until[hash % TABLE_SLOTS],
    };
    return contention;
}

void contention_free(Contention *contention)
{
    g_clear_pointer(&contention->turn, turn_end);
    g_free(contention);
}

static bool is_contended(const Contention *contention)
{
    return g_get_monotonic_time() < *contention->contended_until;
}

bool contention_allows_reordering(const Contention *contention)
{
    if (contention->connection->dialect->has_one_writer)
        return true;
    return contention->may_wait_briefly && contention->state != HAS_LOST &&
           !is_contended(contention);
}

/* The shorter of two times, either of which may be NO_LIMIT. */
static GTimeSpan shorter(GTimeSpan a, GTimeSpan b)
{
    return a == NO_LIMIT || b == NO_LIMIT ? MAX(a, b) : MIN(a, b);
}

static bool limit_lock_waits(const Contention *contention, GTimeSpan most, Fault **fault)
{
    Connection *connection = contention->connection;
    const WriteOptions *options = &contention->request->options;
    Timeouts timeouts = { options->statement_timeout, shorter(options->lock_timeout, most) };

    return connection->driver->set_timeouts(connection, &timeouts, fault);
}

bool contention_before_send(Contention *contention, bool reorders, bool holds_several,
                            Fault **fault)
{
    if (!contention->may_wait_briefly || contention->state != WAITS_FULLY)
        return true;
    if (!reorders && !(holds_several && is_contended(contention)))
        return true;
    contention->state = WAITS_BRIEFLY;
    return limit_lock_waits(contention, BRIEF_WAIT, fault);
}

void contention_after_commit(Contention *contention)
{
    g_clear_pointer(&contention->turn, turn_end);
    if (contention->state == HAS_LOST)
        contention->state = WAITS_FULLY;
}

bool contention_caused(const Contention *contention, const Fault *failure)
{
    return failure->code == FAULT_DEADLOCK ||
           (failure->code == FAULT_TIMEOUT && contention->state == WAITS_BRIEFLY);
}

static bool is_given_up(const Contention *contention)
{
    return contention->request->cancelled || contention->connection->interrupted;
}

/* Goes ahead after `patience`. That is safe, since the queue only makes deadlocks rarer. */
static void wait_in_queue(const Contention *contention, GTimeSpan patience)
{
    gint64 end = patience == NO_LIMIT ? G_MAXINT64 : g_get_monotonic_time() + patience;

    for (GTimeSpan left; (left = end - g_get_monotonic_time()) > 0 && !is_given_up(contention);) {
        if (turn_wait(contention->turn, MIN(left, CANCELLATION_POLL)))
            return;
    }
}

bool contention_await_turn(Contention *contention, const Fault *failure)
{
    const WriteRequest *request = contention->request;
    GTimeSpan patience = failure->code == FAULT_DEADLOCK ? NO_LIMIT : FIRST_WAIT_FOR_TURN;

    *contention->contended_until = g_get_monotonic_time() + CONTENDED_FOR;
    contention->state = HAS_LOST;
    if (!contention->turn) {
        g_autofree char *queue =
            g_strdup_printf("%p %s", (const void *)contention->cache, table_of(request));
        contention->turn = turn_request(queue);
    }
    wait_in_queue(contention, shorter(request->options.lock_timeout, patience));
    return limit_lock_waits(contention, NO_LIMIT, NULL);
}
