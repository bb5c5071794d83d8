/* One of a copy's two databases. Used by one thread at a time. */
#pragma once

#include "src/cli/client/client.h"
#include "src/cli/command.h"

typedef struct Endpoint {
    struct Endpoint *other;
    Session *session;
    const char *schema; /* or NULL */
    char *transaction;  /* that its requests run in, or NULL */
    gint64 last_used;
} Endpoint;

/* Takes the client, and is NULL if that is. Borrows the schema. */
Endpoint *endpoint_new(Session *session, const char *schema);

/* Rolls back whatever is open. */
void endpoint_free(Endpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoint, endpoint_free)

/* A request in the endpoint's transaction. `body` may be NULL, and must outlive it. */
SessionRequest *endpoint_request(const Endpoint *endpoint, OperationId operation, const Span *body);

/* Names the table, which may be NULL, and sets aside the pool's defaults. */
void endpoint_aim_write(const Endpoint *endpoint, SessionRequest *request, const char *table);

/* A request that writes rows as /v1/query gives them. */
SessionRequest *endpoint_write_request(const Endpoint *endpoint, const char *table);

/* Has the request keep the other endpoint alive for as long as it takes. Sets its context. */
void endpoint_keep_other_alive_during(Endpoint *endpoint, SessionRequest *request);

/* Anything but success becomes a fault, whose blame tells whether to try again. */
Reply *endpoint_send(Endpoint *endpoint, const SessionRequest *request, Fault **fault);

bool endpoint_begin(Endpoint *endpoint, bool read_only, Fault **fault);
bool endpoint_commit(Endpoint *endpoint, Fault **fault);

/* The daemon rolls back a transaction that falls silent. Cheap, and to be called often. */
void endpoint_keep_alive(Endpoint *endpoint);

/* The reply of /v1/tables/NAME, or without a name of /v1/tables. */
Reply *endpoint_describe(Endpoint *endpoint, const char *table, Fault **fault);

/* `rows` is the SQL that follows FROM. */
bool endpoint_count(Endpoint *endpoint, const char *rows, int64_t *count, Fault **fault);
