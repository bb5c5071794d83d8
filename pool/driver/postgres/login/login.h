/* Opens, resets and closes a connection. */
#pragma once

#include "pool/driver/driver.h"

Connection *pg_open(const Url *url, const Login *login, gint64 deadline, Fault **fault);
void pg_close(Connection *connection);
bool pg_reset(Connection *connection, Fault **fault);

/* activity.c */
BackendState pg_inspect(Connection *observer, const Connection *subject);
void pg_terminate(Connection *observer, const Connection *subject);
