/* A connection to PostgreSQL, and its exchanges with the server. Private to this folder. */
#pragma once

#include <libpq-fe.h>

#include "pool/driver/catalog.h"
#include "pool/driver/statement_cache.h"

/* One of the server's timeout settings. */
typedef struct {
    GTimeSpan wanted;
    GTimeSpan sent;
    bool undoable; /* it was sent in a transaction that is yet to commit */
} TimeoutSetting;

/* The server's process, as it was at the login. Times are the server's, in seconds since 1970. */
typedef struct {
    int pid;
    int64_t seen_at;
    int64_t server_start;
} Backend;

/* Behind a pooler, every statement starts with this comment, which holds the token. */
#define LABEL_FORMAT "/* %s */ "

#define SQLSTATE_READ_ONLY "25006"

typedef struct PgCopy PgCopy;
typedef struct PgExchange PgExchange;

typedef struct {
    Connection base;
    PGconn *conn;
    bool has_on_conflict;
    bool stricter_default; /* a bare BEGIN would not be READ COMMITTED */
    bool pooled;           /* each transaction may get another session: see settings.c */
    Backend backend;
    char token[32]; /* random, so that no other connection has it */

    GPtrArray *settings;     /* statements */
    bool has_users_settings; /* among them, from the URL or init_sql */

    /* Transaction control that waits to go out with the next statement, BEGIN first if it is held.
     */
    GPtrArray *held;
    bool begin_held;
    bool read_only;
    bool committed;  /* the server has confirmed the COMMIT that was last sent */
    bool just_begun; /* the last command that completed was a BEGIN */

    TimeoutSetting statement_timeout;
    TimeoutSetting lock_timeout;

    StatementCache *statements; /* of PgPrepared; NULL if statements may not be given names */
    GPtrArray *evicted;         /* of PgPrepared: out of the cache, but still on the server */
    guint statements_named;
    guint exchanges;

    /* Rows that were taken on trust are in at most one of these, which is otherwise NULL. */
    PgCopy *open_copy;         /* awaits more rows */
    PgExchange *open_exchange; /* awaits a COMMIT to share its round trip */
    gint64 last_commit;
    guint64 streak; /* transactions in a row that began right after a commit */

    size_t refused_line; /* of the latest COPY that failed, from 1; 0 if the server named none */
    GString *scratch;
} Postgres;

typedef struct {
    char name[48];
    uint64_t stamp; /* of the table, since the server never revises the types of parameters */
    guint exchange; /* in which it was sent */
    bool exists;    /* the server has accepted it */
} PgPrepared;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

static inline Postgres *postgres_of(Connection *connection)
{
    return (Postgres *)connection;
}

/* login.c */
Connection *pg_open(const Url *url, const Login *login, gint64 deadline, Fault **fault);
void pg_close(Connection *connection);
bool pg_reset(Connection *connection, Fault **fault);

/* settings.c. `options` are libpq's. They and `init_sql` matter only behind a pooler. */
bool pg_choose_settings(Postgres *pg, const char *options, const char *init_sql, Fault **fault);
/* Sets them for the session. Behind a pooler, this only tries them. */
bool pg_apply_settings(Postgres *pg, Fault **fault);

/* activity.c */
BackendState pg_inspect(Connection *observer, const Connection *subject);
void pg_terminate(Connection *observer, const Connection *subject);

/* transaction.c */
bool pg_set_timeouts(Connection *connection, const Timeouts *timeouts, Fault **fault);
bool pg_begin(Connection *connection, TransactionMode mode, Fault **fault);
bool pg_commit(Connection *connection, Fault **fault);
/* In one round trip, and only if `guard` succeeds: it is taken on trust. It may be NULL. */
bool pg_commit_after(Postgres *pg, const Call *guard, Fault **fault);
void pg_rollback(Connection *connection);
bool pg_savepoint(Connection *connection, SavepointStep step, guint depth, Fault **fault);
bool pg_in_transaction(Connection *connection);
/* Runs the call in a transaction of its own, which brings the settings along. */
bool pg_run_in_own_transaction(Postgres *pg, Call *call, Fault **fault);
/* Whether an insert on trust should wait to go out with its COMMIT. */
bool pg_should_defer_insert(const Postgres *pg);
/* Finishes what was taken on trust, as must be done before anything else is sent. */
bool pg_finish_deferred(Postgres *pg, Fault **fault);
/* The statements that must precede the next one. The caller sends them, and frees the array. */
GPtrArray *pg_take_held(Postgres *pg);
/* The same as the start of a script, each with its semicolon. */
GString *pg_start_script(Postgres *pg);
/* Sends them by themselves. */
bool pg_send_held(Postgres *pg, Fault **fault);

/* wire.c. A wait that fails leaves the connection broken. */
/* Waits a moment for the socket: 1 if it is ready, 0 if not yet, -1 on giving up. */
int pg_poll(Postgres *pg, short events, Fault **fault);
bool pg_flush(Postgres *pg, Fault **fault);
/* Whether the server is still there, as far as can be told without asking it. */
bool pg_check_connection(Postgres *pg, Fault **fault);
/* `*result` is NULL after a command's last one. */
bool pg_next_result(Postgres *pg, PGresult **result, Fault **fault);
/* Takes all results of the command that is next in line. `call` may be NULL. */
bool pg_collect(Postgres *pg, Call *call, Fault **fault);
/* A copy of the SQL with the label before it; NULL where it needs none. */
char *pg_label(const Postgres *pg, const char *sql);
bool pg_send_script(Postgres *pg, const char *sql, Fault **fault);
/* Runs statements as they are, ahead of whatever is held back. `sink` may be NULL. */
bool pg_script(Postgres *pg, const char *sql, RowSink *sink, Fault **fault);

/* run.c */
bool pg_run(Connection *connection, Call *call, Fault **fault);
bool pg_pipeline(Connection *connection, Call *calls, size_t count, size_t *done, Fault **fault);
/*
 * Ends the open exchange, or a new one, with `guard` and then `last`; either may be NULL. Says
 * whether all before `last` succeeded.
 */
bool pg_end_exchange(Postgres *pg, const Call *guard, const char *last, Fault **fault);
/*
 * Penstock's own query, whose parameters are text and end with NULL. Its rows must fit `shape`,
 * which has a letter for each column: `x`, or `?` if it may be NULL.
 */
Rows *pg_query(Postgres *pg, const char *sql, const char *shape, const char *const *parameters,
               Fault **fault);
/* For when the server has dropped every prepared statement. */
void pg_forget_statements(Postgres *pg);

/* copy.c */
bool pg_end_copy(Postgres *pg, Fault **fault);

/* errors.c. These return false. */
bool pg_fail(Postgres *pg, const PGresult *error, const Statement *statement, Fault **fault);
bool pg_fail_connection(Postgres *pg, Fault **fault);
/* For an answer that does not fit its question. */
bool pg_fail_shape(Postgres *pg, Fault **fault);
bool pg_fail_login(PGconn *conn, Fault **fault);
