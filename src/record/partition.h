/* The values that Hive, Spark and DuckDB keep in the names of folders, as in year=2026/month=3. */
#pragma once

#include "src/record/builder.h"

/* Names and values by turns, from the folders of a path that may be NULL. NULLs are left out. */
GStrv partition_pairs(const char *path);

/* Those folders alone, as a relative path. */
char *partition_folders(const char *path);

/* Adds those pairs to the builder's record, except where it has a field of that name itself. */
void partition_add_fields(RecordBuilder *builder, char *const *pairs);
