/* A lock on a table's name, which blocks only other takers of the same lock. */
#pragma once

#include "pool/driver/driver.h"

/* Holds it until the transaction ends. Does nothing where the dialect has no such lock. */
bool advisory_lock_take(Connection *connection, const Table *table, Fault **fault);

/* For a driver to call once a transaction has ended, if its locks belong to the session. */
void advisory_lock_release(Connection *connection);
