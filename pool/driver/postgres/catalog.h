/* PostgreSQL's catalog. `Table.native_id` is the table's OID. */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* find_table.c: the relation that a name means, as its OID in decimal. */
char *pg_find_table(Postgres *pg, const TableName *name, Fault **fault);
GPtrArray *pg_list_tables(Connection *connection, const TableName *place, Fault **fault);

/* catalog.c */
Table *pg_describe(Connection *connection, const TableName *name, Fault **fault);

/* stamp.c. The first sets `stamp` and `native_flags` of a table that is being described. */
bool pg_read_first_stamp(Postgres *pg, Table *table, Fault **fault);
StampReader pg_stamp;
bool pg_commit_if_unchanged(Connection *connection, const Table *table, Fault **fault);
