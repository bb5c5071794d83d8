/* Transactions, savepoints and timeouts. */
#pragma once

#include "pool/driver/driver.h"

bool mariadb_set_timeouts(Connection *connection, const Timeouts *timeouts, Fault **fault);
bool mariadb_begin(Connection *connection, TransactionMode mode, Fault **fault);
RollbackResult mariadb_rollback(Connection *connection);
bool mariadb_commit(Connection *connection, Fault **fault);
bool mariadb_savepoint(Connection *connection, Savepoint *savepoint, Fault **fault);
bool mariadb_in_transaction(Connection *connection);
