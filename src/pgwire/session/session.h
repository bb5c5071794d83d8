/*
 * A connection to the server while the relay has its socket: what its session holds, and which
 * replies it still owes. It stays with the connection between clients. Loop thread only.
 */
#pragma once

#include "pool/driver/statement_cache.h"
#include "src/pgwire/protocol/socket.h"
#include "src/pgwire/session/reset.h"
#include "src/pgwire/session/routines.h"
#include "src/pgwire/session/statement.h"

typedef struct ServerSession ServerSession;

/* Who sees the reply to a message. */
typedef enum {
    REPLY_FOR_CLIENT,
    REPLY_IF_ERROR,  /* it was sent on the client's behalf */
    REPLY_FOR_RELAY, /* its error goes to ServerSession.fault */
} ReplyAudience;

/* A statement's place in a session's cache. */
typedef struct {
    char text[2 * sizeof(TextHash)];
} StatementKey;

/* A NULL value is given as "", and the list ends in NULL. */
typedef void RowHandler(ServerSession *session, char **values);

/* A message whose reply is not complete yet. It owns what it points to. */
typedef struct {
    char type;
    ReplyAudience audience;
    RowHandler *on_row;
    Fault *refusal; /* it is bound to fail, and the client gets this in place of its error */

    ClientStatement *statement; /* that it parses, describes or closes */
    guint64 serial;             /* for a statement that the relay has named */
    StatementKey key;

    DroppedSettings dropped; /* to be set again, if it succeeds */
    GQueue deallocated;      /* the names in its DEALLOCATEs that have not been answered yet */
    bool discards_all;
} PendingReply;

typedef struct {
    guint64 serial;
    TextHash signature;
} CachedPlan;

/* Code may leave values of sequences, and state that nothing has shown. */
typedef enum {
    LEFTOVERS_NONE,
    LEFTOVERS_OWN, /* of the session's latest client */
    LEFTOVERS_FOREIGN,
} Leftovers;

/* One of the relay's own, whose answer is awaited. */
typedef enum {
    QUESTION_NONE,
    QUESTION_ROUTINES,
    QUESTION_STATE,
} SessionQuestion;

struct ServerSession {
    RelayState base;
    Connection *connection;
    WireSocket socket;
    uint32_t process_id;

    GBytes *reported;   /* by ParameterStatus */
    GBytes *baseline;   /* as the login and init_sql set them; NULL until that is known */
    GBytes *applied;    /* on top of those; NULL if it is not known */
    char *own_prepared; /* stands for what init_sql has made by PREPARE, or NULL */
    bool has_own_state; /* it has left other state, so that a client's cannot be told from it */
    bool may_unlock;    /* the account has the right to free all advisory locks */
    Routines *routines;

    StatementCache *plans;    /* of CachedPlan */
    GArray *evicted;          /* the serials of those that are still to be closed */
    GHashTable *placeholders; /* names to close likewise, unless their DEALLOCATE succeeds */
    guint64 last_serial;
    guint64 unnamed_id; /* of the statement that the server holds without a name, or 0 */

    guint64 last_checkout;
    Leftovers leftovers;

    GQueue pending;
    char status;                  /* of the last ReadyForQuery */
    guint64 syncs;                /* that were sent */
    bool needs_sync;              /* before the server will end its implicit transaction */
    bool awaits_replies;          /* before anything more of the client's is sent */
    bool has_bound;               /* since the last Sync */
    bool has_unreported_settings; /* they may have changed since the last ReadyForQuery */
    bool is_copying_in;
    bool
        has_pending_names; /* a Parse or Close with a name may be pending; `syncs` was then this: */
    guint64 pending_names_batch;
    GBytes *parameter_types; /* of the statement that is being described */

    /* The rest lasts for one checkout. */
    unsigned effects; /* of what the client has run, until the server has been asked */
    GHashTable *setting_names;
    GHashTable *portals; /* name to ClientStatement, for those whose Execute needs care */
    Fault *fault;
    bool is_afresh; /* its settings have been reset and set again */
    SessionQuestion question;
    GBytes *found_settings; /* these three answer QUESTION_STATE */
    char *found_prepared;
    bool holds_state;
};

/* On a worker. Takes the connection's socket from its driver, unless that has been done. */
bool server_session_begin(Connection *connection, const Login *login, Fault **fault);

static inline ServerSession *server_session_of(Connection *connection)
{
    return (ServerSession *)connection->relay;
}

/* Ends a checkout. If the server then hangs up, the connection is marked as broken. */
void server_session_leave(ServerSession *session, struct event_base *loop);

/* Call it for each message that is sent and will be answered. */
PendingReply *server_session_expect(ServerSession *session, char type, ReplyAudience audience);
void pending_reply_free(PendingReply *pending);

/* Holds the client's next message back until all replies have come. */
void server_session_await_replies(ServerSession *session);

/* Whether nothing is under way in either direction. A transaction may be open. */
bool server_session_is_at_rest(const ServerSession *session);

/* The relay's own messages. */
PendingReply *server_session_query(ServerSession *session, const char *sql, ReplyAudience audience);
PendingReply *server_session_close(ServerSession *session, const char *statement,
                                   ReplyAudience audience);
PendingReply *server_session_sync(ServerSession *session, ReplyAudience audience);
/* Unlike a query, this leaves the implicit transaction and all that is unnamed alone. */
void server_session_execute(ServerSession *session, const char *sql);

/* Sends a message that fails, so that the transaction fails too, and in its turn. */
void server_session_refuse(ServerSession *session, char type, Fault *taken);
