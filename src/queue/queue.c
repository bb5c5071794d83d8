#include "src/queue/queue.h"

#include <stdint.h>
#include <sys/stat.h>

#include "src/core/event_timer.h"
#include "src/queue/acceptance.h"
#include "src/queue/backlog.h"
#include "src/queue/direct_attempts.h"
#include "src/queue/operations.h"

enum {
    MOST_THREADS = 8 /* for large bodies, and as many for operators */
};

/* Old receipts have to go even if nothing else happens. */
static const GTimeSpan LONGEST_UNTIDY = G_TIME_SPAN_HOUR;

static void tidy(void *data)
{
    Queue *queue = data;
    g_autoptr(Fault) fault = NULL;

    queue->needs_tidying = false;
    if (!store_tidy(queue->store, queue->is_quiet, &queue->needs_tidying, &fault))
        g_debug("cannot tidy the queue: %s", fault->message);
}

static void on_tidied(void *data)
{
    Queue *queue = data;

    queue->is_tidying = false;
    /* The pause lets requests get at the store between the steps. */
    if (queue->needs_tidying)
        event_timer_start(queue->tidy_timer, G_TIME_SPAN_MILLISECOND);
    else if (!queue->is_quiet)
        queue_tidy_later(queue);
}

static void on_tidy_timer(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                          void *data)
{
    Queue *queue = data;

    if (queue->is_tidying) {
        queue_tidy_later(queue);
    } else if (queue->service->phase == PHASE_SERVING) {
        queue->is_tidying = true;
        queue->is_quiet = g_get_monotonic_time() - queue->last_delivered > G_TIME_SPAN_SECOND;
        thread_pool_run(queue->service->completions, tidy, on_tidied, queue);
    }
}

static QueueFigures sum_figures(const Queue *queue, int64_t *held)
{
    QueueFigures sum = { .oldest = g_get_real_time() };
    GHashTableIter each;

    g_hash_table_iter_init(&each, queue->backlogs);
    for (void *backlog; g_hash_table_iter_next(&each, NULL, &backlog);) {
        const BacklogStatus *status = backlog_status(backlog);
        sum.pending += status->figures.pending;
        sum.failed += status->figures.failed;
        sum.with_rejects += status->figures.with_rejects;
        sum.bytes += status->figures.bytes;
        if (status->figures.oldest)
            sum.oldest = MIN(sum.oldest, status->figures.oldest);
        *held += status->is_held && status->figures.pending > 0;
    }
    return sum;
}

static void add_metrics(const Queue *queue, PrometheusPage *page)
{
    int64_t held = 0;
    QueueFigures sum = sum_figures(queue, &held);
    GTimeSpan age = sum.pending > 0 ? g_get_real_time() - sum.oldest : 0;
    const struct {
        const char *name;
        double value;
        const char *help;
    } metrics[] = {
        { "queue_pending", sum.pending, "Queued requests that are yet to be written." },
        { "queue_failed", sum.failed, "Queued requests that failed, and are kept." },
        { "queue_with_rejects", sum.with_rejects, "Queued requests whose rejects are kept." },
        { "queue_held", held, "Databases whose queue waits for an operator." },
        { "queue_bytes", sum.bytes, "What the queue holds." },
        { "queue_max_bytes", config_server(queue->service->config)->max_queue,
          "The setting max_queue." },
        { "queue_oldest_age_seconds", (double)age / G_TIME_SPAN_SECOND,
          "How long the oldest pending request has waited." },
        { "queue_accepted_total", queue->accepted, "Requests that were queued." },
        { "queue_delivered_total", queue->delivered, "Queued requests that were written." },
        { "queue_failures_total", queue->failures, "Queued requests that failed." },
        { "queue_data_losses_total", queue->data_losses,
          "Times that a database was found to have lost queued requests." },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        prometheus_start_family(page, metrics[i].name, metrics[i].help);
        prometheus_add_sample(page, NULL, metrics[i].value);
    }
}

static void queue_close(Queue *queue)
{
    tenant_manager_watch(queue->service->tenant_manager, NULL, NULL);
    event_free(queue->hourly_timer);
    event_free(queue->tidy_timer);
    g_hash_table_unref(queue->backlogs);
    g_hash_table_unref(queue->servers);
    g_hash_table_unref(queue->direct_attempts);
    store_close(queue->store);
    g_free(queue);
}

char *queue_identity(const Config *config)
{
    const char *directory = config_server(config)->queue_dir;
    struct stat file;

    if (!directory || stat(directory, &file) != 0)
        return g_strdup("");
    return g_strdup_printf("%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
}

bool queue_try(const Config *config, const char *in_use, Fault **fault)
{
    const char *directory = config_server(config)->queue_dir;
    g_autofree char *identity = queue_identity(config);

    if (!directory || (*identity && g_strcmp0(identity, in_use) == 0))
        return true;
    Store *store = store_open(directory, fault);
    if (!store)
        return false;
    store_close(store);
    return true;
}

bool queue_attach(Service *service, Fault **fault)
{
    static const QueueHooks hooks = { acceptance_take_write, queue_operate, add_metrics,
                                      queue_close };
    const char *directory = config_server(service->first_config)->queue_dir;
    Store *store = directory ? store_open(directory, fault) : NULL;
    if (!store)
        return !directory;

    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){
        .service = service,
        .store = store,
        .backlogs = backlogs_new(),
        .servers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .direct_attempts = direct_attempts_new(),
        .slow_arrivals = { service->completions, MOST_THREADS },
        .operations = { service->completions, MOST_THREADS },
        .tidy_timer = evtimer_new(service->loop, on_tidy_timer, queue),
        .hourly_timer = event_new(service->loop, -1, EV_PERSIST, on_tidy_timer, queue),
    };
    service->queue = queue;
    service->queue_hooks = &hooks;
    tenant_manager_watch(service->tenant_manager, backlogs_follow_tenants, queue);
    backlogs_update(queue);
    queue_tidy_later(queue);
    event_timer_start(queue->hourly_timer, LONGEST_UNTIDY);
    return true;
}
