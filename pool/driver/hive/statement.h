/* Calls to the server, and one statement from its start to its last row. */
#pragma once

#include "pool/driver/catalog.h"
#include "pool/driver/hive/hive.h"

/* NULL unless the reply's status is a success. */
const ThriftValue *hive_call(Hive *hive, const char *method, const GString *fields, Arena *arena,
                             Fault **fault);

/* `sink` and `count` may be NULL. A timeout or an interruption cancels it on the server. */
bool hive_execute(Hive *hive, const char *sql, RowSink *sink, int64_t *count, Fault **fault);

/* For what the catalog says. All the rows are kept, so too many are refused. */
Rows *hive_query(Hive *hive, const char *sql, Fault **fault);

/* Another session, to clean up after this one within HIVE_GRACE. NULL if none can be had. */
Connection *hive_open_replacement(const Hive *hive);
