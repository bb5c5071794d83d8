#include "src/core/turn.h"

#include <pthread.h>

typedef struct {
    char *name;
    GQueue turns; /* the first one holds the lock */
} TurnQueue;

struct Turn {
    GList link;
    TurnQueue *queue;
    pthread_cond_t came;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *queues; /* by name; only those that are not empty */

Turn *turn_request(const char *name)
{
    Turn *turn = g_new(Turn, 1);

    *turn = (Turn){ .link.data = turn, .came = PTHREAD_COND_INITIALIZER };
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
    pthread_mutex_unlock(&mutex);
    return turn;
}

static bool is_first(const Turn *turn)
{
    return turn->link.prev == NULL;
}

bool turn_wait(Turn *turn, GTimeSpan timeout)
{
    gint64 end = g_get_real_time() + timeout;
    struct timespec until = { end / G_USEC_PER_SEC, end % G_USEC_PER_SEC * 1000 };

    pthread_mutex_lock(&mutex);
    if (!is_first(turn) && timeout > 0)
        pthread_cond_timedwait(&turn->came, &mutex, &until);
    bool came = is_first(turn);
    pthread_mutex_unlock(&mutex);
    return came;
}

void turn_end(Turn *turn)
{
    pthread_mutex_lock(&mutex);
    g_queue_unlink(&turn->queue->turns, &turn->link);
    Turn *first = g_queue_peek_head(&turn->queue->turns);
    if (first)
        pthread_cond_signal(&first->came);
    else
        g_hash_table_remove(queues, turn->queue->name);
    pthread_mutex_unlock(&mutex);

    pthread_cond_destroy(&turn->came);
    g_free(turn);
}
