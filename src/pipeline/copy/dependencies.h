/* What follows from the ties between a copy's tables: inheritance, partitions and foreign keys. */
#pragma once

#include "src/pipeline/copy/plan.h"

/* Removes each item that is a partition of another, and sets the source_from of the rest. */
bool separate_sources(GPtrArray *items, Fault **fault);

/* Sets the target_from of each item whose target has descendants among the other targets. */
void separate_targets(const GPtrArray *items);

/* Refuses to empty a target if a table outside the copy has rows that may point at it. */
bool check_outside_children(const GPtrArray *items, Endpoint *to, Fault **fault);

/* Sorts the items. A cycle of foreign keys is broken where it is met. */
void put_parents_first(GPtrArray *items);
