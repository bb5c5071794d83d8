#include "pool/driver/lost_reply.h"

#include "pool/driver/connection.h"
#include "src/core/option.h"

/* One miss may be a reply that is still on its way, or a login that failed by chance. */
static const guint MISSES_FOR_LOSS = 3;
static const GTimeSpan CHECK_TIMEOUT = 10 * G_TIME_SPAN_SECOND; /* without a connect_timeout */

static GTimeSpan time_for_check(const Connection *subject)
{
    GTimeSpan timeout = subject->login->connect_timeout;

    if (timeout <= 0)
        timeout = CHECK_TIMEOUT;
    if (subject->deadline)
        timeout = MIN(timeout, subject->deadline - g_get_monotonic_time());
    return MAX(timeout, 1);
}

/* A server that refuses a login, or has no session to spare, may well be at work on the subject. */
static bool server_answered(const Fault *refusal)
{
    bool from_client_library = !*refusal->sqlstate || g_str_equal(refusal->sqlstate, "HY000") ||
                               g_str_equal(refusal->sqlstate, "08001");

    return refusal->code == FAULT_POOL_EXHAUSTED || !from_client_library;
}

static BackendState check_session(const Connection *subject, bool is_last_chance)
{
    const Driver *driver = subject->driver;
    Login login = *subject->login;
    g_autoptr(Fault) refusal = NULL;

    login.connect_timeout = time_for_check(subject);
    login.reply_check_interval = NO_LIMIT;
    gint64 deadline = g_get_monotonic_time() + login.connect_timeout;
    g_autoptr(Connection) observer = connection_open(&login, &refusal);
    if (!observer)
        return server_answered(refusal) ? BACKEND_UNKNOWN : BACKEND_IDLE;

    observer->deadline = deadline;
    BackendState state = driver->inspect(observer, subject);
    /* The server may never notice the disconnection, and would keep the transaction's locks. */
    if (state == BACKEND_IDLE && is_last_chance && driver->terminate)
        driver->terminate(observer, subject);
    return state;
}

bool reply_is_lost(const Connection *connection, ReplyWait *reply_wait)
{
    GTimeSpan interval = connection->login ? connection->login->reply_check_interval : NO_LIMIT;
    gint64 now = g_get_monotonic_time();

    if (interval <= 0 || !connection->driver->inspect || now < reply_wait->next_check)
        return false;

    bool has_just_begun = reply_wait->next_check == 0;
    reply_wait->next_check = now + interval;
    if (has_just_begun)
        return false;

    BackendState state = check_session(connection, reply_wait->misses + 1 >= MISSES_FOR_LOSS);
    reply_wait->misses = state == BACKEND_IDLE ? reply_wait->misses + 1 : 0;
    return reply_wait->misses >= MISSES_FOR_LOSS;
}
