/* A file that takes its name only once it is whole, so that a failure leaves the old one. */
#pragma once

#include <stdio.h>

#include "src/core/fault.h"

typedef struct StagedFile StagedFile;

/* A device or a pipe is written directly. */
StagedFile *staged_file_open(const char *path, Fault **fault);
FILE *staged_file_stream(const StagedFile *file);
bool staged_file_commit(StagedFile *file, Fault **fault);

/* Removes what was written, unless it was committed. */
void staged_file_free(StagedFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StagedFile, staged_file_free)
