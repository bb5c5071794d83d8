/* The tables that one attempt at a request writes to. */
#pragma once

#include "src/write/exec/schema_check.h"

typedef struct Tables Tables;

/* Borrows everything. Each table that is opened is required in `check`, unless that is NULL. */
Tables *tables_new(Connection *connection, Database *database, const WriteOptions *options,
                   Freshness freshness, SchemaCheck *check);
void tables_free(Tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tables, tables_free)

/* Borrows an array of Table, or NULL, to be used in place of the catalog's of the same names. */
void tables_imagine(Tables *tables, const GPtrArray *imagined);

/* NULL unless the name has been opened. Does not use the connection. */
Target *tables_find(const Tables *tables, const char *name);
Target *tables_open(Tables *tables, const char *name, Fault **fault);

/* Ends the life of every target. */
void tables_forget(Tables *tables);
