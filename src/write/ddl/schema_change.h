/*
 * The tables and columns that create_table and add_columns make for one request, which stay only
 * if it commits. The DDL runs in the request's first transaction. Where the engine would commit it
 * at once, it runs before, and is taken back after a failure.
 */
#pragma once

#include "src/write/write_request.h"

typedef struct SchemaChange SchemaChange;

/* NULL if the request has neither option. The other functions then do nothing. */
SchemaChange *schema_change_new(Connection *connection, SchemaCache *cache, WriteRequest *request,
                                bool in_client_transaction);
void schema_change_free(SchemaChange *change);

/* Of Table: those that a dry run would have created or altered, once it is prepared. Or NULL. */
const GPtrArray *schema_change_dry_run_tables(const SchemaChange *change);

/* Finds what is missing, unless that is known. */
bool schema_change_plan(SchemaChange *change, Fault **fault);

/* Whether the plan has DDL that the engine can neither roll back nor safely undo. */
bool schema_change_is_irreversible(const SchemaChange *change);

/* Each attempt calls the first before its transaction, and the second as that begins. */
bool schema_change_prepare(SchemaChange *change, Fault **fault);
bool schema_change_apply(SchemaChange *change, Fault **fault);

/* How the transaction ended. */
void schema_change_committed(SchemaChange *change);
void schema_change_rolled_back(SchemaChange *change);

/* After a failed attempt: whether others have since made what it lacked, or dropped what it had. */
bool schema_change_is_outdated(SchemaChange *change, const Fault *failure);

/* Has the next attempt find anew what is missing. */
void schema_change_forget_plan(SchemaChange *change);

/* Lists in the result the DDL that stays. A `failure`, which may be NULL, may get a longer hint. */
void schema_change_finish(SchemaChange *change, Fault *failure);
