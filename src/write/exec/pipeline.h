/* Takes a request's body, from its start, through to the writer. Neither commits at the end. */
#pragma once

#include "src/write/job.h"

bool feed_records(Job *job, Fault **fault);

/* For a body that is SQL, which counts as one record. */
bool feed_statement(Job *job, Fault **fault);
