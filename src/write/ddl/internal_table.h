/* Tables that Penstock makes for itself in users' databases, on first use. */
#pragma once

#include "src/write/schema_cache.h"

typedef struct {
    const char *name;
    TypeKind kind; /* integer, text or instant */
    int max_chars; /* of text; 0 is no limit */
    bool nullable;
    bool is_key;
    bool is_indexed;
    size_t offset; /* for the owner's use */
} InternalColumn;

/*
 * Describes the table, after creating it if it is missing and `may_create`, which must be false
 * inside a transaction. If it is not created, the fault's hint is the DDL. `columns` ends with a
 * row that has no name.
 */
Table *internal_table_open(Connection *connection, SchemaCache *cache, const TableName *name,
                           const InternalColumn *columns, bool may_create, Fault **fault);
