/* Runs statements: the callers', and the driver's own queries. */
#pragma once

#include "pool/driver/postgres/postgres.h"

bool pg_run(Connection *connection, Call *call, Fault **fault);
bool pg_pipeline(Connection *connection, Call *calls, size_t count, size_t *done, Fault **fault);

/* The parameters are text, and end with NULL. The rows must pass pg_check_shape. */
Rows *pg_query(Postgres *pg, const char *sql, const char *shape, const char *const *parameters,
               Fault **fault);

/*
 * The same, for a query whose answer is the same under any search path. It goes without the
 * tenant's scope where it can, since the server plans a statement again whenever the path differs.
 */
Rows *pg_query_any_path(Postgres *pg, const char *sql, const char *shape,
                        const char *const *parameters, Fault **fault);
