/* Counts rows as written, skipped or rejected in the job's result. */
#pragma once

#include "src/write/exec/job.h"

/* How many more records may be rejected. */
int64_t row_results_rejects_left(const Job *job);

/* For rows that were sent, or that had a fault before. Fails at one that passes max_errors. */
bool row_results_add(Job *job, Row *rows, size_t count, Fault **fault);

/* Likewise for a row that the database refused. */
bool row_results_add_bad(Job *job, Row *row, const Fault *cause, Fault **fault);

/* Says which record the fault is about. */
void fault_locate(Fault *fault, const Record *record);
