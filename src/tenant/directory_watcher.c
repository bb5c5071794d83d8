#include "src/tenant/directory_watcher.h"

#include "src/core/event_timer.h"
#include "src/tenant/directory_query.h"

static const GTimeSpan LONGEST_WAIT = 5 * G_TIME_SPAN_SECOND;

/* Between early refreshes, and between tries for a first list. */
static const GTimeSpan SHORTEST_GAP = G_TIME_SPAN_SECOND;

/* The gap is also this many times a good refresh's length, which spares a slow control database. */
enum {
    GAP_PER_REFRESH = 4
};

typedef enum {
    REFRESH_ON_SCHEDULE,
    REFRESH_EARLY, /* as soon as the limit on the rate allows */
    REFRESH_NOW,
} RefreshUrgency;

typedef struct DirectoryRefresh DirectoryRefresh;

/* One directory. The times are monotonic, and are those at which refreshes began; 0 for never. */
typedef struct {
    DirectoryWatcher *watcher;
    DirectorySource *source;
    Directory *list; /* as in `source`, or NULL */
    struct event *timer;
    DirectoryRefresh *refresh; /* under way, or NULL */
    RefreshUrgency urgency;    /* of the next */
    gint64 last_refresh;       /* of those that have ended */
    gint64 last_good_refresh;
    gint64 last_early_refresh;
    GTimeSpan refresh_length;
    Fault *failure;
    int64_t refreshes;
    int64_t failed_refreshes;
} DirectoryWatch;

struct DirectoryRefresh {
    DirectoryWatch *watch; /* NULL once the refresh is abandoned */
    gint64 began;
    Checkout *checkout;

    /* For the worker. */
    Config *config; /* holds `settings` */
    const DirectorySettings *settings;
    const PoolConfig *control;
    Directory *list; /* the one before, which is replaced only by one that differs */
    GTimeSpan length;
    Fault *fault;
};

struct DirectoryWatcher {
    struct event_base *loop;
    const DirectoryHooks *hooks;
    void *owner;
    Config *config;
    GPtrArray *watches;
    GQueue waits;
};

/* It names patterns and not watches, which a reload may replace. */
struct NameWait {
    GList link;
    DirectoryWatcher *watcher;
    GPtrArray *patterns;
    gint64 since;
    struct event *end;
    Callback *done;
    void *data;
};

static const DirectorySettings *settings_of(const DirectoryWatch *watch)
{
    return directory_source_settings(watch->source);
}

static DirectoryWatch *find_watch(const DirectoryWatcher *watcher, const char *pattern)
{
    for (guint i = 0; i < watcher->watches->len; i++) {
        if (g_str_equal(settings_of(watcher->watches->pdata[i])->pattern, pattern))
            return watcher->watches->pdata[i];
    }
    return NULL;
}

static DirectoryWatch *watch_of_name(const DirectoryWatcher *watcher, const DatabaseName *name)
{
    const DirectorySource *source = config_directory_of(watcher->config, name);
    return source ? find_watch(watcher, directory_source_settings(source)->pattern) : NULL;
}

static bool is_satisfied(const NameWait *wait)
{
    for (guint i = 0; i < wait->patterns->len; i++) {
        const DirectoryWatch *watch = find_watch(wait->watcher, wait->patterns->pdata[i]);
        if (watch && watch->last_refresh < wait->since)
            return false;
    }
    return true;
}

static void end_satisfied_waits(DirectoryWatcher *watcher)
{
    for (GList *link = watcher->waits.head; link; link = link->next) {
        NameWait *wait = link->data;
        if (is_satisfied(wait))
            event_active(wait->end, 0, 0);
    }
}

static gint64 next_refresh_time(const DirectoryWatch *watch)
{
    GTimeSpan period = settings_of(watch)->refresh;
    GTimeSpan gap = MAX(SHORTEST_GAP, GAP_PER_REFRESH * watch->refresh_length);
    gint64 scheduled = time_after(watch->last_refresh + watch->refresh_length,
                                  watch->list ? period : MIN(period, gap));

    if (watch->urgency == REFRESH_NOW)
        return 0;
    return watch->urgency == REFRESH_EARLY ? MIN(scheduled, watch->last_early_refresh + gap)
                                           : scheduled;
}

static void schedule_refresh(DirectoryWatch *watch, RefreshUrgency urgency)
{
    watch->urgency = MAX(watch->urgency, urgency);
    if (!watch->refresh)
        event_timer_start(watch->timer, MAX(next_refresh_time(watch) - g_get_monotonic_time(), 0));
}

static void refresh_free(DirectoryRefresh *refresh)
{
    fault_free(refresh->fault);
    directory_unref(refresh->list);
    pool_config_unref(refresh->control);
    config_unref(refresh->config);
    g_free(refresh);
}

static CheckoutNext read_list(Connection *connection, SchemaCache *cache G_GNUC_UNUSED, void *data)
{
    DirectoryRefresh *refresh = data;
    gint64 start = g_get_monotonic_time();

    fault_clear(&refresh->fault);
    g_autoptr(Directory) list =
        directory_query_run(refresh->settings, refresh->control, connection, &refresh->fault);
    if (!list) {
        bool died = connection->broken && refresh->fault->code == FAULT_UNAVAILABLE;
        return died ? CHECKOUT_RETRY : CHECKOUT_RELEASE;
    }
    if (!refresh->list || !directory_equal(refresh->list, list)) {
        directory_unref(refresh->list);
        refresh->list = g_steal_pointer(&list);
    }
    refresh->length = g_get_monotonic_time() - start;
    return CHECKOUT_RELEASE;
}

/* Only changes are logged. */
static void record_failure(DirectoryWatch *watch, const Fault *fault)
{
    if (!watch->failure)
        g_warning("the directory of \"%s\" cannot be read, so %s: %s", settings_of(watch)->pattern,
                  watch->list ? "the last list serves" : "its requests get retry", fault->message);
    fault_free(watch->failure);
    watch->failure = fault_copy(fault);
    watch->failed_refreshes++;
}

static void adopt_list(DirectoryWatch *watch, Directory *list)
{
    const char *pattern = settings_of(watch)->pattern;
    guint tenants = directory_rows(list)->len;
    guint bad_rows = directory_bad_row_count(list);
    const char *problem = directory_first_problem(list);

    g_message("the directory of \"%s\" has a new list, of length %u", pattern, tenants);
    if (problem && (!watch->list || g_strcmp0(problem, directory_first_problem(watch->list)) != 0))
        g_warning("the directory of \"%s\" has bad rows (%u), such as %s", pattern, bad_rows,
                  problem);
    directory_unref(watch->list);
    watch->list = directory_ref(list);
    directory_source_set_list(watch->source, list);
    watch->watcher->hooks->list_changed(watch->watcher->owner);
}

static void record_success(DirectoryWatch *watch, const DirectoryRefresh *refresh)
{
    if (watch->failure)
        g_message("the directory of \"%s\" can be read again", settings_of(watch)->pattern);
    fault_clear(&watch->failure);
    watch->last_good_refresh = refresh->began;
    watch->refresh_length = refresh->length;
    if (refresh->list != watch->list)
        adopt_list(watch, refresh->list);
}

static void end_refresh(void *data, const Fault *no_connection)
{
    DirectoryRefresh *refresh = data;
    DirectoryWatch *watch = refresh->watch;
    const Fault *fault = no_connection ? no_connection : refresh->fault;

    if (watch) {
        watch->refresh = NULL;
        watch->last_refresh = refresh->began;
        watch->refreshes++;
        directory_source_set_overdue(watch->source, false);
        if (fault)
            record_failure(watch, fault);
        else
            record_success(watch, refresh);
        end_satisfied_waits(watch->watcher);
        schedule_refresh(watch, REFRESH_ON_SCHEDULE);
    }
    refresh_free(refresh);
}

static Tenant *control_tenant(const DirectoryWatch *watch, Fault **fault)
{
    const DirectoryWatcher *watcher = watch->watcher;
    DatabaseName name;

    return config_resolve(watcher->config, settings_of(watch)->pool, &name, fault)
               ? watcher->hooks->get_tenant(watcher->owner, &name, fault)
               : NULL;
}

static void begin_refresh(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    static const CheckoutTask task = { .work = read_list, .done = end_refresh };
    DirectoryWatch *watch = data;
    DirectoryRefresh *refresh = g_new(DirectoryRefresh, 1);

    *refresh = (DirectoryRefresh){
        .watch = watch,
        .began = g_get_monotonic_time(),
        .config = config_ref(watch->watcher->config),
        .settings = settings_of(watch),
        .list = watch->list ? directory_ref(watch->list) : NULL,
    };
    if (watch->urgency == REFRESH_EARLY)
        watch->last_early_refresh = refresh->began;
    watch->urgency = REFRESH_ON_SCHEDULE;
    watch->refresh = refresh;

    g_autoptr(Tenant) control = control_tenant(watch, &refresh->fault);
    if (!control) {
        end_refresh(refresh, NULL);
        return;
    }
    refresh->control = pool_config_ref(tenant_config(control));
    refresh->checkout = checkout_start(control, refresh->control->pool.max_wait, &task, refresh);
}

static void abandon_refresh(DirectoryWatch *watch)
{
    DirectoryRefresh *refresh = g_steal_pointer(&watch->refresh);

    if (!refresh)
        return;
    refresh->watch = NULL;
    if (checkout_cancel(refresh->checkout))
        refresh_free(refresh);
    else
        checkout_interrupt(refresh->checkout);
}

static void watch_free(void *data)
{
    DirectoryWatch *watch = data;

    abandon_refresh(watch);
    event_free(watch->timer);
    fault_free(watch->failure);
    directory_unref(watch->list);
    g_free(watch);
}

/* The watch that `source` can go on with, taken out of the watcher; or else a new one. */
static DirectoryWatch *take_watch(DirectoryWatcher *watcher, const DirectorySource *source)
{
    for (guint i = 0; i < watcher->watches->len; i++) {
        const DirectoryWatch *watch = watcher->watches->pdata[i];
        if (directory_sources_agree(watch->source, source))
            return g_ptr_array_steal_index(watcher->watches, i);
    }
    DirectoryWatch *watch = g_new0(DirectoryWatch, 1);
    watch->watcher = watcher;
    watch->timer = evtimer_new(watcher->loop, begin_refresh, watch);
    return watch;
}

DirectoryWatcher *directory_watcher_new(struct event_base *loop, const DirectoryHooks *hooks,
                                        void *owner)
{
    DirectoryWatcher *watcher = g_new(DirectoryWatcher, 1);

    *watcher = (DirectoryWatcher){ loop, hooks, owner,
                                   .watches = g_ptr_array_new_with_free_func(watch_free) };
    return watcher;
}

void directory_watcher_configure(DirectoryWatcher *watcher, Config *config)
{
    const GPtrArray *sources = config_directories(config);
    GPtrArray *watches = g_ptr_array_new_with_free_func(watch_free);

    for (guint i = 0; i < sources->len; i++) {
        DirectoryWatch *watch = take_watch(watcher, sources->pdata[i]);
        watch->source = sources->pdata[i];
        if (watch->list)
            directory_source_set_list(watch->source, watch->list);
        /* The control pool may now lead elsewhere, perhaps because its old server hangs. */
        if (watch->refresh && !config_pool_is_current(config, watch->refresh->control))
            abandon_refresh(watch);
        schedule_refresh(watch, REFRESH_NOW);
        g_ptr_array_add(watches, watch);
    }
    g_ptr_array_unref(watcher->watches);
    watcher->watches = watches;
    config_unref(watcher->config);
    watcher->config = config_ref(config);
    end_satisfied_waits(watcher);
}

void directory_watcher_stop(DirectoryWatcher *watcher)
{
    g_ptr_array_set_size(watcher->watches, 0);
    end_satisfied_waits(watcher);
}

void directory_watcher_free(DirectoryWatcher *watcher)
{
    g_ptr_array_unref(watcher->watches);
    config_unref(watcher->config);
    g_free(watcher);
}

void name_wait_cancel(NameWait *wait)
{
    g_queue_unlink(&wait->watcher->waits, &wait->link);
    g_ptr_array_unref(wait->patterns);
    event_free(wait->end);
    g_free(wait);
}

/* A control database that is known to be down is not waited for: the last list serves. */
static void mark_overdue(const NameWait *wait)
{
    for (guint i = 0; i < wait->patterns->len; i++) {
        const DirectoryWatch *watch = find_watch(wait->watcher, wait->patterns->pdata[i]);
        if (watch && watch->last_refresh < wait->since && !watch->failure)
            directory_source_set_overdue(watch->source, true);
    }
}

static void on_wait_over(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    NameWait wait = *(NameWait *)data;

    mark_overdue(&wait);
    name_wait_cancel(data);
    wait.done(wait.data);
}

static NameWait *wait_new(DirectoryWatcher *watcher, GTimeSpan timeout, Callback *done, void *data)
{
    NameWait *wait = g_new(NameWait, 1);

    *wait = (NameWait){
        .link.data = wait,
        .watcher = watcher,
        .patterns = g_ptr_array_new_with_free_func(g_free),
        .since = g_get_monotonic_time(),
        .end = evtimer_new(watcher->loop, on_wait_over, wait),
        .done = done,
        .data = data,
    };
    g_queue_push_tail_link(&watcher->waits, &wait->link);
    event_timer_start(wait->end, timeout);
    return wait;
}

static void wait_for(NameWait *wait, DirectoryWatch *watch, RefreshUrgency urgency)
{
    g_ptr_array_add(wait->patterns, g_strdup(settings_of(watch)->pattern));
    schedule_refresh(watch, urgency);
}

static bool needs_refresh(const DirectoryWatch *watch, const char *text)
{
    const Config *config = watch->watcher->config;

    if (database_name_is_pattern(text))
        return database_patterns_overlap(settings_of(watch)->pattern, text);
    DatabaseName name = database_name_of(text);
    return config_directory_of(config, &name) == watch->source &&
           !config_check_name(config, &name, NULL);
}

static bool any_needs_refresh(const DirectoryWatch *watch, const char *const *names)
{
    while (*names && !needs_refresh(watch, *names))
        names++;
    return *names != NULL;
}

NameWait *directory_watcher_await(DirectoryWatcher *watcher, const char *const *names,
                                  Callback *done, void *data)
{
    NameWait *wait = NULL;

    for (guint i = 0; i < watcher->watches->len; i++) {
        DirectoryWatch *watch = watcher->watches->pdata[i];
        if (!any_needs_refresh(watch, names))
            continue;
        if (!wait)
            wait = wait_new(watcher, LONGEST_WAIT, done, data);
        wait_for(wait, watch, REFRESH_EARLY);
    }
    return wait;
}

NameWait *directory_watcher_refresh(DirectoryWatcher *watcher, const DatabaseName *name,
                                    GTimeSpan timeout, Callback *done, void *data)
{
    DirectoryWatch *watch = watch_of_name(watcher, name);
    if (!watch)
        return NULL;

    NameWait *wait = wait_new(watcher, timeout, done, data);
    wait_for(wait, watch, REFRESH_NOW);
    return wait;
}

bool directory_watcher_check_fresh(const DirectoryWatcher *watcher, const DatabaseName *name,
                                   gint64 time, Fault **fault)
{
    const DirectoryWatch *watch = watch_of_name(watcher, name);

    if (!watch || watch->last_good_refresh >= time)
        return true;
    if (watch->last_refresh < time)
        return fault_set(fault, FAULT_TIMEOUT, "the directory of \"%s\" was not read in time",
                         settings_of(watch)->pattern);
    return fault_set(fault, FAULT_UNAVAILABLE, "the directory of \"%s\" cannot be read: %s",
                     settings_of(watch)->pattern, watch->failure->message);
}

static DirectoryStatus status_of(const DirectoryWatch *watch)
{
    DirectoryStatus status = {
        .settings = settings_of(watch),
        .has_list = watch->list != NULL,
        .refreshes = watch->refreshes,
        .failed_refreshes = watch->failed_refreshes,
        .failure = watch->failure,
    };
    if (watch->list) {
        status.tenants = directory_rows(watch->list)->len;
        status.bad_rows = directory_bad_row_count(watch->list);
        status.first_problem = directory_first_problem(watch->list);
        status.age = g_get_monotonic_time() - watch->last_good_refresh;
    }
    return status;
}

GArray *directory_watcher_status(const DirectoryWatcher *watcher)
{
    GArray *all = g_array_new(false, false, sizeof(DirectoryStatus));

    for (guint i = 0; i < watcher->watches->len; i++) {
        DirectoryStatus status = status_of(watcher->watches->pdata[i]);
        g_array_append_val(all, status);
    }
    return all;
}
