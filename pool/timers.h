/* Many deadlines behind the one clock and the one wake-up call that the owner provides. */
#pragma once

#include <glib.h>

#define NEVER G_MAXINT64

typedef struct {
    gint64 (*now)(void);
    /* Asks for timers_run_due at that time or soon after, in place of any earlier request. */
    void (*wake_at)(gint64 time, void *data);
    void *data;
} Clock;

typedef struct Timers Timers;

/* Lives in its owner, which fills in the first two fields, and stops it before going. */
typedef struct {
    void (*callback)(void *data);
    void *data;
    gint64 time;
    GSequenceIter *place;
} Timer;

Timers *timers_new(Clock clock);
void timers_free(Timers *timers);

gint64 timers_now(const Timers *timers);

/* Runs every timer that is due, earliest first. */
void timers_run_due(Timers *timers);

/* Sets the timer for `time`, unless it is set for sooner. Never runs the callback itself. */
void timer_schedule(Timers *timers, Timer *timer, gint64 time);
void timer_stop(Timer *timer);

/* `span` after `start`, or NEVER if the span is negative. */
static inline gint64 time_after(gint64 start, GTimeSpan span)
{
    return span < 0 ? NEVER : start + span;
}
