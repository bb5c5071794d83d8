/* A result's columns, and its pages, which come column by column, as rows of cells. */
#pragma once

#include "pool/driver/hive/hive.h"

/* From a TTableSchema, a table that has only columns. */
Table *hive_result_new(const Hive *hive, const ThriftValue *schema);

/* Gives the rows of a TRowSet to `sink`, which may be NULL, and sets `count`. */
bool hive_page_deliver(Hive *hive, const Table *result, const ThriftValue *page, RowSink *sink,
                       size_t *count, Fault **fault);
