/*
 * Many rows to a statement: by array binding on MariaDB, by long VALUES and IN lists on MySQL. LOAD
 * DATA LOCAL is never used, since it turns errors into warnings and lets a server ask for files.
 */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

Statement *mariadb_native_upsert(Connection *connection, const Change *change);
bool mariadb_can_bulk(Connection *connection, const Change *change);
bool mariadb_bulk_can_keep_order(Connection *connection, const Change *change);
bool mariadb_bulk(Connection *connection, Bulk *bulk, Fault **fault);

/*
 * bulk_sql.c. Its text has parameters for `count` rows, and the rest of it describes those of one.
 * An update, or a change with a version, takes only one.
 */
Statement *mariadb_bulk_statement(const Mariadb *maria, const Change *change, size_t count);

/* The plain path's steps for an upsert or insert_ignore, as a compound statement. Not for MySQL. */
Statement *mariadb_probing_upsert(const Mariadb *maria, const Change *change);
