#include "src/net/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

#include "src/core/event_timer.h"

enum {
    MOST_SOCKETS = 128
};
static const GTimeSpan LONGEST_SILENCE = 5 * G_TIME_SPAN_SECOND;
static const GTimeSpan LONGEST_STAY = 30 * G_TIME_SPAN_SECOND;

struct Linger {
    struct event_base *loop;
    GHashTable *sockets;
};

typedef struct {
    Linger *linger;
    struct event *readable;
    gint64 deadline;
} LingeringSocket;

static void lingering_free(void *data)
{
    LingeringSocket *lingering = data;
    int socket = event_get_fd(lingering->readable);
    event_free(lingering->readable);
    close(socket);
    g_free(lingering);
}

static void on_readable(evutil_socket_t socket, short what, void *data)
{
    LingeringSocket *lingering = data;
    char waste[64 * 1024];
    ssize_t count = what & EV_READ ? read(socket, waste, sizeof waste) : 0;

    if (count == 0 || (count < 0 && errno != EAGAIN) ||
        g_get_monotonic_time() > lingering->deadline)
        g_hash_table_remove(lingering->linger->sockets, lingering);
}

Linger *linger_new(struct event_base *loop)
{
    Linger *linger = g_new(Linger, 1);
    *linger = (Linger){ loop, g_hash_table_new_full(NULL, NULL, lingering_free, NULL) };
    return linger;
}

void linger_free(Linger *linger)
{
    g_hash_table_unref(linger->sockets);
    g_free(linger);
}

void linger_add(Linger *linger, int socket)
{
    bool has_room = g_hash_table_size(linger->sockets) < MOST_SOCKETS;
    int duplicate = has_room ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (duplicate < 0)
        return;

    LingeringSocket *lingering = g_new(LingeringSocket, 1);
    *lingering = (LingeringSocket){
        .linger = linger,
        .readable =
            event_new(linger->loop, duplicate, EV_READ | EV_PERSIST, on_readable, lingering),
        .deadline = g_get_monotonic_time() + LONGEST_STAY,
    };
    event_timer_start(lingering->readable, LONGEST_SILENCE);
    g_hash_table_add(linger->sockets, lingering);
}
