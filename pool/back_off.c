/* After an open has failed, one attempt at a time, each after a longer pause. */
#include "pool/state.h"

static const GTimeSpan FIRST_BACK_OFF = 50 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan MAX_BACK_OFF = 10 * G_TIME_SPAN_SECOND;

/* However long the back-off has grown, a borrower waits no longer than this for a new attempt. */
static const GTimeSpan MAX_BORROWER_BACK_OFF = G_TIME_SPAN_SECOND;

void back_off_record(BackOff *back_off, Fault *taken, gint64 now)
{
    /* Opens that were under way together, and fail together, count once. */
    if (!back_off->failure)
        back_off->delay = FIRST_BACK_OFF;
    else if (now - back_off->failed_at >= FIRST_BACK_OFF)
        back_off->delay = MIN(2 * back_off->delay, MAX_BACK_OFF);
    back_off->failed_at = now;
    fault_free(back_off->failure);
    back_off->failure = taken;
}

bool back_off_allows_open(const Pool *pool, Timer *timer)
{
    const BackOff *back_off = pool->back_off;
    const SlotCounts *slots = holder_slots(pool);

    if (!back_off->failure)
        return true;
    if (slots->in[SLOT_RESERVED] + slots->in[SLOT_OPENING] > 0)
        return false;

    GTimeSpan delay =
        pool->queued.length ? MIN(back_off->delay, MAX_BORROWER_BACK_OFF) : back_off->delay;
    if (pool_now(pool) >= back_off->failed_at + delay)
        return true;
    timer_schedule(pool->budget->timers, timer, back_off->failed_at + delay);
    return false;
}
