/* Gives each attempt at a job a verdict, and makes another if the verdict calls for one. */
#pragma once

#include "src/write/exec/job.h"

/* Returns once the job has succeeded, or has failed for good and been rolled back. */
bool retry_run_attempts(Job *job, Fault **fault);
