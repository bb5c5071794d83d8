#include "src/core/turn.h"

#include <pthread.h>

typedef struct {
    char *name;
    GQueue turns; /* those that have come are at its head */
} TurnQueue;

struct Turn {
    GList link;
    TurnQueue *queue;
    bool is_shared;
    bool has_come;
    pthread_cond_t came;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *queues; /* by name; only those that are not empty */

static bool may_come(const Turn *turn)
{
    const Turn *ahead = turn->link.prev ? turn->link.prev->data : NULL;
    return !ahead || (ahead->has_come && ahead->is_shared && turn->is_shared);
}

/* Lets in the waiting turns from `link` on, as far as they may come. */
static void admit_from(GList *link)
{
    for (Turn *turn; link && !(turn = link->data)->has_come && may_come(turn); link = link->next) {
        turn->has_come = true;
        pthread_cond_signal(&turn->came);
    }
}

static Turn *join_queue(const char *name, bool is_shared)
{
    Turn *turn = g_new(Turn, 1);

    *turn = (Turn){ .link.data = turn, .is_shared = is_shared, .came = PTHREAD_COND_INITIALIZER };
    pthread_mutex_lock(&mutex);
    if (!queues)
        queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    turn->queue = g_hash_table_lookup(queues, name);
    if (!turn->queue) {
        turn->queue = g_new0(TurnQueue, 1);
        turn->queue->name = g_strdup(name);
        g_hash_table_insert(queues, turn->queue->name, turn->queue);
    }
    g_queue_push_tail_link(&turn->queue->turns, &turn->link);
    admit_from(&turn->link);
    pthread_mutex_unlock(&mutex);
    return turn;
}

Turn *turn_request(const char *name)
{
    return join_queue(name, false);
}

Turn *turn_request_shared(const char *name)
{
    return join_queue(name, true);
}

bool turn_wait(Turn *turn, GTimeSpan timeout)
{
    gint64 end = g_get_real_time() + timeout;
    struct timespec until = { end / G_USEC_PER_SEC, end % G_USEC_PER_SEC * 1000 };

    pthread_mutex_lock(&mutex);
    if (!turn->has_come && timeout > 0)
        pthread_cond_timedwait(&turn->came, &mutex, &until);
    bool came = turn->has_come;
    pthread_mutex_unlock(&mutex);
    return came;
}

void turn_end(Turn *turn)
{
    pthread_mutex_lock(&mutex);
    GList *next = turn->link.next;
    g_queue_unlink(&turn->queue->turns, &turn->link);
    admit_from(next);
    if (g_queue_is_empty(&turn->queue->turns))
        g_hash_table_remove(queues, turn->queue->name);
    pthread_mutex_unlock(&mutex);

    pthread_cond_destroy(&turn->came);
    g_free(turn);
}
