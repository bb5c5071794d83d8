/*
 * Rejects whose records take values from their folders' names. They are saved under folders of the
 * same names, as in bad.csv.d/year=2026/bad.csv, so that they get those values when sent again.
 */
#pragma once

#include "src/pipeline/reply.h"

typedef struct PartitionedRejects PartitionedRejects;

/* `path` is that of the other rejects, here and below. */
char *partitioned_rejects_folder(const char *path);

/* `keeps_earlier` is as for rejects_file_open. */
PartitionedRejects *partitioned_rejects_new(const char *path, bool keeps_earlier);

/* `input` is the path of the file that the reply is about. */
bool partitioned_rejects_add(PartitionedRejects *rejects, const Reply *reply, const char *format,
                             const char *input, Fault **fault);

bool partitioned_rejects_close(PartitionedRejects *rejects, Fault **fault);
