/*
 * One of a copy's two databases. The service rolls back a transaction that stays idle, so whichever
 * endpoint is in use pings the other. One thread at a time.
 */
#pragma once

#include "src/pipeline/copy/schema/engine.h"
#include "src/pipeline/session.h"

typedef enum {
    HIVE_NONE,
    HIVE_APACHE,
    HIVE_SPARK,
} HiveServer;

typedef struct Endpoint {
    SessionScope scope;
    const char *schema;       /* or NULL */
    const SqlEngine *engine;  /* or NULL */
    bool is_in_utc;           /* that is its database_time_zone */
    const char *lock_timeout; /* for the statements that it executes; or NULL */
    const char *max_wait;     /* for a connection; NULL for the pool's */
    struct Endpoint *other;   /* or NULL */
    HiveServer hive;
    gint64 last_used;
} Endpoint;

static inline bool endpoint_is_postgres(const Endpoint *endpoint)
{
    return endpoint->engine && endpoint->engine->id == ENGINE_POSTGRES;
}

/* Pings its transaction if that has been idle for a while. Cheap enough to call often. */
void endpoint_keep_alive(Endpoint *endpoint);

/* The scope for the endpoint's next request, which keeps the other endpoint alive. */
SessionScope *endpoint_use(Endpoint *endpoint);

/* A request in that scope, on a table of the endpoint's schema. `table` may be NULL. */
SessionRequest *endpoint_request(Endpoint *endpoint, OperationId operation, const char *table);

/* A transaction that writes. */
bool endpoint_begin(Endpoint *endpoint, Fault **fault);

bool endpoint_execute(Endpoint *endpoint, const char *sql, Fault **fault);

/* Appends the rows as JSON lines. */
bool endpoint_query(Endpoint *endpoint, const char *sql, GString *lines, Fault **fault);

/* For a query of one integer. Without a row, that is 0. */
bool endpoint_number(Endpoint *endpoint, const char *sql, int64_t *number, Fault **fault);

/* `rows` is the SQL that follows FROM. */
bool endpoint_count(Endpoint *endpoint, const char *rows, int64_t *count, Fault **fault);
