/* The tables that one attempt at a request writes to. */
#pragma once

#include "src/write/plan/schema_check.h"

typedef struct TargetSet TargetSet;

/*
 * Borrows everything. Each table that is opened is required in `check`, unless that is NULL.
 * `dry_run_tables`, of Table or NULL, replace the catalog's tables of the same names.
 */
TargetSet *target_set_new(Connection *connection, SchemaCache *cache, const WriteOptions *options,
                          Freshness freshness, SchemaCheck *check, const GPtrArray *dry_run_tables);
void target_set_free(TargetSet *targets);

/* NULL unless the name has been opened. Does not use the connection. */
Target *target_set_find(const TargetSet *targets, const char *name);
Target *target_set_open(TargetSet *targets, const char *name, Fault **fault);

/* Frees every target, so that the tables are described again. */
void target_set_clear(TargetSet *targets);
