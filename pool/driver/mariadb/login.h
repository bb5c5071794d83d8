/* Opens, resets and closes a connection, and asks about another's session. */
#pragma once

#include "pool/driver/driver.h"

Connection *mariadb_open(const Url *url, const Login *login, gint64 deadline, Fault **fault);
void mariadb_close(Connection *connection);
bool mariadb_reset(Connection *connection, Fault **fault);
BackendState mariadb_inspect(Connection *observer, const Connection *subject);
