/* MySQL's tables that cannot roll back, which a trigger, a view or users' SQL may write indirectly.
 */
#pragma once

#include "pool/driver/driver.h"

/*
 * Sets Connection.has_nontransactional_tables, for the connection's own database. The server opens
 * every table to answer, so it is asked only every few seconds.
 */
bool storage_engines_check(Connection *connection, Fault **fault);
