/* An input file as a body that can be sent more than once. */
#pragma once

#include "src/pipeline/session_request.h"

typedef struct InputFile InputFile;

/* Says whether the file could be read, without opening it: that would disturb a pipe's writer. */
bool input_file_check(const char *path, Fault **fault);

/* A descriptor, the caller's to close; or -1. The path - is standard input, here and below. */
int input_file_open(const char *path, Fault **fault);
const char *input_file_name(const char *path);

/* A pipe is read to its end first, so that a slow writer does not keep the daemon waiting. */
InputFile *input_file_new(const char *path, Fault **fault);
void input_file_free(InputFile *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InputFile, input_file_free)

/* Compression is recognised by its first bytes. */
const RecordSource *input_file_source(const InputFile *input);

/* The format that its name, the name within a zip, or being a workbook gives it; or NULL. */
const char *input_file_format(const InputFile *input);

/* The path; for a zip, with its file's name added, as in orders.zip/march.csv. */
const char *input_file_content_name(const InputFile *input);
