/* What the server says of another connection's session, where the profile knows how to ask. */
#pragma once

#include "pool/driver/odbc/odbc.h"

bool odbc_identify_session(Odbc *odbc, Fault **fault);
BackendState odbc_inspect(Connection *observer, const Connection *subject);
void odbc_terminate(Connection *observer, const Connection *subject);
