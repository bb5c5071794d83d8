#include "pool/driver/mariadb/wire.h"

#include <errno.h>
#include <poll.h>

#include "pool/driver/lost_reply.h"
#include "pool/driver/mariadb/errors.h"
#include "pool/driver/scope.h"

/* How often a wait looks at `interrupted`. */
static const GTimeSpan POLL_SLICE = 100 * G_TIME_SPAN_MILLISECOND;

/* MariaDB reports a timeout itself. MySQL does so only for SELECT, so there is less to wait for. */
static const GTimeSpan MARIADB_GRACE = 2 * G_TIME_SPAN_SECOND;
static const GTimeSpan MYSQL_GRACE = 250 * G_TIME_SPAN_MILLISECOND;

/* libmariadb tells its wait hook of nothing but the socket. */
static _Thread_local Mariadb *entered;

bool mariadb_enter(Mariadb *maria, Fault **fault)
{
    entered = maria;
    if (maria->base.interrupted)
        return fault_set(fault, FAULT_UNAVAILABLE, "the work was interrupted");
    return !maria->base.broken ||
           fault_set(fault, FAULT_UNAVAILABLE, "the connection to the database is lost");
}

Mariadb *mariadb_current(void)
{
    return entered;
}

static gint64 wait_deadline(const Mariadb *maria)
{
    gint64 end = maria->base.deadline ? maria->base.deadline : G_MAXINT64;

    if (maria->timeouts_known && maria->timeouts.statement_timeout > 0) {
        GTimeSpan grace = maria->is_mariadb ? MARIADB_GRACE : MYSQL_GRACE;
        gint64 silent = g_get_monotonic_time() + maria->timeouts.statement_timeout + grace;
        end = MIN(end, silent);
    }
    return end;
}

static void stop_waiting(Mariadb *maria, WaitResult reason)
{
    maria->last_wait = reason;
    maria->base.broken = maria->left_running = true;
}

int mariadb_wait(my_socket socket, my_bool for_reading, int library_timeout G_GNUC_UNUSED)
{
    Mariadb *maria = entered;
    struct pollfd watched = { .fd = socket, .events = for_reading ? POLLIN : POLLOUT };
    gint64 end = wait_deadline(maria);
    ReplyWait reply_wait = { 0 };

    while (!maria->base.broken) {
        GTimeSpan left = end - g_get_monotonic_time();
        int ready = poll(&watched, 1, (int)((CLAMP(left, 0, POLL_SLICE) + 999) / 1000));

        if (ready > 0 || (ready < 0 && errno != EINTR))
            return ready;
        if (maria->base.interrupted)
            stop_waiting(maria, WAIT_INTERRUPTED);
        else if (left <= 0)
            stop_waiting(maria, WAIT_TIMED_OUT);
        else if (reply_is_lost(&maria->base, &reply_wait))
            stop_waiting(maria, WAIT_REPLY_LOST);
        entered = maria; /* the check enters a session of its own */
    }
    errno = ETIMEDOUT;
    return 0;
}

void mariadb_abandon(Mariadb *maria)
{
    maria->base.broken = maria->left_running = true;
    mariadb_cancel(maria->mysql);
}

void mariadb_hold(Mariadb *maria, const char *format, ...)
{
    va_list arguments;

    if (maria->held->len)
        g_string_append_c(maria->held, ';');
    va_start(arguments, format);
    g_string_append_vprintf(maria->held, format, arguments);
    va_end(arguments);
}

void mariadb_hold_autocommit(Mariadb *maria, bool autocommit)
{
    if (maria->autocommit != autocommit)
        mariadb_hold(maria, "SET autocommit = %d", autocommit);
    maria->autocommit = autocommit;
}

static void note_scope_sent(Mariadb *maria)
{
    g_free(maria->sent_scope);
    maria->sent_scope =
        maria->base.scope ? g_strndup(maria->held->str, maria->held_scope_size) : NULL;
    maria->held_scope_size = 0;
    maria->scope_in_flight = true;
}

bool mariadb_send(Mariadb *maria, Fault **fault)
{
    bool sent = mariadb_enter(maria, fault) &&
                (mysql_send_query(maria->mysql, maria->held->str, maria->held->len) == 0 ||
                 mariadb_fail(maria, fault));

    if (maria->held_scope_size > 0)
        note_scope_sent(maria);
    g_string_truncate(maria->held, 0);
    return sent;
}

static bool read_rows(Mariadb *maria, Rows *rows)
{
    MYSQL_RES *result = mysql_use_result(maria->mysql);
    guint count = mysql_field_count(maria->mysql);
    g_autofree Cell *cells = g_new(Cell, count);
    MYSQL_ROW row;

    while (result && (row = mysql_fetch_row(result))) {
        for (guint i = 0; i < count; i++)
            cells[i] = cell_of(TYPE_TEXT, row[i] ? row[i] : "");
        if (rows)
            rows_add(rows, cells, count);
    }
    mysql_free_result(result);
    return mysql_errno(maria->mysql) == 0;
}

static bool read_results(Mariadb *maria, Rows *rows, Fault **fault)
{
    bool failed = mysql_read_query_result(maria->mysql);

    while (!failed && (mysql_field_count(maria->mysql) == 0 || read_rows(maria, rows))) {
        if (!mysql_more_results(maria->mysql)) {
            mariadb_read_status(maria);
            return true;
        }
        failed = mysql_next_result(maria->mysql) != 0;
    }
    return mariadb_fail(maria, fault);
}

bool mariadb_receive(Mariadb *maria, Rows *rows, Fault **fault)
{
    Fault *refusal = NULL;

    if (!maria->scope_in_flight)
        return read_results(maria, rows, fault);
    maria->scope_in_flight = false;
    if (read_results(maria, rows, &refusal))
        return true;
    /* The session may still be the last tenant's. */
    maria->base.broken = true;
    return scope_fail(refusal, fault);
}

/* Held commands were reported as done. If one fails, the session is not what its user thinks. */
static bool flush(Mariadb *maria, Fault **fault)
{
    if (!maria->held->len || (mariadb_send(maria, fault) && mariadb_receive(maria, NULL, fault)))
        return true;
    maria->base.broken = true;
    return false;
}

static bool exchange(Mariadb *maria, const char *sql, Rows *rows, Fault **fault)
{
    if (!flush(maria, fault))
        return false;
    g_string_assign(maria->held, sql);
    return mariadb_send(maria, fault) && mariadb_receive(maria, rows, fault);
}

bool mariadb_execute(Mariadb *maria, const char *sql, Fault **fault)
{
    return sql ? exchange(maria, sql, NULL, fault) : flush(maria, fault);
}

/* Sends what is held and `sql` in one round trip. A query does no harm if the first fails.
 */
static bool exchange_behind_held(Mariadb *maria, const char *sql, Rows *rows, Fault **fault)
{
    bool sent = mariadb_send(maria, fault);

    g_string_assign(maria->held, sql);
    if (sent && mariadb_send(maria, fault) && mariadb_receive(maria, NULL, fault))
        return mariadb_receive(maria, rows, fault);
    g_string_truncate(maria->held, 0);
    mariadb_abandon(maria);
    return false;
}

Rows *mariadb_fetch(Mariadb *maria, const char *sql, Fault **fault)
{
    g_autoptr(Rows) rows = rows_new();
    bool fetched = maria->held->len ? exchange_behind_held(maria, sql, rows, fault)
                                    : exchange(maria, sql, rows, fault);

    return fetched ? g_steal_pointer(&rows) : NULL;
}

/* In hexadecimal, a string reads the same under every sql_mode. */
static void append_literal(GString *sql, const char *text)
{
    g_string_append(sql, "_utf8mb4 X'");
    hex_append(sql, span_of(text));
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

void mariadb_append_query(GString *text, const char *sql, ...)
{
    va_list strings;

    va_start(strings, sql);
    append_query(text, sql, strings);
    va_end(strings);
}

Rows *mariadb_query(Mariadb *maria, Fault **fault, const char *sql, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list strings;

    va_start(strings, sql);
    append_query(text, sql, strings);
    va_end(strings);
    return mariadb_fetch(maria, text->str, fault);
}

void mariadb_read_status(Mariadb *maria)
{
    unsigned int status;

    mariadb_get_infov(maria->mysql, MARIADB_CONNECTION_SERVER_STATUS, &status);
    maria->autocommit = status & SERVER_STATUS_AUTOCOMMIT;
    /* Without autocommit any statement opens a transaction, which is not the one that was begun. */
    maria->in_transaction =
        (status & SERVER_STATUS_IN_TRANS) && (maria->in_transaction || maria->autocommit);
}

void mariadb_ask_status(Mariadb *maria)
{
    if (maria->in_transaction && !maria->base.broken && !mariadb_execute(maria, "DO 0", NULL))
        maria->base.broken = true;
}
