/* Many rows in one statement. */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* copy.c: inserts, into a table that COPY treats as INSERT would. */
bool pg_copy(Postgres *pg, Bulk *bulk, Fault **fault);

/* Whether these inserts could go into the COPY that is open. */
bool pg_can_extend_copy(const Postgres *pg, const Bulk *bulk);

/* sets.c */
Statement *pg_native_upsert(Connection *connection, const Change *change);
bool pg_can_bulk(Connection *connection, const Change *change);
bool pg_bulk_can_keep_order(Connection *connection, const Change *change);
bool pg_bulk(Connection *connection, Bulk *bulk, Fault **fault);
