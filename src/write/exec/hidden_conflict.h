/* Where a transaction keeps its snapshot, an upsert cannot see a row that was committed since. */
#pragma once

#include "src/write/exec/job.h"

/*
 * After the row's insert has met a duplicate key, and been undone. Fails with FAULT_DEADLOCK if the
 * other row is such a one, since the record is then not to blame.
 */
bool hidden_conflict_check(Job *job, const Row *row, Fault **fault);
