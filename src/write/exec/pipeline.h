/* Takes a request's body, from its start, through to the writer. Neither commits at the end. */
#pragma once

#include "src/write/exec/job.h"

bool write_pipeline_run(Job *job, Fault **fault);

/* For a body that is SQL, which counts as one record. */
bool statement_request_run(Job *job, Fault **fault);
