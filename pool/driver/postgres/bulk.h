/* Many rows in one statement. */
#pragma once

#include "pool/driver/driver.h"

Statement *pg_native_upsert(Connection *connection, const Change *change);
bool pg_can_bulk(Connection *connection, const Change *change);
bool pg_bulk_can_keep_order(Connection *connection, const Change *change);
bool pg_bulk(Connection *connection, Bulk *bulk, Fault **fault);
