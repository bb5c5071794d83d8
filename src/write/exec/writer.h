/* Writes rows in order, sets the bad ones aside, and commits when the options say so. */
#pragma once

#include "src/write/exec/job.h"

/* Lives for one attempt. One thread at a time, which also has the job and its connection. */
typedef struct Writer Writer;

Writer *writer_new(Job *job);
void writer_free(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

/* Passes over rows that the job has dealt with. A failure ends the attempt. */
bool writer_write(Writer *writer, Row *rows, size_t count, Fault **fault);
