/* A lock on a table's name, which stops only those who ask for it too. */
#pragma once

#include "pool/driver/driver.h"

/* For the dialects of MariaDB and MySQL, through whichever driver. */
#define MYSQL_ADVISORY_LOCK "SELECT GET_LOCK(CONCAT('penstock ', ?), @@innodb_lock_wait_timeout)"
#define MYSQL_ADVISORY_UNLOCK "DO RELEASE_ALL_LOCKS()"

/* Holds it until the transaction ends. Does nothing where the dialect has no such lock. */
bool advisory_lock_take(Connection *connection, const Table *table, Fault **fault);

/* For a driver to call once a transaction has ended, if its locks belong to the session. */
void advisory_lock_release(Connection *connection);
