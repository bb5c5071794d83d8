/*
 * A tenant's scope, as commands that are held for its next statement. It is set with SET LOCAL, so
 * the server drops it at the end of the transaction, whatever becomes of the request.
 */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* The one schema on the search path. NULL if there is none, or users' SQL may have changed that. */
const char *pg_scope_schema(const Postgres *pg);

/* The command that gives a transaction that search path. */
char *pg_scope_set_path(const Postgres *pg);

/* These hold the scope, if there is one: after a BEGIN, or for a statement that goes without. */
void pg_hold_scope(Postgres *pg);
void pg_hold_scope_alone(Postgres *pg);

/* Follows the server's results, so that its refusal of the scope is never blamed on a record. */
void pg_scope_note_result(Postgres *pg, PGresult *result);
bool pg_scope_pass_fault(Postgres *pg, Fault *taken, Fault **fault);

/* Refuses users' SQL that would go on without the scope, and so in `public` or as the login. */
bool pg_check_keeps_scope(const Postgres *pg, const Call *calls, size_t count, Fault **fault);

bool pg_check_scope(const TenantScope *scope, Fault **fault);
void pg_change_scope(Connection *connection);
