/* PostgreSQL's catalog. `Table.native_id` is the table's OID. */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* The table and its partitions, whose own triggers and indexes also act on its rows. */
#define PG_FAMILY                                                                                  \
    "WITH RECURSIVE family(id) AS (SELECT $1::oid UNION ALL"                                       \
    " SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id) "

/* find_table.c: the relation that a name means, as its OID in decimal. */
char *pg_find_table(Postgres *pg, const TableName *name, Fault **fault);
GPtrArray *pg_list_tables(Connection *connection, const TableName *place, Fault **fault);

/* catalog.c */
Table *pg_describe(Connection *connection, const TableName *name, Fault **fault);

/* side_effects.c. The first two need what catalog.c has read, and come in this order. */
bool pg_read_triggers(Postgres *pg, Table *table, const char *oid, Fault **fault);
bool pg_read_cascades(Postgres *pg, Table *table, Fault **fault);
bool pg_check_references(Connection *connection, const Table *table, bool *unchanged,
                         Fault **fault);

/* stamp.c. The first sets `stamp` and `native_flags` of a table that is being described. */
bool pg_read_first_stamp(Postgres *pg, Table *table, Fault **fault);
StampReader pg_stamp;
bool pg_commit_if_unchanged(Connection *connection, const Table *table, Fault **fault);
