#include "src/write/exec/contention.h"

#include "src/core/turn.h"

enum {
    TABLE_SLOTS = 4096,
    /* Not one, since having the table alone means waiting for writers of unrelated rows too. */
    DEADLOCKS_BEFORE_GOING_ALONE = 2,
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
    int deadlocks;     /* since its last commit */
    Turn *losers_turn; /* NULL unless it has lost */
    Turn *table_turn;
    bool is_out_of_turn; /* it began while another had the table alone, or waited to */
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

static void end_turns(Contention *contention)
{
    g_clear_pointer(&contention->table_turn, turn_end);
    g_clear_pointer(&contention->losers_turn, turn_end);
}

void contention_free(Contention *contention)
{
    end_turns(contention);
    g_free(contention);
}

static bool is_contended(const Contention *contention)
{
    return contention->is_out_of_turn || g_get_monotonic_time() < *contention->contended_until;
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
    end_turns(contention);
    contention->deadlocks = 0;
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

/* Goes ahead after `patience`. That is safe, since turns only prevent deadlocks. */
static void wait_in_queue(const Contention *contention, Turn *turn, GTimeSpan patience)
{
    gint64 end = patience == NO_LIMIT ? G_MAXINT64 : g_get_monotonic_time() + patience;

    for (GTimeSpan left; (left = end - g_get_monotonic_time()) > 0 && !is_given_up(contention);) {
        if (turn_wait(turn, MIN(left, CANCELLATION_POLL)))
            return;
    }
}

static char *queue_name(const Contention *contention, const char *kind)
{
    return g_strdup_printf("%s %p %s", kind, (const void *)contention->cache,
                           table_of(contention->request));
}

void contention_before_begin(Contention *contention)
{
    if (!contention || contention->table_turn || contention->connection->dialect->has_one_writer)
        return;
    g_autofree char *queue = queue_name(contention, "table");
    bool goes_alone = contention->deadlocks >= DEADLOCKS_BEFORE_GOING_ALONE;
    Turn *turn = goes_alone ? turn_request(queue) : turn_request_shared(queue);

    contention->table_turn = turn;
    contention->is_out_of_turn = !turn_wait(turn, 0);
    /* One that can give way need not be held up, since it may want quite different rows. */
    bool can_give_way = contention->may_wait_briefly && contention->state != HAS_LOST;
    if (contention->is_out_of_turn && !can_give_way)
        wait_in_queue(contention, turn, contention->request->options.lock_timeout);
}

bool contention_await_turn(Contention *contention, const Fault *failure)
{
    const WriteRequest *request = contention->request;
    GTimeSpan patience = failure->code == FAULT_DEADLOCK ? NO_LIMIT : FIRST_WAIT_FOR_TURN;

    *contention->contended_until = g_get_monotonic_time() + CONTENDED_FOR;
    contention->state = HAS_LOST;
    if (failure->code == FAULT_DEADLOCK) {
        contention->deadlocks++;
        g_debug("a write runs again after a deadlock");
    }
    /* The loser ahead may be waiting to have the table alone. */
    g_clear_pointer(&contention->table_turn, turn_end);
    if (!contention->losers_turn) {
        g_autofree char *queue = queue_name(contention, "losers");
        contention->losers_turn = turn_request(queue);
    }
    wait_in_queue(contention, contention->losers_turn,
                  shorter(request->options.lock_timeout, patience));
    return limit_lock_waits(contention, NO_LIMIT, NULL);
}
