#include "pool/driver/odbc/watchdog.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pool/driver/lost_reply.h"
#include "pool/driver/odbc/thread_socket.h"
#include "src/core/thread_pool.h"

enum {
    TICKS_PER_LOOK = 5, /* at the socket, which few calls wait for that long */
};

static const GTimeSpan TICK = 20 * G_TIME_SPAN_MILLISECOND;
/* A cancellation is lost if it comes between two calls. */
static const GTimeSpan REPEAT = G_TIME_SPAN_SECOND;
static const GTimeSpan CANCEL_TIMEOUT = 3 * G_TIME_SPAN_SECOND;

/* From one arming to the next. */
typedef struct {
    pid_t caller; /* 0 while disarmed */
    SQLHSTMT statement;
    gint64 deadline;
    guint ticks;
    WatchResult result;
    gint64 next_cancel;
    gint64 hang_up_at;
    uint64_t traffic;
    ReplyWait reply_wait;
} WatchedCall;

struct Watchdog {
    const Connection *connection;
    Future *watching;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake;
    pthread_cond_t cancel_done;
    WatchedCall watch;
    Future *last_cancel;
    bool cancelling;
    pid_t canceller; /* 0 until that thread has started */
    bool asleep;     /* a busy connection's watchdog ticks, so that arming need not wake it */
    bool closing;
};

/* It has a thread of its own, because SQLCancel may wait for the server without limit. */
static void cancel(void *data)
{
    Watchdog *watchdog = data;

    pthread_mutex_lock(&watchdog->mutex);
    watchdog->canceller = gettid();
    SQLHSTMT statement = watchdog->watch.statement;
    pthread_mutex_unlock(&watchdog->mutex);

    SQLCancel(statement);

    pthread_mutex_lock(&watchdog->mutex);
    watchdog->canceller = 0;
    watchdog->cancelling = false;
    pthread_cond_signal(&watchdog->cancel_done);
    pthread_mutex_unlock(&watchdog->mutex);
}

static void start_cancel(Watchdog *watchdog)
{
    future_join(watchdog->last_cancel);
    watchdog->last_cancel = thread_pool_start(cancel, watchdog, NULL);
    watchdog->cancelling = watchdog->last_cancel != NULL;
}

static void hang_up(WatchedCall *watch, pid_t thread)
{
    int socket = thread ? thread_blocking_socket(thread) : -1;

    if (socket < 0)
        return;
    shutdown(socket, SHUT_RDWR);
    close(socket);
    watch->result = WATCH_HUNG_UP;
}

static void stop_late_call(Watchdog *watchdog, gint64 now)
{
    WatchedCall *watch = &watchdog->watch;

    if (watch->result == WATCH_QUIET) {
        watch->result = WATCH_CANCELLED;
        watch->hang_up_at = now + CANCEL_TIMEOUT;
    }
    if (now >= watch->hang_up_at) {
        hang_up(watch, watch->caller);
        hang_up(watch, watchdog->canceller);
    }
    if (watch->statement && watch->result == WATCH_CANCELLED && !watchdog->cancelling &&
        now >= watch->next_cancel) {
        watch->next_cancel = now + REPEAT;
        start_cancel(watchdog);
    }
}

static void check_for_lost_reply(Watchdog *watchdog)
{
    WatchedCall *watch = &watchdog->watch;
    int socket = thread_blocking_socket(watch->caller);

    if (socket < 0)
        return;

    uint64_t traffic = socket_traffic(socket);
    if (traffic != watch->traffic)
        watch->reply_wait = (ReplyWait){ 0 };
    watch->traffic = traffic;
    if (reply_is_lost(watchdog->connection, &watch->reply_wait)) {
        shutdown(socket, SHUT_RDWR);
        watch->result = WATCH_REPLY_LOST;
    }
    close(socket);
}

static void tick(Watchdog *watchdog)
{
    WatchedCall *watch = &watchdog->watch;
    gint64 now = g_get_monotonic_time();

    if (!watch->caller || watch->result == WATCH_REPLY_LOST)
        return;
    if (watchdog->connection->interrupted || (watch->deadline && now >= watch->deadline))
        stop_late_call(watchdog, now);
    else if (++watch->ticks % TICKS_PER_LOOK == 0)
        check_for_lost_reply(watchdog);
}

static void keep_watch(void *data)
{
    Watchdog *watchdog = data;

    pthread_mutex_lock(&watchdog->mutex);
    while (!watchdog->closing) {
        gint64 next = g_get_monotonic_time() + TICK;
        pthread_cond_clockwait(
            &watchdog->wake, &watchdog->mutex, CLOCK_MONOTONIC,
            &(struct timespec){ next / G_USEC_PER_SEC, next % G_USEC_PER_SEC * 1000 });
        tick(watchdog);
        watchdog->asleep = !watchdog->watch.caller;
        while (watchdog->asleep && !watchdog->closing)
            pthread_cond_wait(&watchdog->wake, &watchdog->mutex);
    }
    pthread_mutex_unlock(&watchdog->mutex);
}

Watchdog *watchdog_new(const Connection *connection)
{
    Watchdog *watchdog = g_new(Watchdog, 1);

    *watchdog =
        (Watchdog){ connection, .mutex = PTHREAD_MUTEX_INITIALIZER,
                    .wake = PTHREAD_COND_INITIALIZER, .cancel_done = PTHREAD_COND_INITIALIZER };
    watchdog->watching = thread_pool_start(keep_watch, watchdog, NULL);
    if (!watchdog->watching)
        g_clear_pointer(&watchdog, g_free);
    return watchdog;
}

void watchdog_free(Watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->mutex);
    watchdog->closing = true;
    pthread_cond_signal(&watchdog->wake);
    pthread_mutex_unlock(&watchdog->mutex);
    future_join(watchdog->watching);
    future_join(watchdog->last_cancel);
    g_free(watchdog);
}

void watchdog_arm(Watchdog *watchdog, SQLHSTMT statement, gint64 deadline)
{
    pthread_mutex_lock(&watchdog->mutex);
    watchdog->watch = (WatchedCall){ gettid(), statement, deadline };
    if (watchdog->asleep)
        pthread_cond_signal(&watchdog->wake);
    watchdog->asleep = false;
    pthread_mutex_unlock(&watchdog->mutex);
}

WatchResult watchdog_disarm(Watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->mutex);
    while (watchdog->cancelling)
        pthread_cond_wait(&watchdog->cancel_done, &watchdog->mutex);
    watchdog->watch.caller = 0;
    WatchResult result = watchdog->watch.result;
    pthread_mutex_unlock(&watchdog->mutex);
    return result;
}
