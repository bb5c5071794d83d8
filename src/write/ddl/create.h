/* create_table and add_columns. */
#pragma once

#include "src/write/job.h"

/*
 * Makes the tables and columns that the request's records need, before its first transaction. A
 * dry run makes none, and leaves the job with the tables as they would have been.
 */
bool create_what_is_missing(Job *job, Fault **fault);
