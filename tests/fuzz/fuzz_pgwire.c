/* Any bytes are taken as a client's login, and then as messages from a client and from a server. */
#include <sys/socket.h>
#include <unistd.h>

#include "src/pgwire/client.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static WireServer *start_server(void)
{
    Config *config = config_for_command("app", "sqlite::memory:", (OperatorFiles){ NULL }, NULL);
    Service *service = service_new_local(config, NULL);

    config_unref(config);
    return wire_server_new(service);
}

/* Over TCP it is asked for a password, which it cannot know. */
static void log_in(Span bytes)
{
    static WireServer *server;
    int ends[2];

    server = server ? server : start_server();
    g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    g_assert(write(ends[0], bytes.data, bytes.size) == (ssize_t)bytes.size);
    shutdown(ends[0], SHUT_WR);
    wire_server_adopt(server, ends[1], TRANSPORT_LOOPBACK, false);
    guint64 last_id = server->last_id;
    while (g_hash_table_size(server->clients) > 0)
        event_base_loop(server->service->loop, EVLOOP_ONCE);
    g_assert(server->last_id == last_id &&
             tenant_manager_stats(server->service->tenant_manager).borrowed == 0);
    close(ends[0]);
    event_base_loop(server->service->loop, EVLOOP_NONBLOCK);
}

static void check_sql(const char *sql, GBytes *settings)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_bytes_unref(reset_dropped_settings(sql, settings).settings);
    GQueue deallocated = G_QUEUE_INIT;
    effects_add_deallocated_names(sql, &deallocated);
    g_queue_clear_full(&deallocated, g_free);
    g_assert(effects_of(sql, names) == effects_of(sql, NULL));
    effects_of_routine(sql, "a b", names);

    /* They go into SQL as they are. */
    g_autoptr(GList) found = g_hash_table_get_keys(names);
    for (const GList *name = found; name; name = name->next)
        g_assert(!strpbrk(name->data, "'\\"));
}

static void check_body(Span body)
{
    g_autoptr(GBytes) settings = g_bytes_new(body.data, body.size);
    g_autofree char *sql = settings_sql(settings, false);
    BodyReader reader = { body };
    bool is_fatal;

    g_assert(g_str_is_ascii(sql));
    fault_free(wire_error_read(body, &is_fatal));
    signature_of(body, body);
    for (int i = 0; i < 2; i++)
        check_sql(wire_read_string(&reader), settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct evbuffer *input = evbuffer_new();
    WireMessage message;

    log_in((Span){ (const char *)data, MIN(size, WIRE_BUFFER_LIMIT) });
    evbuffer_add(input, data, size);
    while (wire_peek_header(input, &message) == WIRE_COMPLETE &&
           wire_peek_body(input, &message, SIZE_MAX)) {
        check_body(message.body);
        evbuffer_drain(input, WIRE_HEADER_SIZE + message.size);
    }
    evbuffer_free(input);
    return 0;
}
