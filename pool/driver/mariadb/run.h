/* Prepared statements, run one at a time or sent ahead of their replies. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

bool mariadb_run(Connection *connection, Call *call, Fault **fault);
bool mariadb_run_script(Connection *connection, const char *sql, Fault **fault);
bool mariadb_pipeline(Connection *connection, Call *calls, size_t count, size_t *done,
                      Fault **fault);

/* From the session's cache, which keeps it at least until the next one is prepared. */
MYSQL_STMT *mariadb_prepare(Mariadb *maria, const Statement *statement, Fault **fault);

/*
 * Start sends a statement that is bound, and finish reads its reply; more may be started in
 * between. A start that fails breaks the session.
 */
bool mariadb_start(Mariadb *maria, MYSQL_STMT *prepared, Fault **fault);
bool mariadb_finish(Mariadb *maria, MYSQL_STMT *prepared, Call *call, Fault **fault);

/* After a failure, reads the replies of `followers`, which have run too: the caller undoes them. */
void mariadb_recover(Mariadb *maria, const Statement *failed, const Fault *cause,
                     MYSQL_STMT *const *followers, size_t count);

/* Refuses parameters of that size as a bad value, where the server would hang up. */
bool mariadb_check_size(const Mariadb *maria, size_t size, Fault **fault);

/*
 * rows.c. Reads all that is left of the reply to an execution, and sets `call->count`. After a
 * failure too the connection is ready for the next reply, or the session is broken.
 */
bool mariadb_read_results(Mariadb *maria, MYSQL_STMT *statement, Call *call, Fault **fault);
