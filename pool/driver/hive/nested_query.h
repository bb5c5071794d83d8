/* Queries whose results may hold arrays, maps and structs, which neither server prints exactly. */
#pragma once

#include "pool/driver/hive/hive.h"

/*
 * As hive_execute, but gives each nested value as JSON that is exact, or fails. `is_query` says
 * that the statement only reads, and could be a subquery.
 */
bool hive_execute_exactly(Hive *hive, const char *sql, bool is_query, RowSink *sink, int64_t *count,
                          Fault **fault);
