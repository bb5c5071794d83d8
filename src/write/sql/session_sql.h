/* Users' SQL whose effect would outlast its transaction, in a session that others share. */
#pragma once

#include "pool/driver/dialect.h"

/* Fails with FAULT_BAD_REQUEST if the statement shows such an effect and sessions are shared. */
bool session_sql_check(const Dialect *dialect, const char *statement, Fault **fault);

/* Whether the statement only sets something in its session, and so can safely be repeated. */
bool session_sql_is_setting(const Dialect *dialect, const char *statement);
