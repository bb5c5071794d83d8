/* One attempt at a job: begin, pre_sql, the body, post_sql, commit. */
#pragma once

#include "src/write/exec/job.h"

/* These set up and free `job->attempt`, without using the connection. */
void attempt_init(Job *job);
void attempt_clear(Job *job);

/* After a failure the caller must call transaction_abort. */
bool attempt_run(Job *job, Fault **fault);
