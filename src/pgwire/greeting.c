#include "src/pgwire/greeting.h"

enum {
    MOST_KEPT = 1000
};

GHashTable *greetings_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 (GDestroyNotify)g_bytes_unref);
}

static GBytes *key_of(const WireClient *client)
{
    GBytes *key = g_bytes_ref(client->startup_settings);

    settings_set(&key, "database", client->admission->pool->name);
    return key;
}

static void greet(WireClient *client, GBytes *reported)
{
    client_report_settings(client, reported);
    WIRE_WRITE(client->socket.output, MESSAGE_BACKEND_KEY, WIRE_INT32(client->process_id),
               WIRE_INT32(client->secret));
    client_send_ready(client, TRANSACTION_IDLE);
    client->is_greeted = true;
}

void greeting_send(WireClient *client, GBytes *reported)
{
    GHashTable *greetings = client->server->greetings;

    if (g_hash_table_size(greetings) >= MOST_KEPT)
        g_hash_table_remove_all(greetings);
    g_hash_table_insert(greetings, key_of(client), g_bytes_ref(reported));
    greet(client, reported);
}

bool greeting_repeat(WireClient *client)
{
    g_autoptr(GBytes) key = key_of(client);
    GBytes *reported = g_hash_table_lookup(client->server->greetings, key);

    if (reported)
        greet(client, reported);
    return reported != NULL;
}
