/* Transactions, savepoints and timeouts. */
#pragma once

#include "pool/driver/driver.h"

bool mariadb_set_timeouts(Connection *connection, const Timeouts *timeouts, Fault **fault);
bool mariadb_begin(Connection *connection, TransactionMode mode, Fault **fault);
void mariadb_rollback(Connection *connection);
bool mariadb_commit(Connection *connection, Fault **fault);
bool mariadb_savepoint(Connection *connection, SavepointStep step, guint depth, Fault **fault);
bool mariadb_in_transaction(Connection *connection);
