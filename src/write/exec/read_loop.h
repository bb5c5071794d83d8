/* Reads a body in batches, plans them, and passes them to the writer. The caller commits. */
#pragma once

#include "src/write/exec/job.h"

bool read_loop_run(Job *job, Fault **fault);

/* For a body that is SQL, which counts as one record. */
bool statement_request_run(Job *job, Fault **fault);
