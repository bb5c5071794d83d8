/* The results of a prepared statement, streamed as cells. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

/*
 * Reads all that is left of the reply to an execution, and sets `call->count`. After a failure too
 * the connection is ready for the next reply, or the session is broken.
 */
bool mariadb_read_results(Mariadb *maria, MYSQL_STMT *statement, Call *call, Fault **fault);
