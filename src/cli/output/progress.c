#include "src/cli/output/progress.h"

#include <unistd.h>

#include "src/cli/command.h"

#define DRAWING_INTERVAL (200 * G_TIME_SPAN_MILLISECOND)

enum {
    BAR_WIDTH = 20
};

typedef struct {
    const SessionRequest *request;
    const char *label;
} ProgressWatch;

static gint64 next_drawing; /* 0 before the first call of a series */

static bool is_time_to_draw(void)
{
    gint64 now = g_get_monotonic_time();
    if (now < next_drawing)
        return false;
    bool has_begun = next_drawing != 0;
    next_drawing = now + DRAWING_INTERVAL;
    return has_begun && isatty(STDERR_FILENO);
}

static void print_progress(const char *text)
{
    if (!text) {
        next_drawing = 0;
        clear_status_line();
    } else if (is_time_to_draw()) {
        show_status_line("%s", text);
    }
}

const Observer terminal_observer = { say, print_progress };

static void progress_draw(const char *label, const char *stage, int64_t bytes, int64_t total)
{
    g_autofree char *size = g_format_size((guint64)total);
    bytes = CLAMP(bytes, 0, total);
    g_autofree char *bar = g_strnfill((gsize)(bytes * BAR_WIDTH / total), '#');
    show_status_line("%s [%-*s] %3d%% of %s  %s", stage, BAR_WIDTH, bar, (int)(bytes * 100 / total),
                     size, label);
}

static bool show(void *context, int64_t sent)
{
    ProgressWatch *watch = context;
    int64_t total = session_request_size(watch->request).bytes;
    if (total == 0 || !is_time_to_draw())
        return true;
    if (sent != total) {
        progress_draw(watch->label, "sending", sent, total);
        return true;
    }

    g_autoptr(Reply) progress = session_ask_progress(watch->request);
    int64_t read = json_find_integer(reply_json(progress), "read");
    if (reply_outcome(progress) == OUTCOME_SUCCESS)
        progress_draw(watch->label, read > 0 ? "writing" : "waiting", read, total);
    return true;
}

Reply *progress_send(const SessionRequest *request, const char *label)
{
    SessionRequest watched = *request;
    ProgressWatch watch = { &watched, label };
    watched.ticker = (Ticker){ show, &watch };

    Reply *reply = session_send(&watched);
    print_progress(NULL);
    return reply;
}
