/* The tables that one attempt at a request writes to. */
#pragma once

#include "src/write/plan/schema_check.h"

typedef struct TargetSet TargetSet;

/* Borrows everything. Each table that is opened is required in `check`, unless that is NULL. */
TargetSet *target_set_new(Connection *connection, SchemaCache *cache, const WriteOptions *options,
                          Freshness freshness, SchemaCheck *check);
void target_set_free(TargetSet *targets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TargetSet, target_set_free)

/* Borrows an array of Table, or NULL, to be used in place of the catalog's of the same names. */
void target_set_use_dry_run_tables(TargetSet *targets, const GPtrArray *dry_run_tables);

/* NULL unless the name has been opened. Does not use the connection. */
Target *target_set_find(const TargetSet *targets, const char *name);
Target *target_set_open(TargetSet *targets, const char *name, Fault **fault);

/* Frees every target, so that the tables are described again. */
void target_set_clear(TargetSet *targets);
