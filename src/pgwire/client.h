/* A client of the listener, as the files of this folder share it. Loop thread only. */
#pragma once

#include "src/net/linger.h"
#include "src/pgwire/protocol/error.h"
#include "src/pgwire/protocol/scram.h"
#include "src/pgwire/server.h"
#include "src/pgwire/session/session.h"
#include "src/service/metrics.h"

#define PATROL_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

struct WireServer {
    Service *service;
    bool is_holding; /* new transactions wait */
    ScramKeys *scram_keys;
    Linger *linger;
    GHashTable *clients;   /* by process id */
    GHashTable *greetings; /* see greeting.h */
    GHashTable *routines;  /* URL to the Routines that were last read there */
    GQueue borrowers;      /* the clients that have a connection, or wait for one */
    struct event *patrol;  /* runs while there are any */
    guint64 last_id;       /* of a client, a checkout or a statement */
    guint64 definitions;   /* transactions that may have defined a routine */
};

typedef enum {
    CLIENT_STARTING,
    CLIENT_SCRAM_FIRST,
    CLIENT_SCRAM_FINAL,
    CLIENT_IDLE,
    CLIENT_ADMITTING,   /* its database may have to be looked for in a directory */
    CLIENT_WAITING,     /* for a connection */
    CLIENT_CONFIGURING, /* the session is being given its settings */
    CLIENT_ACTIVE,
    CLIENT_INSPECTING, /* the session is being asked what the transaction has left */
    CLIENT_PINNED,     /* between transactions, with state that only its connection has */
    CLIENT_CLOSING,
} ClientState;

typedef struct {
    WireServer *server;
    ClientState state;
    WireSocket socket;
    Peer peer;
    struct event *deadline; /* for logging in, and for closing; otherwise NULL */
    uint32_t process_id;    /* these two let it cancel */
    uint32_t secret;

    char *user;
    char *database;
    char *token; /* NULL if it is known by its uid */
    Scram *scram;
    bool is_greeted;

    GBytes *startup_settings;
    GBytes *settings; /* those, and what it has set since */
    GBytes *reported; /* as it has been told them */
    TextHash context; /* of all that a statement's meaning depends on as it is parsed */
    ClientStatements statements;
    bool is_skipping;  /* to its next Sync, after an error */
    bool is_cancelled; /* before its message has reached a server */
    guint cancels;     /* from it or for it, that are with a worker */
    guint64 last_checkout;

    /* For one transaction. */
    Admission *admission;
    RequestTimes times;
    NameWait *name_wait;
    bool has_failed;

    /* The same, unless it is pinned. */
    GList borrower_link;
    Checkout *checkout;
    ServerSession *session;
    Fault *fault;       /* why it got no connection */
    const Login *login; /* these two are for the worker that hands the connection over */
    Fault *hand_over_fault;
    bool is_pinned;
    bool has_cancelled_on_close;
    gint64 last_heard; /* from it or from its server */
} WireClient;

/* Takes the socket and the peer. */
WireClient *client_new(WireServer *server, ClientSocket socket, const Peer *peer);
void client_free(WireClient *client);
/* Frees it, but leaves its socket open. */
ClientSocket client_release(WireClient *client);

/* For one that another daemon has given its key. No other client may have that process id. */
void client_set_key(WireClient *client, uint32_t process_id, uint32_t secret);

/* Ends it if it has not got further after client_timeout. */
void client_set_deadline(WireClient *client);

static inline Fault *client_stopping_fault(void)
{
    return wire_error_with_sqlstate(SQLSTATE_ADMIN_SHUTDOWN, service_stopping_fault());
}

/* These two only change its state. The second logs the fault, and sends it as the last word. */
void client_close(WireClient *client);
void client_fail(WireClient *client, Fault *taken);

/* Tells it how `reported` differs from what it knows. */
void client_report_settings(WireClient *client, GBytes *reported);
void client_send_ready(WireClient *client, char status);

/* For a message of its own that it has no more use for. */
static inline void client_drop_message(WireClient *client, const WireMessage *message)
{
    wire_socket_pass(&client->socket, message, 0, NULL);
}
