#include "src/core/turn.h"

#include <pthread.h>

typedef struct {
    char *name;
    GQueue turns; /* the first one has come */
} Line;

struct Turn {
    GList link;
    Line *line;
    pthread_cond_t came;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *lines; /* by name; only those that somebody stands in */

Turn *turn_request(const char *name)
{
    Turn *turn = g_new(Turn, 1);

    *turn = (Turn){ .link.data = turn, .came = PTHREAD_COND_INITIALIZER };
    pthread_mutex_lock(&mutex);
    if (!lines)
        lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    turn->line = g_hash_table_lookup(lines, name);
    if (!turn->line) {
        turn->line = g_new0(Line, 1);
        turn->line->name = g_strdup(name);
        g_hash_table_insert(lines, turn->line->name, turn->line);
    }
    g_queue_push_tail_link(&turn->line->turns, &turn->link);
    pthread_mutex_unlock(&mutex);
    return turn;
}

static bool is_first(const Turn *turn)
{
    return turn->link.prev == NULL;
}

bool turn_await(Turn *turn, GTimeSpan patience)
{
    gint64 end = g_get_real_time() + patience;
    struct timespec until = { end / G_USEC_PER_SEC, end % G_USEC_PER_SEC * 1000 };

    pthread_mutex_lock(&mutex);
    if (!is_first(turn) && patience > 0)
        pthread_cond_timedwait(&turn->came, &mutex, &until);
    bool came = is_first(turn);
    pthread_mutex_unlock(&mutex);
    return came;
}

void turn_end(Turn *turn)
{
    pthread_mutex_lock(&mutex);
    g_queue_unlink(&turn->line->turns, &turn->link);
    Turn *first = g_queue_peek_head(&turn->line->turns);
    if (first)
        pthread_cond_signal(&first->came);
    else
        g_hash_table_remove(lines, turn->line->name);
    pthread_mutex_unlock(&mutex);

    pthread_cond_destroy(&turn->came);
    g_free(turn);
}
