#include "src/service/request_index.h"

#include "src/core/json.h"

enum {
    MOST_CUTS = 64
};

typedef struct {
    char *key;
    Fault *fault;
} Cut;

struct Tracker {
    GHashTable *running;
    Cut cuts[MOST_CUTS]; /* a ring */
    guint cut_count;
};

/* An id holds no space, so no two clients share a key. */
static char *key_for(const char *client, const char *id)
{
    return g_strconcat(client, " ", id, NULL);
}

static void cut_clear(Cut *cut)
{
    g_free(cut->key);
    fault_free(cut->fault);
}

Tracker *tracker_new(void)
{
    Tracker *tracker = g_new0(Tracker, 1);
    tracker->running = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    for (guint i = 0; i < MOST_CUTS; i++)
        cut_clear(&tracker->cuts[i]);
    g_hash_table_unref(tracker->running);
    g_free(tracker);
}

void tracker_add(Tracker *tracker, Ticket *ticket)
{
    ticket->tracked = true;
    g_hash_table_insert(tracker->running, key_for(ticket_client_name(ticket), ticket->id), ticket);
}

void tracker_remove(Tracker *tracker, Ticket *ticket)
{
    const Fault *fault = ticket->write.result.fault;
    bool was_cut = ticket->answered && fault;
    if (!ticket->tracked && !was_cut)
        return;

    g_autofree char *key = key_for(ticket_client_name(ticket), ticket->id);
    if (g_hash_table_lookup(tracker->running, key) == ticket)
        g_hash_table_remove(tracker->running, key);
    if (was_cut) {
        Cut *cut = &tracker->cuts[tracker->cut_count++ % MOST_CUTS];
        cut_clear(cut);
        *cut = (Cut){ g_steal_pointer(&key), fault_copy(fault) };
    }
}

bool tracker_describe(const Tracker *tracker, const char *client, const char *id, GString *json)
{
    if (strchr(id, ' '))
        return false;
    g_autofree char *key = key_for(client, id);
    const Ticket *ticket = g_hash_table_lookup(tracker->running, key);
    if (ticket) {
        json_add_integer(json, "bytes", ticket->body_size);
        json_add_integer(json, "read", ticket->write.progress);
        return true;
    }
    for (guint age = 1; age <= MOST_CUTS; age++) {
        const Cut *cut = &tracker->cuts[(tracker->cut_count - age) % MOST_CUTS];
        if (g_strcmp0(cut->key, key) == 0) {
            json_add_fault(json, "cut_short", cut->fault);
            return true;
        }
    }
    return false;
}
