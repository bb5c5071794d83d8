/*
 * Clients that each send one record, await the reply, and send the next. Unlike general HTTP load
 * tools it gives every request its own id and, given a prefix, its own Idempotency-Key.
 *
 * usage: clients SOCKET COUNT SECONDS PATH RECORD_AFTER_ID [KEY_PREFIX]
 * If PATH ends in =, the id is appended to it, and the body is a statement in place of a record.
 * A {N} in PATH stands for a random number below N, so as to scatter requests over tenants.
 * If PATH sets max_errors, one request in a hundred repeats the first id.
 * The environment may give the OUTCOME to expect, and MOST_REQUESTS to send.
 * Prints the records written in all, then the rate, p50 and p99 (in ms) after a warm-up.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static const double WARM_UP = 0.5;

enum {
    MOST_LATENCIES = 16 * 1024 * 1024,
    MOST_EVENTS = 256,
    BUFFER_SIZE = 1024,
    LOOKUP_ROWS = 100000, /* as in statements.py */
    LOOKUP_STRIDE = 7919, /* a prime, so that lookups scatter over all the rows */
};

typedef struct {
    int socket;
    double sent_at;
    size_t received;
    char expected[32]; /* what the reply's body must hold */
    char reply[BUFFER_SIZE];
} Client;

static const char *path, *after_id, *key_prefix;
static const char *outcome = "success";
static long last_id, most_requests;
static float latencies[MOST_LATENCIES];
static size_t latency_count;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void connect_client(Client *client, const char *socket_path, int epoll)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    struct epoll_event event = { EPOLLIN, { .ptr = client } };

    snprintf(address.sun_path, sizeof address.sun_path, "%s", socket_path);
    client->socket = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(client->socket, (struct sockaddr *)&address, sizeof address) != 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, client->socket, &event) != 0)
        err(1, "%s", socket_path);
}

static const char *next_path(void)
{
    static char filled[BUFFER_SIZE / 4];
    const char *brace = strchr(path, '{');
    char *end;

    if (!brace)
        return path;
    long bound = strtol(brace + 1, &end, 10);
    snprintf(filled, sizeof filled, "%.*s%ld%s", (int)(brace - path), path, random() % bound,
             end + 1);
    return filled;
}

static void send_request(Client *client)
{
    char id[BUFFER_SIZE / 16], key[BUFFER_SIZE / 4] = "", request[BUFFER_SIZE];
    char argument[BUFFER_SIZE / 16] = "";
    int is_bad = strstr(path, "max_errors") && random() % 100 == 0 && last_id > 0;
    size_t id_size = snprintf(id, sizeof id, "{\"id\":%ld", is_bad ? 1 : ++last_id);

    snprintf(client->expected, sizeof client->expected, "\"outcome\":\"%s\"", outcome);
    if (path[strlen(path) - 1] == '=') {
        int is_lookup = strstr(path, "/v1/query") == path;
        long number = is_lookup ? last_id * LOOKUP_STRIDE % LOOKUP_ROWS : last_id;
        snprintf(argument, sizeof argument, "%ld", number);
        if (is_lookup)
            snprintf(client->expected, sizeof client->expected, "{\"id\":%ld,", number);
        id[id_size = 0] = '\0';
    }
    if (key_prefix)
        snprintf(key, sizeof key, "Idempotency-Key: %s-%ld\r\n", key_prefix, last_id);
    int size =
        snprintf(request, sizeof request,
                 "POST %s%s HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %zu\r\n\r\n%s%s",
                 next_path(), argument, key, id_size + strlen(after_id), id, after_id);
    client->received = 0;
    client->sent_at = now();
    if (size >= BUFFER_SIZE || write(client->socket, request, size) != size)
        errx(1, "could not send a request");
}

/* Whether the reply is now whole. Any other outcome ends the run. */
static int receive_reply(Client *client)
{
    static const char length_header[] = "Content-Length:";
    char *reply = client->reply;
    ssize_t size =
        read(client->socket, reply + client->received, BUFFER_SIZE - 1 - client->received);

    if (size <= 0)
        errx(1, "the reply ended early: %.*s", (int)client->received, reply);
    reply[client->received += size] = '\0';

    const char *body = strstr(reply, "\r\n\r\n"), *length = strstr(reply, length_header);
    if (!body || !length || strlen(body + 4) < strtoul(length + sizeof length_header - 1, NULL, 10))
        return 0;
    if (!strstr(body, client->expected))
        errx(1, "%s", reply);
    return 1;
}

static void run(int epoll, long busy, double start, double end)
{
    while (busy > 0) {
        struct epoll_event events[MOST_EVENTS];
        int count = epoll_wait(epoll, events, MOST_EVENTS, -1);

        for (int i = 0; i < count; i++) {
            Client *client = events[i].data.ptr;
            if (!receive_reply(client))
                continue;
            double time = now();
            if (time >= end || (most_requests && last_id >= most_requests)) {
                busy--;
                continue;
            }
            if (time >= start && latency_count < MOST_LATENCIES)
                latencies[latency_count++] = (float)(1000 * (time - client->sent_at));
            send_request(client);
        }
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

int main(int argc, char **argv)
{
    if (argc < 6)
        errx(2, "usage: clients SOCKET COUNT SECONDS PATH RECORD_AFTER_ID [KEY_PREFIX]");
    long count = strtol(argv[2], NULL, 10);
    double seconds = strtod(argv[3], NULL);
    Client *clients = calloc(count, sizeof *clients);
    int epoll = epoll_create1(0);

    path = argv[4];
    after_id = argv[5];
    key_prefix = argv[6];
    if (getenv("OUTCOME"))
        outcome = getenv("OUTCOME");
    if (getenv("MOST_REQUESTS"))
        most_requests = strtol(getenv("MOST_REQUESTS"), NULL, 10);
    for (long i = 0; i < count; i++)
        connect_client(&clients[i], argv[1], epoll);
    double start = now() + WARM_UP;
    for (long i = 0; i < count; i++)
        send_request(&clients[i]);
    run(epoll, count, start, start + seconds);

    qsort(latencies, latency_count, sizeof *latencies, ascending);
    printf("%ld %f %f %f\n", last_id, (double)latency_count / seconds, latencies[latency_count / 2],
           latencies[latency_count * 99 / 100]);
    free(clients);
    return 0;
}
