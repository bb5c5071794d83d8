/* PostgreSQL's errors as faults. Codes decide; the text, which may be translated, only refines. */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* These all return false. */
bool pg_fail(Postgres *pg, const PGresult *error, const Statement *statement, Fault **fault);
bool pg_fail_connection(Postgres *pg, Fault **fault);
bool pg_fail_login(PGconn *conn, Fault **fault);
bool pg_fail_shape(Postgres *pg, Fault **fault);

/* `shape` has a letter for each column: `x`, or `?` if it may be NULL. */
bool pg_check_shape(Postgres *pg, const Rows *rows, const char *shape, Fault **fault);
