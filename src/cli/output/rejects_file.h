/* Refused records in their input's format, fit to be mended and sent again. */
#pragma once

#include "src/pipeline/reply.h"

typedef struct RejectsFile RejectsFile;

/* Borrows its arguments, which are output_file_open's. `keeps_earlier` skips files with content. */
RejectsFile *rejects_file_open(const char *path, const char *const *inputs, bool keeps_earlier,
                               Fault **fault);

/*
 * Takes the rejects of a request that had reject_source. Those that cannot share a file with the
 * ones before, for their format or header, go to another: bad.2.csv, or bad.2.json, after bad.csv.
 * `*path` is then set to it.
 */
bool rejects_file_add(RejectsFile *file, const Reply *reply, const char *format, const char **path,
                      Fault **fault);

bool rejects_file_close(RejectsFile *file, bool inputs_are_done, Fault **fault);

/* The path, with another ending if its own would have rejects of that format misread. */
char *rejects_file_name_for(const char *path, const char *format);
