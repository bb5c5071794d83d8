#include "src/http/quiesce.h"

#include "src/core/event_timer.h"
#include "src/core/option.h"

static const GTimeSpan CHECK_INTERVAL = 2 * G_TIME_SPAN_MILLISECOND;
static const GTimeSpan BETWEEN_PAUSES = 3 * G_TIME_SPAN_SECOND;

struct Quiesce {
    Frontend *frontend;
    struct event *timer;
    GTimeSpan least_quiet;
    gint64 deadline;
    gint64 pause_began; /* 0 between pauses */
    gint64 last_busy;
    bool is_quiet;
    QuiesceCallback *done;
    void *data;
};

static void end_pause(Quiesce *quiesce, gint64 now)
{
    quiesce->pause_began = 0;
    frontend_hold(quiesce->frontend, HOLD_NOTHING);
    if (now >= quiesce->deadline) {
        quiesce->done(quiesce->data, false);
        return;
    }
    g_message("still waiting for %s to end",
              frontend_has_transactions(quiesce->frontend) ? "a transaction" : "a request");
    event_timer_start(quiesce->timer, MIN(BETWEEN_PAUSES, quiesce->deadline - now));
}

static void check(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Quiesce *quiesce = data;
    gint64 now = g_get_monotonic_time();
    bool has_transactions = frontend_has_transactions(quiesce->frontend);
    bool is_busy = has_transactions || frontend_has_requests(quiesce->frontend);

    if (!quiesce->pause_began)
        quiesce->pause_began = quiesce->last_busy = now;
    if (is_busy)
        quiesce->last_busy = now;
    /* Other requests need not wait for a transaction, and its own must get through. */
    frontend_hold(quiesce->frontend, has_transactions ? HOLD_TRANSACTIONS : HOLD_EVERYTHING);

    quiesce->is_quiet = !is_busy && now - quiesce->last_busy >= quiesce->least_quiet;
    if (quiesce->is_quiet)
        quiesce->done(quiesce->data, true);
    else if (is_busy && now >= MIN(quiesce->pause_began + QUIESCE_LONGEST_PAUSE, quiesce->deadline))
        end_pause(quiesce, now);
    else
        event_timer_start(quiesce->timer, CHECK_INTERVAL);
}

Quiesce *quiesce_start(struct event_base *loop, Frontend *frontend, GTimeSpan least_quiet,
                       GTimeSpan patience, QuiesceCallback *done, void *data)
{
    Quiesce *quiesce = g_new(Quiesce, 1);

    *quiesce = (Quiesce){
        .frontend = frontend,
        .timer = evtimer_new(loop, check, quiesce),
        .least_quiet = least_quiet,
        .deadline = patience == NO_LIMIT ? G_MAXINT64 : g_get_monotonic_time() + patience,
        .done = done,
        .data = data,
    };
    event_timer_start(quiesce->timer, 0);
    return quiesce;
}

void quiesce_free(Quiesce *quiesce)
{
    if (!quiesce->is_quiet)
        frontend_hold(quiesce->frontend, HOLD_NOTHING);
    event_free(quiesce->timer);
    g_free(quiesce);
}
