/*
 * A file for rejects or returned rows. It is opened before anything is sent, so that a bad path
 * fails early, but keeps its old content until a reply has come.
 */
#pragma once

#include "src/core/fault.h"

typedef struct OutputFile OutputFile;

/*
 * The path - is standard output, and one that ends in .gz is compressed. `inputs` is NULL-
 * terminated; if the file is among them, the new content waits beside it until the end.
 */
OutputFile *output_file_open(const char *path, const char *const *inputs, Fault **fault);

/* The first call, even with no bytes, drops the old content. */
bool output_file_write(OutputFile *file, Span bytes, Fault **fault);
bool output_file_flush(OutputFile *file, Fault **fault);

/* Frees the file. If it is also an input, it is replaced only if `inputs_are_done`. */
bool output_file_close(OutputFile *file, bool inputs_are_done, Fault **fault);

bool paths_are_same_file(const char *path, const char *other);
