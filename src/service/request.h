/*
 * A request as the server sees it, from its headers to its reply. Loop thread only, except that
 * while it runs, `write` and `members` belong to the worker that has it.
 */
#pragma once

#include "src/http/route.h"
#include "src/service/body_buffer.h"
#include "src/service/pool_defaults.h"
#include "src/service/reply_body.h"
#include "src/write/ledger/import.h"
#include "src/write/write.h"

typedef enum {
    ROWS_JSON,
    ROWS_NDJSON, /* another name for the same */
    ROWS_CSV,
} RowFormat;

/* The options that are not about writing. */
typedef struct {
    const char *database;
    const char *transaction;
    GTimeSpan max_wait;
    GTimeSpan timeout; /* of a pause */
    bool read_only;
    RowFormat format;
    bool describe;
    bool strict;
    const char *cast;
    IgnoredDefaults ignore_defaults;
    LedgerImport import;
} RequestOptions;

/* Takes a waiting request out of its queue, and returns true; or has its work given up soon. */
typedef bool Withdraw(Request *request);

/* On a worker. Fills in `write.report`. */
typedef CheckoutNext RequestWork(Connection *connection, SchemaCache *database, Request *request);

typedef struct {
    void (*answer)(Request *request); /* it has finished, and its client is still there */
    void (*cancel)(Request *request);
    GDestroyNotify free_state;
} Answerer;

struct Request {
    Service *service;
    Exchange *exchange;  /* NULL once the reply is sent, or the client has gone */
    const Route *route;  /* NULL if the path has none */
    const char *subject; /* what the `*` of the route's path stood for */
    const char *id;
    GStringChunk *text; /* holds its strings, since it may outlast the exchange */

    Config *config;             /* as it was when the request came */
    const ClientConfig *client; /* NULL where the configuration names none */
    Tenant *tenant;             /* these two, once the database is known */
    const PoolConfig *pool;
    Tenancy tenancy; /* see request_tenancy */

    RequestOptions options;
    InputLimits limits;
    GArray *arguments;      /* of SqlArgument, or NULL */
    SpoolSpace spool_space; /* of its body, rejects and returned rows */
    BodyBuffer body;        /* without a spool, if the route takes none */
    BodySource body_source;
    int64_t body_size;
    WriteRequest write; /* its report is the outcome of every route */
    GString *members;   /* more for the reply's JSON object, or NULL */

    /* For whatever has it running: a checkout of its own, a transaction, a queue of the group
     * commit or a timer.
     */
    Withdraw *withdraw;
    RequestWork *work;
    Checkout *checkout;
    void *runner;
    GList place;

    /* For a route whose reply is other than the report; else NULL. */
    const Answerer *answerer;
    void *state;
    ReplyBody *reply_body; /* a long report, while it is being sent */

    /* Monotonic times, each 0 until then. */
    gint64 arrived, queued, started;

    GList admission;
    guint references;
    bool tracked;
    bool running;
    bool answered;
    bool finished;
};

extern const ExchangeHandler request_handler;

Request *request_ref(Request *request);
void request_unref(Request *request);

/* The client's name, or "" where clients have none. */
const char *request_client_name(const Request *request);

/* Its tenant as the ledger knows it. The request must have a pool. */
const Tenancy *request_tenancy(Request *request);

/* `members`, made if need be, and ready for json_add_*. */
GString *request_members(Request *request);

/* Every route's `run` leads to one of these two. They reply, unless the route has done so. */
void request_finish(Request *request);
void request_fail(Request *request, Fault *taken);

/* Whatever it has not committed is rolled back. It finishes now, or when its worker is done. */
void request_cancel(Request *request);

/* Says why it was cancelled. */
Fault *request_cancellation(const Request *request);
