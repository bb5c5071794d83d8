#include "pool/driver/postgres/wire.h"

#include <poll.h>

#include "pool/driver/lost_reply.h"
#include "pool/driver/postgres/errors.h"
#include "pool/driver/postgres/rows.h"
#include "pool/driver/postgres/scope.h"

/* How often a wait checks whether it has been interrupted. */
static const GTimeSpan POLL_INTERVAL = 100 * G_TIME_SPAN_MILLISECOND;
/* How long after statement_timeout a server that has not enforced it counts as gone. */
static const GTimeSpan TIMEOUT_GRACE = 2 * G_TIME_SPAN_SECOND;
/* How long unwanted rows are read and dropped before a new connection is the cheaper way out. */
static const GTimeSpan DRAIN_TIME = 250 * G_TIME_SPAN_MILLISECOND;

static bool give_up(Postgres *pg, FaultCode code, const char *message, Fault **fault)
{
    pg->base.broken = true;
    return fault_set(fault, code, "%s", message);
}

static bool give_up_waiting(Postgres *pg, Fault **fault)
{
    return give_up(pg, FAULT_TIMEOUT, "PostgreSQL did not answer in time", fault);
}

int pg_poll(Postgres *pg, short events, Fault **fault)
{
    GTimeSpan left = pg->base.deadline ? pg->base.deadline - g_get_monotonic_time() : POLL_INTERVAL;
    struct pollfd socket = { .fd = PQsocket(pg->conn), .events = events };

    if (pg->base.interrupted)
        give_up(pg, FAULT_UNAVAILABLE, "the wait for PostgreSQL was interrupted", fault);
    else if (left <= 0)
        give_up_waiting(pg, fault);
    else
        return poll(&socket, 1, (int)(MIN(left, POLL_INTERVAL) / G_TIME_SPAN_MILLISECOND) + 1) > 0;
    return -1;
}

static bool silent_too_long(const Postgres *pg, gint64 last_heard)
{
    GTimeSpan timeout = pg->statement_timeout.wanted;

    return timeout > 0 && g_get_monotonic_time() - last_heard - TIMEOUT_GRACE > timeout;
}

typedef bool PgArrival(PGconn *conn, void *data);

/*
 * Waits until `has_arrived`, or if that is NULL until all is sent. Reads while it writes, since a
 * server whose replies are not read stops reading.
 */
static bool await(Postgres *pg, PgArrival *has_arrived, void *data, Fault **fault)
{
    gint64 last_heard = 0;
    ReplyWait reply_wait = { 0 };

    for (;;) {
        int unsent = PQflush(pg->conn);
        if (unsent < 0)
            return pg_fail_connection(pg, fault);
        if (has_arrived ? has_arrived(pg->conn, data) : !unsent)
            return true;

        int ready = pg_poll(pg, unsent ? POLLIN | POLLOUT : POLLIN, fault);
        if (ready < 0)
            return false;
        if (ready || !last_heard)
            last_heard = g_get_monotonic_time();
        else if (silent_too_long(pg, last_heard))
            return give_up_waiting(pg, fault);
        if (ready)
            reply_wait = (ReplyWait){ 0 };
        else if (reply_is_lost(&pg->base, &reply_wait))
            return give_up(pg, FAULT_TIMEOUT, "PostgreSQL's reply was lost on the way", fault);
        /* Even if the socket is quiet: TLS may have read ahead. */
        if (!PQconsumeInput(pg->conn))
            return pg_fail_connection(pg, fault);
    }
}

bool pg_flush(Postgres *pg, Fault **fault)
{
    return await(pg, NULL, NULL, fault);
}

static bool take_copy_data(PGconn *conn, void *data)
{
    PgCopyData *message = data;

    message->size = PQgetCopyData(conn, &message->data, true);
    return message->size != 0;
}

bool pg_next_copy_data(Postgres *pg, PgCopyData *message, Fault **fault)
{
    if (!await(pg, take_copy_data, message, fault))
        return false;
    return message->size >= -1 || pg_fail_connection(pg, fault);
}

bool pg_check_connection(Postgres *pg, Fault **fault)
{
    struct pollfd socket = { .fd = PQsocket(pg->conn), .events = POLLIN };

    /* A server that ends a session says why first, so the end of the stream is a later read. */
    while (!pg->base.broken && poll(&socket, 1, 0) > 0)
        pg->base.broken = !PQconsumeInput(pg->conn);
    return !pg->base.broken || pg_fail_connection(pg, fault);
}

/* Every text that follows would be misread, so users' SQL does not get to change it. */
static bool check_encoding(Postgres *pg, Fault **fault)
{
    if (g_str_equal(pg_encoding_to_char(PQclientEncoding(pg->conn)), "UTF8") ||
        !PQparameterStatus(pg->conn, "client_encoding"))
        return true;
    give_up(pg, FAULT_SQL_ERROR, "the SQL changed client_encoding, which must stay UTF8", fault);
    return fault_hint(fault, "leave that out; the encoding option says how records are encoded");
}

static bool has_result(PGconn *conn, G_GNUC_UNUSED void *data)
{
    return !PQisBusy(conn);
}

bool pg_next_result(Postgres *pg, PGresult **result, Fault **fault)
{
    if (pg->base.broken)
        return pg_fail_connection(pg, fault);
    if (PQisBusy(pg->conn) && !await(pg, has_result, NULL, fault))
        return false;
    if (!check_encoding(pg, fault))
        return false;
    *result = PQgetResult(pg->conn);
    pg_scope_note_result(pg, *result);
    return true;
}

/* For when the server has dropped every prepared statement. */
static void forget_statements(Postgres *pg)
{
    if (pg->session_check == SESSION_CHECK_PREPARED)
        pg->session_check = SESSION_CHECK_ABSENT;
    if (pg->statements)
        statement_cache_clear(pg->statements);
    /* They are kept, since the exchange under way may still point at them. */
    for (guint i = 0; i < pg->evicted->len; i++)
        ((PgPrepared *)pg->evicted->pdata[i])->exists = false;
}

/* The tag tells a commit from a rollback, and shows SQL that outdates prepared statements. */
static void note_command(Postgres *pg, const char *tag)
{
    pg->just_begun = g_str_equal(tag, "BEGIN") || g_str_equal(tag, "START TRANSACTION");
    if (g_str_equal(tag, "COMMIT"))
        pg->committed = true;
    else if (g_str_equal(tag, "DEALLOCATE ALL") || g_str_equal(tag, "DISCARD ALL"))
        forget_statements(pg);
    else if (pg->statements && (g_str_has_prefix(tag, "ALTER") || g_str_has_prefix(tag, "DROP")))
        statement_cache_clear(pg->statements);
}

static bool take_result(Postgres *pg, PGresult *result, Call *call, RowReader *rows, Fault **fault)
{
    switch (PQresultStatus(result)) {
    case PGRES_SINGLE_TUPLE:
        return row_reader_take(rows, result, fault);
    case PGRES_TUPLES_OK:
    case PGRES_COMMAND_OK:
        note_command(pg, PQcmdStatus(result));
        if (call)
            call->count = MAX(g_ascii_strtoll(PQcmdTuples(result), NULL, 10), rows->count);
        return PQresultStatus(result) == PGRES_COMMAND_OK || row_reader_take(rows, result, fault);
    case PGRES_EMPTY_QUERY:
        return true;
    case PGRES_PIPELINE_ABORTED:
        return false; /* an earlier command has set the fault */
    case PGRES_COPY_IN:
    case PGRES_COPY_OUT:
    case PGRES_COPY_BOTH:
        give_up(pg, FAULT_SQL_ERROR, "COPY from STDIN or to STDOUT cannot be run as SQL", fault);
        return fault_hint(fault, "send the rows as records, or read them with a query");
    default:
        return pg_fail(pg, result, call ? call->statement : NULL, fault);
    }
}

bool pg_collect(Postgres *pg, Call *call, Fault **fault)
{
    g_auto(RowReader) rows = { .sink = call ? call->sink : NULL };
    gint64 drain_until = 0;
    bool succeeded = true;

    if (call) {
        call->count = 0;
        PQsetSingleRowMode(pg->conn);
    }
    for (;;) {
        g_autoptr(PGresult) result = NULL;
        if (!pg_next_result(pg, &result, fault))
            return false;
        if (!result)
            return succeeded;
        if (succeeded && !take_result(pg, result, call, &rows, fault)) {
            succeeded = false;
            drain_until = g_get_monotonic_time() + DRAIN_TIME;
        } else if (!succeeded && PQresultStatus(result) == PGRES_SINGLE_TUPLE) {
            pg->base.broken = g_get_monotonic_time() > drain_until;
        }
    }
}

void pg_drop_notifications(Postgres *pg)
{
    for (PGnotify *heard; (heard = PQnotifies(pg->conn));)
        PQfreemem(heard);
}

char *pg_label(const Postgres *pg, const char *sql)
{
    return pg->pooled ? g_strdup_printf(LABEL_FORMAT "%s", pg->token, sql) : NULL;
}

bool pg_send_script(Postgres *pg, const char *sql, Fault **fault)
{
    g_autofree char *labelled = pg_label(pg, sql);

    if (pg->base.broken || !PQsendQuery(pg->conn, labelled ? labelled : sql))
        return pg_fail_connection(pg, fault);
    return true;
}

bool pg_script(Postgres *pg, const char *sql, RowSink *sink, Fault **fault)
{
    return pg_send_script(pg, sql, fault) && pg_collect(pg, &(Call){ .sink = sink }, fault);
}
