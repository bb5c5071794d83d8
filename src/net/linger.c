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
    GHashTable *stragglers;
};

typedef struct {
    Linger *linger;
    struct event *readable;
    gint64 deadline;
} Straggler;

static void straggler_free(void *data)
{
    Straggler *straggler = data;
    int socket = event_get_fd(straggler->readable);
    event_free(straggler->readable);
    close(socket);
    g_free(straggler);
}

static void on_readable(evutil_socket_t socket, short what, void *data)
{
    Straggler *straggler = data;
    char waste[64 * 1024];
    ssize_t count = what & EV_READ ? read(socket, waste, sizeof waste) : 0;

    if (count == 0 || (count < 0 && errno != EAGAIN) ||
        g_get_monotonic_time() > straggler->deadline)
        g_hash_table_remove(straggler->linger->stragglers, straggler);
}

Linger *linger_new(struct event_base *loop)
{
    Linger *linger = g_new(Linger, 1);
    *linger = (Linger){ loop, g_hash_table_new_full(NULL, NULL, straggler_free, NULL) };
    return linger;
}

void linger_free(Linger *linger)
{
    g_hash_table_unref(linger->stragglers);
    g_free(linger);
}

void linger_add(Linger *linger, int socket)
{
    bool has_room = g_hash_table_size(linger->stragglers) < MOST_SOCKETS;
    int duplicate = has_room ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (duplicate < 0)
        return;

    Straggler *straggler = g_new(Straggler, 1);
    *straggler = (Straggler){
        .linger = linger,
        .readable =
            event_new(linger->loop, duplicate, EV_READ | EV_PERSIST, on_readable, straggler),
        .deadline = g_get_monotonic_time() + LONGEST_STAY,
    };
    event_timer_start(straggler->readable, LONGEST_SILENCE);
    g_hash_table_add(linger->stragglers, straggler);
}
