#include "src/net/hang_ups.h"

#include <glib.h>
#include <sys/epoll.h>
#include <unistd.h>

struct HangUps {
    int epoll;
    struct event *ready;
    HangUpCallback *callback;
};

static void on_ready(evutil_socket_t epoll, short what G_GNUC_UNUSED, void *data)
{
    const HangUps *hang_ups = data;
    struct epoll_event events[64];
    int count = epoll_wait(epoll, events, G_N_ELEMENTS(events), 0);

    for (int i = 0; i < count; i++)
        hang_ups->callback(events[i].data.ptr);
}

HangUps *hang_ups_new(struct event_base *loop, HangUpCallback *callback)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0)
        return NULL;

    HangUps *hang_ups = g_new(HangUps, 1);
    *hang_ups = (HangUps){ epoll, event_new(loop, epoll, EV_READ | EV_PERSIST, on_ready, hang_ups),
                           callback };
    event_add(hang_ups->ready, NULL);
    return hang_ups;
}

void hang_ups_free(HangUps *hang_ups)
{
    event_free(hang_ups->ready);
    close(hang_ups->epoll);
    g_free(hang_ups);
}

void hang_ups_watch(HangUps *hang_ups, int socket, Transport transport, void *data)
{
    /* Only a Unix socket tells a client that has left from one that has merely finished sending. */
    uint32_t sign = transport == TRANSPORT_UNIX ? EPOLLHUP : EPOLLRDHUP;

    epoll_ctl(hang_ups->epoll, EPOLL_CTL_ADD, socket,
              &(struct epoll_event){ sign, { .ptr = data } });
}

void hang_ups_unwatch(HangUps *hang_ups, int socket)
{
    epoll_ctl(hang_ups->epoll, EPOLL_CTL_DEL, socket, NULL);
}
