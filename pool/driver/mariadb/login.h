/* Opens, resets and closes a connection, and asks about another's session. */
#pragma once

#include "pool/driver/mariadb/mariadb.h"

Connection *mariadb_open(const Url *url, const Login *login, gint64 deadline, Fault **fault);
void mariadb_close(Connection *connection);
bool mariadb_reset(Connection *connection, Fault **fault);
BackendState mariadb_inspect(Connection *observer, const Connection *subject);
void mariadb_terminate(Connection *observer, const Connection *subject);

/* tls.c. Before mysql_real_connect. A Unix socket is never encrypted. */
void mariadb_configure_tls(Mariadb *maria, bool over_tcp);
