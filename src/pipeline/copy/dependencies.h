/* Accounts for the ties between a copy's tables: inheritance, partitions and foreign keys. */
#pragma once

#include "src/pipeline/copy/table_copy.h"

/* Removes each table that is a partition of another, and sets the source_from of the rest. */
bool dependencies_separate_sources(GPtrArray *tables, Fault **fault);

/* Sets the target_only of each table whose target has descendants among the other targets. */
void dependencies_separate_targets(const GPtrArray *tables);

/* Refuses to empty a target if a table outside the copy has rows that may point at it. */
bool dependencies_check_outside_children(const GPtrArray *tables, Endpoint *to, Fault **fault);

/* Puts parents first. A cycle of foreign keys is broken where it is met. */
void dependencies_sort(GPtrArray *tables);
