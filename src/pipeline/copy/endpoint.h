/*
 * One of a copy's two databases. The service rolls back a transaction that stays idle, so whichever
 * endpoint is in use pings the other. One thread at a time.
 */
#pragma once

#include "src/pipeline/session.h"

typedef struct Endpoint {
    SessionScope scope;
    const char *schema; /* or NULL */
    struct Endpoint *other;
    gint64 last_used;
} Endpoint;

/* Pings its transaction if that has been idle for a while. Cheap enough to call often. */
void endpoint_keep_alive(Endpoint *endpoint);

/* The scope for the endpoint's next request, which keeps the other endpoint alive. */
SessionScope *endpoint_use(Endpoint *endpoint);

/* A request in that scope, on a table of the endpoint's schema. `table` may be NULL. */
SessionRequest *endpoint_request(Endpoint *endpoint, OperationId operation, const char *table);

/* `rows` is the SQL that follows FROM. */
bool endpoint_count(Endpoint *endpoint, const char *rows, int64_t *count, Fault **fault);
