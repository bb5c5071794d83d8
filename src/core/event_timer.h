/* libevent's timers, in GLib's unit of time. */
#pragma once

#include <event2/event.h>
#include <glib.h>

/* Starts it afresh, or stops it if `delay` is NO_LIMIT. */
static inline void event_timer_start(struct event *timer, GTimeSpan delay)
{
    if (delay < 0)
        event_del(timer);
    else
        event_add(timer, &(struct timeval){ delay / G_USEC_PER_SEC, delay % G_USEC_PER_SEC });
}
