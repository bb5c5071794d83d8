/* Many rows to a statement, on engines whose profile says how. */
#pragma once

#include "pool/driver/odbc/odbc.h"

Statement *odbc_native_upsert(Connection *connection, const Change *change);
bool odbc_can_bulk(Connection *connection, const Change *change);
bool odbc_bulk(Connection *connection, Bulk *bulk, Fault **fault);

/* bulk_sql.c: NULL if the engine has no MERGE for this change. */
char *odbc_merge_sql(const Profile *profile, const Change *change, size_t rows);
