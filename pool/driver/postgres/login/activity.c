/* What another connection's session is doing, by pg_stat_activity. */
#include "pool/driver/postgres/login/login.h"
#include "pool/driver/postgres/run.h"

/* Behind a pooler the process changes with each transaction, so the label in its SQL finds it. */
#define SUBJECT                                                                                    \
    " FROM pg_stat_activity a WHERE (position($1 in query) = 1"                                    \
    "  OR pid = $2 AND floor(extract(epoch FROM backend_start)) <= $3)"                            \
    " AND coalesce(row_to_json(a) ->> 'backend_type', '') <> 'parallel worker'"

/* In the middle of a COPY, or of sending rows, a session that waits for its client is "active". */
#define IS_WAITING                                                                                 \
    "coalesce(state LIKE 'idle%' OR row_to_json(a) ->> 'wait_event_type' = 'Client', false)"

static Rows *ask_about(Postgres *observer, const Postgres *subject, const char *sql,
                       const char *shape)
{
    g_autofree char *label = g_strdup_printf(LABEL_FORMAT, subject->token);
    g_autofree char *pid = g_strdup_printf("%d", subject->pooled ? 0 : subject->backend.pid);
    g_autofree char *seen = g_strdup_printf("%" G_GINT64_FORMAT, subject->backend.seen_at);

    return pg_query(observer, sql, shape, (const char *[]){ label, pid, seen, NULL }, NULL);
}

BackendState pg_inspect(Connection *observer, const Connection *subject)
{
    /* There is no row if track_activities is off, or the role may not see its user's sessions. */
    static const char sql[] = "SELECT EXISTS (SELECT 1" SUBJECT " AND NOT " IS_WAITING ")"
                              " FROM pg_stat_activity"
                              " WHERE pid = pg_backend_pid() AND state = 'active'";
    Postgres *pg = postgres_of(observer);
    const Postgres *silent = (const Postgres *)subject;

    /* A balancer, or a list of hosts, may have led to another server. */
    if (!silent->pooled && pg->backend.server_start != silent->backend.server_start)
        return BACKEND_UNKNOWN;

    g_autoptr(Rows) rows = ask_about(pg, silent, sql, "x");
    if (!rows || rows->len != 1)
        return BACKEND_UNKNOWN;
    return catalog_is_true(rows_at(rows, 0)[0]) ? BACKEND_WORKING : BACKEND_IDLE;
}

void pg_terminate(Connection *observer, const Connection *subject)
{
    /* Outside a transaction it holds nothing, and a pooler may be about to lend it out. */
    static const char sql[] =
        "SELECT pg_terminate_backend(pid)" SUBJECT " AND state <> 'idle' AND " IS_WAITING;
    Rows *rows = ask_about(postgres_of(observer), (const Postgres *)subject, sql, "x");

    g_clear_pointer(&rows, g_ptr_array_unref);
}
