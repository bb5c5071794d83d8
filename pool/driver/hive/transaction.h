/*
 * Hive commits each statement. So a transaction's rows are held, in memory and then in a staging
 * table, and its commit is one INSERT or MERGE.
 */
#pragma once

#include "pool/driver/hive/hive.h"

bool hive_begin(Connection *connection, TransactionMode mode, Fault **fault);
bool hive_hold_rows(Connection *connection, Bulk *bulk, Fault **fault);
bool hive_commit(Connection *connection, Fault **fault);
RollbackResult hive_rollback(Connection *connection);
