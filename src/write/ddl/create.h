/* create_table and add_columns. */
#pragma once

#include "src/write/exec/job.h"

/*
 * Makes the tables and columns that the request's records need, before its first transaction. A
 * dry run makes none, and leaves the job with the tables as they would have been.
 */
bool create_missing_schema(Job *job, Fault **fault);
