/* One of a copy's two databases. Used by one thread at a time. */
#pragma once

#include "src/cli/client/client.h"

typedef struct Side {
    struct Side *other;
    Client *client;
    const char *schema; /* or NULL */
    char *transaction;  /* that its requests run in, or NULL */
    gint64 last_used;
} Side;

/* Takes the client, and is NULL if that is. Borrows the schema. */
Side *side_new(Client *client, const char *schema);

/* Rolls back whatever is open. */
void side_free(Side *side);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Side, side_free)

/* A request in the side's transaction. `body` may be NULL, and must outlive it. */
Request *side_request(const Side *side, const char *path, const Span *body);

/* Names the table, which may be NULL, and sets aside the pool's defaults. */
void side_aim_write(const Side *side, Request *request, const char *table);

/* A request that writes rows as /v1/query gives them. */
Request *side_write_request(const Side *side, const char *table);

/* Has the request keep the other side alive for as long as it takes. Sets its context. */
void side_mind_other(Side *side, Request *request);

/* Anything but success becomes a fault, whose blame tells whether to try again. */
Reply *side_send(Side *side, const Request *request, Fault **fault);

bool side_begin(Side *side, bool read_only, Fault **fault);
bool side_commit(Side *side, Fault **fault);

/* The daemon rolls back a transaction that falls silent. Cheap, and to be called often. */
void side_keep_alive(Side *side);

/* The reply of /v1/tables/NAME, or without a name of /v1/tables. */
Reply *side_describe(Side *side, const char *table, Fault **fault);

/* `rows` is the SQL that follows FROM. */
bool side_count(Side *side, const char *rows, int64_t *count, Fault **fault);
