#include "pool/driver/mariadb/session.h"

#include <errno.h>
#include <poll.h>

#include "pool/driver/mariadb/errors.h"
#include "pool/driver/silence.h"

/* How often a wait looks at `interrupted`. */
static const GTimeSpan POLL_SLICE = 100 * G_TIME_SPAN_MILLISECOND;

/* MariaDB reports a timeout itself. MySQL does so only for SELECT, so there is less to wait for. */
static const GTimeSpan MARIADB_GRACE = 2 * G_TIME_SPAN_SECOND;
static const GTimeSpan MYSQL_GRACE = 250 * G_TIME_SPAN_MILLISECOND;

/* libmariadb tells its wait hook of nothing but the socket. */
static _Thread_local Session *entered;

bool session_enter(Session *self, Fault **fault)
{
    entered = self;
    if (self->base.interrupted)
        return fault_set(fault, FAULT_UNAVAILABLE, "the work was interrupted");
    return !self->base.broken ||
           fault_set(fault, FAULT_UNAVAILABLE, "the connection to the database is lost");
}

Session *session_entered(void)
{
    return entered;
}

static gint64 end_of_patience(const Session *self)
{
    gint64 end = self->base.deadline ? self->base.deadline : G_MAXINT64;

    if (self->timeouts_known && self->timeouts.statement_timeout > 0) {
        GTimeSpan grace = self->is_mariadb ? MARIADB_GRACE : MYSQL_GRACE;
        gint64 silent = g_get_monotonic_time() + self->timeouts.statement_timeout + grace;
        end = MIN(end, silent);
    }
    return end;
}

static void stop_waiting(Session *self, WaitResult reason)
{
    self->last_wait = reason;
    self->base.broken = self->left_running = true;
}

int session_wait(my_socket socket, my_bool for_reading, int library_timeout G_GNUC_UNUSED)
{
    Session *self = entered;
    struct pollfd watched = { .fd = socket, .events = for_reading ? POLLIN : POLLOUT };
    gint64 end = end_of_patience(self);
    Silence silence = { 0 };

    while (!self->base.broken) {
        GTimeSpan left = end - g_get_monotonic_time();
        int ready = poll(&watched, 1, (int)((CLAMP(left, 0, POLL_SLICE) + 999) / 1000));

        if (ready > 0 || (ready < 0 && errno != EINTR))
            return ready;
        if (self->base.interrupted)
            stop_waiting(self, WAIT_INTERRUPTED);
        else if (left <= 0)
            stop_waiting(self, WAIT_TIMED_OUT);
        else if (silence_means_loss(&self->base, &silence))
            stop_waiting(self, WAIT_REPLY_LOST);
        entered = self; /* the check enters a session of its own */
    }
    errno = ETIMEDOUT;
    return 0;
}

void session_abandon(Session *self)
{
    self->base.broken = self->left_running = true;
    mariadb_cancel(self->mysql);
}

void session_hold(Session *self, const char *format, ...)
{
    va_list arguments;

    if (self->held->len)
        g_string_append_c(self->held, ';');
    va_start(arguments, format);
    g_string_append_vprintf(self->held, format, arguments);
    va_end(arguments);
}

void session_hold_autocommit(Session *self, bool autocommit)
{
    if (self->autocommit != autocommit)
        session_hold(self, "SET autocommit = %d", autocommit);
    self->autocommit = autocommit;
}

bool session_send(Session *self, Fault **fault)
{
    bool sent = session_enter(self, fault) &&
                (mysql_send_query(self->mysql, self->held->str, self->held->len) == 0 ||
                 session_fail(self, fault));

    g_string_truncate(self->held, 0);
    return sent;
}

static bool read_rows(Session *self, Rows *rows)
{
    MYSQL_RES *result = mysql_use_result(self->mysql);
    guint count = mysql_field_count(self->mysql);
    g_autofree Cell *cells = g_new(Cell, count);
    MYSQL_ROW row;

    while (result && (row = mysql_fetch_row(result))) {
        for (guint i = 0; i < count; i++)
            cells[i] = cell_of(TYPE_TEXT, row[i] ? row[i] : "");
        if (rows)
            rows_add(rows, cells, count);
    }
    mysql_free_result(result);
    return mysql_errno(self->mysql) == 0;
}

bool session_receive(Session *self, Rows *rows, Fault **fault)
{
    bool failed = mysql_read_query_result(self->mysql);

    while (!failed && (mysql_field_count(self->mysql) == 0 || read_rows(self, rows))) {
        if (!mysql_more_results(self->mysql)) {
            session_read_status(self);
            return true;
        }
        failed = mysql_next_result(self->mysql) != 0;
    }
    return session_fail(self, fault);
}

/* Held commands were reported as done. If one fails, the session is not what its user thinks. */
static bool flush(Session *self, Fault **fault)
{
    if (!self->held->len || (session_send(self, fault) && session_receive(self, NULL, fault)))
        return true;
    self->base.broken = true;
    return false;
}

static bool exchange(Session *self, const char *sql, Rows *rows, Fault **fault)
{
    if (!flush(self, fault))
        return false;
    g_string_assign(self->held, sql);
    return session_send(self, fault) && session_receive(self, rows, fault);
}

bool session_execute(Session *self, const char *sql, Fault **fault)
{
    return sql ? exchange(self, sql, NULL, fault) : flush(self, fault);
}

/* Sends what is held and then `sql`, and only then waits. A query does no harm if the first fails.
 */
static bool exchange_behind_held(Session *self, const char *sql, Rows *rows, Fault **fault)
{
    bool sent = session_send(self, fault);

    g_string_assign(self->held, sql);
    if (sent && session_send(self, fault) && session_receive(self, NULL, fault))
        return session_receive(self, rows, fault);
    g_string_truncate(self->held, 0);
    session_abandon(self);
    return false;
}

Rows *session_fetch(Session *self, const char *sql, Fault **fault)
{
    g_autoptr(Rows) rows = rows_new();
    bool fetched = self->held->len ? exchange_behind_held(self, sql, rows, fault)
                                   : exchange(self, sql, rows, fault);

    return fetched ? g_steal_pointer(&rows) : NULL;
}

/* In hexadecimal, a string reads the same under every sql_mode. */
static void append_literal(GString *sql, const char *text)
{
    g_string_append(sql, "_utf8mb4 X'");
    for (const char *c = text; *c; c++)
        g_string_append_printf(sql, "%02x", (guchar)*c);
    g_string_append_c(sql, '\'');
}

static void append_query(GString *text, const char *sql, va_list strings)
{
    for (const char *c = sql; *c; c++) {
        if (*c == '?')
            append_literal(text, va_arg(strings, const char *));
        else
            g_string_append_c(text, *c);
    }
}

void session_append_query(GString *text, const char *sql, ...)
{
    va_list strings;

    va_start(strings, sql);
    append_query(text, sql, strings);
    va_end(strings);
}

Rows *session_query(Session *self, Fault **fault, const char *sql, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list strings;

    va_start(strings, sql);
    append_query(text, sql, strings);
    va_end(strings);
    return session_fetch(self, text->str, fault);
}

void session_read_status(Session *self)
{
    unsigned int status;

    mariadb_get_infov(self->mysql, MARIADB_CONNECTION_SERVER_STATUS, &status);
    self->autocommit = status & SERVER_STATUS_AUTOCOMMIT;
    /* Without autocommit any statement opens a transaction, which is not the one that was begun. */
    self->in_transaction =
        (status & SERVER_STATUS_IN_TRANS) && (self->in_transaction || self->autocommit);
}

void session_ask_status(Session *self)
{
    if (self->in_transaction && !self->base.broken && !session_execute(self, "DO 0", NULL))
        self->base.broken = true;
}
