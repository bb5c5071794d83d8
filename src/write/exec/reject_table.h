/* Stores rejects in the user's reject_table, filling those of its columns that have known names. */
#pragma once

#include "src/write/plan/schema_check.h"

typedef struct RejectTable RejectTable;

/* Borrows its arguments. `may_create` is as for internal_table_open. */
RejectTable *reject_table_open(Connection *connection, SchemaCache *cache,
                               const WriteOptions *options, bool may_create, SchemaCheck *check,
                               Fault **fault);
void reject_table_free(RejectTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RejectTable, reject_table_free)

/* A failure never blames the data, so it cannot cause another reject. */
bool reject_table_add(RejectTable *table, const Row *row, const Fault *cause, Fault **fault);
