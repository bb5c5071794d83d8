/* A connection to PostgreSQL, as the files of this folder share it. */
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

/* The prepared statement that reset.c needs. */
typedef enum {
    SESSION_CHECK_ABSENT,
    SESSION_CHECK_PREPARED,
    SESSION_CHECK_REFUSED,
} SessionCheckState;

typedef enum {
    INIT_SQL_NONE,
    INIT_SQL_SETTINGS, /* nothing but SET */
    INIT_SQL_OTHER,
} InitSqlKind;

typedef struct PgCopy PgCopy;
typedef struct PgExchange PgExchange;

typedef struct {
    Connection base;
    PGconn *conn;
    bool has_on_conflict;
    bool stricter_default; /* a bare BEGIN would not be READ COMMITTED */
    bool pooled;           /* each transaction may get another session: see login/settings.h */
    Backend backend;
    char token[32]; /* random, so that no other connection has it */

    GPtrArray *settings;     /* statements */
    bool has_users_settings; /* among them, from the URL or init_sql */
    InitSqlKind init_sql;
    SessionCheckState session_check;

    GPtrArray *held; /* see held.h. BEGIN comes first, if it is among them */
    bool begin_held;
    bool read_only;
    bool committed;  /* the server has confirmed the COMMIT that was last sent */
    bool just_begun; /* the last command that completed was a BEGIN */

    /* See scope.h. */
    guint scope_results_due; /* commands that are yet to complete, up to the scope's last */
    bool scope_in_session;   /* it was set for users' SQL, until the session is reset */

    TimeoutSetting statement_timeout;
    TimeoutSetting lock_timeout;

    StatementCache *statements; /* of PgPrepared; NULL if statements may not be given names */
    GPtrArray *evicted;         /* of PgPrepared: out of the cache, but still on the server */
    guint statements_named;
    guint exchanges;

    /* Deferred inserts (see Bulk.may_defer) are in at most one of these. The other is NULL. */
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
    /* It is users', or was read under their settings. No stamp tells when its types are stale. */
    bool for_one_request;
} PgPrepared;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

static inline Postgres *postgres_of(Connection *connection)
{
    return (Postgres *)connection;
}
