/* Tables, as SHOW TABLES and DESCRIBE FORMATTED give them. */
#pragma once

#include "pool/driver/hive/hive.h"

/* A Table's native_flags. Its native_id counts the partition columns, which come last. */
typedef enum {
    STORED_AS_ORC = 1 << 0,
    STORED_AS_PARQUET = 1 << 1,
    STORED_AS_TEXT = 1 << 2,
    STORED_WITH_HEADERS = 1 << 3, /* a reader skips lines of each file */
    STORED_WITH_DEFAULTS = 1 << 4,
    STORED_WITH_OWN_NULL = 1 << 5, /* a text table's mark for NULL is not \N */
    STORED_AS_ACID = 1 << 6,
    STORED_DELIMITER_SHIFT = 8, /* above this is the byte between a text table's fields */
} HiveStorage;

#define HIVE_STAGING_PREFIX "penstock_staging_"

Table *hive_describe(Connection *connection, const TableName *name, Fault **fault);
/* Whether its files give back what they are given, if that passes the checks of line.h. */
bool hive_keeps_values(const Table *table);
/* For Driver.define_table: its columns, partitions, buckets and storage format. */
char *hive_define_table(Connection *connection, const Table *table, Fault **fault);
GPtrArray *hive_list_tables(Connection *connection, const TableName *place, Fault **fault);

/* All names that match the pattern, those of staging tables too. */
GPtrArray *hive_show_tables(Hive *hive, const char *database, const char *pattern, Fault **fault);
