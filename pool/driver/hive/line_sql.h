/* The statements that take the lines of line.h to a table. */
#pragma once

#include "pool/driver/hive/line.h"

/* Hive can parse a nested value only as it reads a text file. */
bool hive_lines_need_staging(const HiveLines *lines);

/* A query with the one column `line`, for the lines in hand. A staging table takes its rows. */
char *hive_lines_query(const HiveLines *lines);

/* A query for the first of the nested times in hand that the server would move, or else NULL. */
char *hive_lines_find_moved_time(const HiveLines *lines);

/* What must run before a staging table is read. */
GPtrArray *hive_lines_finish_staging(const HiveLines *lines, const char *staging);

/* The INSERT or MERGE. `source` is a staging table, or a query in parentheses. */
char *hive_lines_apply(const HiveLines *lines, const char *source);
