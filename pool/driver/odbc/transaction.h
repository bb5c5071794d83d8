/*
 * Transactions and savepoints. ODBC cannot say whether a transaction is still open, so the driver
 * tracks that itself, and after a failure runs nothing until a rollback has succeeded.
 */
#pragma once

#include "pool/driver/driver.h"

bool odbc_set_timeouts(Connection *connection, const Timeouts *timeouts, Fault **fault);
bool odbc_begin(Connection *connection, TransactionMode mode, Fault **fault);
bool odbc_commit(Connection *connection, Fault **fault);
RollbackResult odbc_rollback(Connection *connection);
bool odbc_savepoint(Connection *connection, Savepoint *savepoint, Fault **fault);
bool odbc_in_transaction(Connection *connection);
bool odbc_refuse_after_failure(Fault **fault);
