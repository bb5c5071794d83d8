/* Calls to the server, and one statement from its start to its last row. */
#pragma once

#include "pool/driver/catalog.h"
#include "pool/driver/hive/hive.h"

/* NULL unless the reply's status is a success. */
const ThriftValue *hive_call(Hive *hive, const char *method, const GString *fields, Arena *arena,
                             Fault **fault);

/* `sink` and `count` may be NULL. A timeout or an interruption cancels it on the server. */
bool hive_execute(Hive *hive, const char *sql, RowSink *sink, int64_t *count, Fault **fault);

Rows *hive_query(Hive *hive, const char *sql, Fault **fault);
