/*
 * How each engine's catalog is read. A query covers a whole schema, for which $schema stands. Its
 * columns are named as the fields in catalog.h, with `tbl` for the table; one left out is NULL.
 */
#pragma once

#include "src/pipeline/copy/schema/catalog.h"

typedef struct CatalogQueries {
    const char *own_schema;        /* an expression */
    const char *parts[PART_COUNT]; /* NULL where the engine has none */
} CatalogQueries;

extern const CatalogQueries postgres_catalog_queries, mariadb_catalog_queries,
    mysql_catalog_queries, sqlite_catalog_queries;

/* Adds what SQLite keeps only in the text of the table's statements. */
void sqlite_read_statements(SchemaCatalog *catalog, CatalogTable *table);
