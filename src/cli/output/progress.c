#include "src/cli/output/progress.h"

#include <unistd.h>

#define DRAWING_INTERVAL (200 * G_TIME_SPAN_MILLISECOND)

enum {
    BAR_WIDTH = 20
};

typedef struct {
    Progress progress;
    const Client *client;
    const SessionRequest *request;
    const char *label;
} ProgressWatch;

bool progress_is_due(Progress *progress)
{
    gint64 now = g_get_monotonic_time();
    if (now < progress->next_drawing)
        return false;
    bool has_begun = progress->next_drawing != 0;
    progress->next_drawing = now + DRAWING_INTERVAL;
    return has_begun && isatty(STDERR_FILENO);
}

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
    int64_t total = watch->request->body.size;
    if (total == 0 || !progress_is_due(&watch->progress))
        return true;
    if (sent != total) {
        progress_draw(watch->label, "sending", sent, total);
        return true;
    }

    g_autoptr(SessionRequest) question =
        session_request_new("GET", "/v1/requests/%s", watch->request->id);
    g_autoptr(Reply) answer = client_send(watch->client, question);
    int64_t read = json_find_integer(reply_json(answer), "read");
    if (reply_outcome(answer) == OUTCOME_SUCCESS)
        progress_draw(watch->label, read > 0 ? "writing" : "waiting", read, total);
    return true;
}

Reply *progress_send(const Client *client, const SessionRequest *request, const char *label)
{
    SessionRequest watched = *request;
    ProgressWatch watch = { .client = client, .request = &watched, .label = label };
    watched.tick = show;
    watched.context = &watch;

    Reply *reply = client_send(client, &watched);
    clear_status_line();
    return reply;
}
