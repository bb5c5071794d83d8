/* Runs callers' statements, and notes what they do to the session and the transaction. */
#pragma once

#include "pool/driver/driver.h"

bool odbc_run(Connection *connection, Call *call, Fault **fault);
bool odbc_pipeline(Connection *connection, Call *calls, size_t count, size_t *done, Fault **fault);
