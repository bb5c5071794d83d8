/* Decides whether, and how, each column of a source goes into the target's. */
#pragma once

#include "src/pipeline/copy/table_copy.h"

/* The target must exist. Refuses values that a write would alter, and sets the table's casts. */
bool columns_match(TableCopy *table, bool may_round, Fault **fault);

/* For a target that was created from its source: warns of types that its engine lacks. */
void columns_warn_of_lost_types(const TableCopy *table, const Observer *observer);
