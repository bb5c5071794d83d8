#include "src/service/request_index.h"

enum {
    MOST_FAILURES = 64
};

typedef struct {
    char *key;
    Fault *fault;
} StreamFailure;

struct RequestIndex {
    GHashTable *running;
    StreamFailure failures[MOST_FAILURES]; /* a ring */
    guint failure_count;
};

/* A client's name holds no line break, so no two clients share a key. */
static char *key_for(const char *client, const char *id)
{
    return g_strconcat(client, "\n", id, NULL);
}

static void failure_clear(StreamFailure *failure)
{
    g_free(failure->key);
    fault_free(failure->fault);
}

RequestIndex *request_index_new(void)
{
    RequestIndex *index = g_new0(RequestIndex, 1);
    index->running = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return index;
}

void request_index_free(RequestIndex *index)
{
    for (guint i = 0; i < MOST_FAILURES; i++)
        failure_clear(&index->failures[i]);
    g_hash_table_unref(index->running);
    g_free(index);
}

static bool is_indexed(const Admission *admission)
{
    return admission->has_own_id && admission_has_trait(admission, OPERATION_HAS_BODY);
}

void request_index_add(RequestIndex *index, const Admission *admission, Request *request)
{
    if (is_indexed(admission))
        g_hash_table_insert(index->running, key_for(admission->client_name, admission->spec.id),
                            request);
}

void request_index_remove(RequestIndex *index, const Admission *admission, const Request *request)
{
    if (!is_indexed(admission))
        return;
    g_autofree char *key = key_for(admission->client_name, admission->spec.id);
    if (g_hash_table_lookup(index->running, key) == request)
        g_hash_table_remove(index->running, key);
}

const Request *request_index_find(const RequestIndex *index, const char *client, const char *id)
{
    g_autofree char *key = key_for(client, id);
    return g_hash_table_lookup(index->running, key);
}

void request_index_add_failure(RequestIndex *index, const Admission *admission, const Fault *fault)
{
    StreamFailure *failure = &index->failures[index->failure_count++ % MOST_FAILURES];
    failure_clear(failure);
    *failure =
        (StreamFailure){ key_for(admission->client_name, admission->spec.id), fault_copy(fault) };
}

const Fault *request_index_find_failure(const RequestIndex *index, const char *client,
                                        const char *id)
{
    g_autofree char *key = key_for(client, id);
    for (guint age = 1; age <= MOST_FAILURES; age++) {
        const StreamFailure *failure =
            &index->failures[(index->failure_count - age) % MOST_FAILURES];
        if (g_strcmp0(failure->key, key) == 0)
            return failure->fault;
    }
    return NULL;
}
