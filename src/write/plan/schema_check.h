/*
 * Detects tables that have changed since they were described. A transaction commits only if the
 * descriptions that its rows were planned with equal the catalog's while it holds the locks.
 *
 * Where the driver can lock a table, that is checked before the transaction's first row. Elsewhere
 * it is checked after the last, by when the writes themselves have taken the locks.
 */
#pragma once

#include "src/write/plan/plan.h"
#include "src/write/schema_cache.h"

/* Lives for one attempt. One thread at a time, which also has the connection. */
typedef struct SchemaCheck SchemaCheck;

SchemaCheck *schema_check_new(Connection *connection, SchemaCache *cache);
void schema_check_free(SchemaCheck *check);

/*
 * Registers the description that `name` resolved to; the calls below take only registered ones.
 * If `is_required`, the next schema_check_finish covers the table even if no row goes to it.
 */
void schema_check_add(SchemaCheck *check, const TableName *name, Table *table, bool is_required);

/* Undoes one schema_check_add. A check that is due is still made. */
void schema_check_release(SchemaCheck *check, const Table *table);

/*
 * These come inside a transaction, and outside the savepoints of its rows. They fail if a table has
 * changed, and the transaction must then be undone.
 */

/* Before a row is sent to the table, or rejected. */
bool schema_check_table(SchemaCheck *check, const Table *table, Fault **fault);

/* The same for each of the rows. */
bool schema_check_rows(SchemaCheck *check, const Row *rows, size_t count, Fault **fault);

/* After that, if they are to be reordered: only then do the foreign keys to their tables matter. */
bool schema_check_references(SchemaCheck *check, const Row *rows, size_t count, Fault **fault);

/* After a rollback to a savepoint that any of those came within, which may have freed a lock. */
void schema_check_forget_locks(SchemaCheck *check);

/* Before the rows are left to a client's transaction, or followed by users' SQL. */
bool schema_check_finish(SchemaCheck *check, Fault **fault);

/*
 * The same, and then commits. With `may_defer` the check may share the commit's round trip, and
 * then any DDL on the table, however harmless, fails it with Fault.deferred.
 */
bool schema_check_commit(SchemaCheck *check, bool may_defer, Fault **fault);

/* Whether one of the calls above has failed because a table changed. */
bool schema_check_saw_change(const SchemaCheck *check);

/* After a failure has been undone: whether a table has changed, which may be what caused it. */
bool schema_check_finds_change(SchemaCheck *check);
