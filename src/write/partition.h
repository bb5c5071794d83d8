/* The values that Hive, Spark and DuckDB keep in the names of folders, as in year=2026/month=3. */
#pragma once

#include <glib.h>

/* Names and values by turns, from the folders of a path that may be NULL. NULLs are left out. */
GStrv partition_pairs(const char *path);

/* Those folders alone, as a relative path. */
char *partition_folders(const char *path);
