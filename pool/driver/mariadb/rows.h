/* The results of a prepared statement, streamed as cells. */
#pragma once

#include "pool/driver/mariadb/wire.h"

/*
 * Reads all that is left of the answer to an execution, and sets `call->count`. After a failure too
 * the line is ready for the next answer, or the session is broken.
 */
bool mariadb_read_results(Mariadb *maria, MYSQL_STMT *statement, Call *call, Fault **fault);
