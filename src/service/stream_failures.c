#include "src/service/stream_failures.h"

enum {
    MOST_FAILURES = 64
};

typedef struct {
    char *client;
    char *id;
    Fault *fault;
} StreamFailure;

static void failure_free(void *data)
{
    StreamFailure *failure = data;
    g_free(failure->client);
    g_free(failure->id);
    fault_free(failure->fault);
    g_free(failure);
}

void stream_failures_add(GQueue *failures, const char *client, const char *id, const Fault *fault)
{
    StreamFailure failure = { g_strdup(client), g_strdup(id), fault_copy(fault) };
    g_queue_push_head(failures, g_memdup2(&failure, sizeof failure));
    if (failures->length > MOST_FAILURES)
        failure_free(g_queue_pop_tail(failures));
}

const Fault *stream_failures_find(const GQueue *failures, const char *client, const char *id)
{
    for (const GList *link = failures->head; link; link = link->next) {
        const StreamFailure *failure = link->data;
        if (g_str_equal(failure->id, id) && g_str_equal(failure->client, client))
            return failure->fault;
    }
    return NULL;
}

void stream_failures_clear(GQueue *failures)
{
    g_queue_clear_full(failures, failure_free);
}
