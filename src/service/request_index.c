#include "src/service/request_index.h"

#include "src/core/json.h"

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

/* An id holds no space, so no two clients share a key. */
static char *key_for(const char *client, const char *id)
{
    return g_strconcat(client, " ", id, NULL);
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

void request_index_add(RequestIndex *index, Request *request)
{
    request->tracked = true;
    g_hash_table_insert(index->running, key_for(request_client_name(request), request->id),
                        request);
}

void request_index_remove(RequestIndex *index, Request *request)
{
    const Fault *fault = request->write.result.fault;
    bool was_cut = request->answered && fault;
    if (!request->tracked && !was_cut)
        return;

    g_autofree char *key = key_for(request_client_name(request), request->id);
    if (g_hash_table_lookup(index->running, key) == request)
        g_hash_table_remove(index->running, key);
    if (was_cut) {
        StreamFailure *failure = &index->failures[index->failure_count++ % MOST_FAILURES];
        failure_clear(failure);
        *failure = (StreamFailure){ g_steal_pointer(&key), fault_copy(fault) };
    }
}

bool request_index_describe(const RequestIndex *index, const char *client, const char *id,
                            GString *json)
{
    if (strchr(id, ' '))
        return false;
    g_autofree char *key = key_for(client, id);
    const Request *request = g_hash_table_lookup(index->running, key);
    if (request) {
        json_add_integer(json, "bytes", request->body_size);
        json_add_integer(json, "read", request->write.progress);
        return true;
    }
    for (guint age = 1; age <= MOST_FAILURES; age++) {
        const StreamFailure *failure =
            &index->failures[(index->failure_count - age) % MOST_FAILURES];
        if (g_strcmp0(failure->key, key) == 0) {
            json_add_fault(json, "cut_short", failure->fault);
            return true;
        }
    }
    return false;
}
