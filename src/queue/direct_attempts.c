#include "src/queue/direct_attempts.h"

#include "src/core/event_timer.h"

typedef struct {
    Callback *then;
    void *data;
} AttemptFollower;

typedef struct {
    guint count;
    gint64 awaited_until;
    GQueue followers;
    struct event *timer; /* NULL until there is a follower */
} DirectAttempts;

GHashTable *direct_attempts_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void direct_attempt_begin(Queue *queue, const char *tenant)
{
    DirectAttempts *attempts = g_hash_table_lookup(queue->direct_attempts, tenant);

    if (!attempts) {
        attempts = g_new0(DirectAttempts, 1);
        g_hash_table_insert(queue->direct_attempts, g_strdup(tenant), attempts);
    }
    attempts->count++;
    attempts->awaited_until = g_get_monotonic_time() + 2 * LONGEST_DIRECT_WAIT;
}

static void release_followers(DirectAttempts *attempts)
{
    g_clear_pointer(&attempts->timer, event_free);
    for (AttemptFollower *next; (next = g_queue_pop_head(&attempts->followers)); g_free(next))
        next->then(next->data);
}

void direct_attempt_end(Queue *queue, const char *tenant)
{
    DirectAttempts *attempts = g_hash_table_lookup(queue->direct_attempts, tenant);

    if (--attempts->count > 0)
        return;
    release_followers(attempts);
    g_hash_table_remove(queue->direct_attempts, tenant);
}

static void on_timer(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    release_followers(data);
}

void direct_attempts_await(Queue *queue, const char *tenant, Callback *then, void *data)
{
    DirectAttempts *attempts = g_hash_table_lookup(queue->direct_attempts, tenant);
    GTimeSpan left = attempts ? attempts->awaited_until - g_get_monotonic_time() : 0;

    if (!attempts || (left <= 0 && !attempts->timer)) {
        then(data);
        return;
    }
    g_queue_push_tail(&attempts->followers,
                      g_memdup2(&(AttemptFollower){ then, data }, sizeof(AttemptFollower)));
    if (!attempts->timer) {
        attempts->timer = evtimer_new(queue->service->loop, on_timer, attempts);
        event_timer_start(attempts->timer, left);
    }
}
