/*
 * Lets the rows of tables that point at each other, or at themselves, come in any order. Both run
 * in the group's transaction, so no other session sees a key that is missing or broken.
 */
#pragma once

#include "src/pipeline/copy/internal.h"
#include "src/pipeline/copy/schema/catalog.h"

/* `target` has the target's foreign keys. */
bool cycles_suspend_keys(DatabaseCopy *copy, TableGroup group, const SchemaCatalog *target,
                         Fault **fault);

/* Fails if a row breaks one. */
bool cycles_restore_keys(DatabaseCopy *copy, TableGroup group, const SchemaCatalog *target,
                         Fault **fault);
