#include "pool/timers.h"

struct Timers {
    Clock clock;
    GSequence *by_time;
    gint64 wake_time;
};

Timers *timers_new(Clock clock)
{
    Timers *timers = g_new(Timers, 1);
    *timers = (Timers){ clock, g_sequence_new(NULL), NEVER };
    return timers;
}

void timers_free(Timers *timers)
{
    g_sequence_free(timers->by_time);
    g_free(timers);
}

gint64 timers_now(const Timers *timers)
{
    return timers->clock.now();
}

static void wake_by(Timers *timers, gint64 time)
{
    if (time < timers->wake_time) {
        timers->wake_time = time;
        timers->clock.wake_at(time, timers->clock.data);
    }
}

void timers_run_due(Timers *timers)
{
    gint64 now = timers_now(timers);

    timers->wake_time = NEVER;
    while (!g_sequence_is_empty(timers->by_time)) {
        Timer *first = g_sequence_get(g_sequence_get_begin_iter(timers->by_time));
        if (first->time > now) {
            wake_by(timers, first->time);
            return;
        }
        timer_stop(first);
        first->callback(first->data);
    }
}

static int compare_times(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const Timer *left = a;
    const Timer *right = b;
    return (left->time > right->time) - (left->time < right->time);
}

void timer_schedule(Timers *timers, Timer *timer, gint64 time)
{
    if (time >= (timer->place ? timer->time : NEVER))
        return;
    timer_stop(timer);
    timer->time = time;
    timer->place = g_sequence_insert_sorted(timers->by_time, timer, compare_times, NULL);
    wake_by(timers, time);
}

void timer_stop(Timer *timer)
{
    g_clear_pointer(&timer->place, g_sequence_remove);
}
