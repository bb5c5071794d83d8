/* The errors of the server and of libmariadb, as faults. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

/* These report the last error, mark the session broken if it means that, and return false. */
bool mariadb_fail(Mariadb *maria, Fault **fault);
bool mariadb_fail_statement(Mariadb *maria, MYSQL_STMT *statement, Fault **fault);

/* Whether the last error leaves it open if the command took effect. */
bool mariadb_reply_was_lost(const Mariadb *maria);
