/* Inserts by COPY, into a table that COPY treats as INSERT would. */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* The binary format's signature, with no flags and no extension; and its end. */
#define PG_COPY_HEADER ((Span){ "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19 })
#define PG_COPY_TRAILER ((Span){ "\377\377", 2 })

/* Sends a script that ends in a COPY, and waits until the connection is in that `state`. */
bool pg_start_copy(Postgres *pg, const char *sql, ExecStatusType state, Fault **fault);
bool pg_send_copy_data(Postgres *pg, Span bytes, Fault **fault);
void pg_abandon_copy(Postgres *pg);

/* Whether these inserts could go into the COPY that is open. If not, finish that first. */
bool pg_can_extend_copy(const Postgres *pg, const Bulk *bulk);
bool pg_copy(Postgres *pg, Bulk *bulk, Fault **fault);
bool pg_end_copy(Postgres *pg, Fault **fault);

/*
 * Notes, after pg_copy, that the table has nothing greater in the COPY's first column. Until more
 * rows are added or it ends, the second call then tells that a key is new without a query.
 */
void pg_copy_set_greatest_key(Postgres *pg, Cell key);
bool pg_copy_is_below(const Postgres *pg, Cell key);
