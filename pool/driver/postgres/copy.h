/* Inserts by COPY, into a table that COPY treats as INSERT would. */
#pragma once

#include "pool/driver/postgres/postgres.h"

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
