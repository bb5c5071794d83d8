/* MySQL's tables that cannot roll back, which a trigger, a view or users' SQL may write indirectly.
 */
#pragma once

#include "pool/driver/driver.h"

/* What is known of one tenant's database. It starts zeroed, and threads may share it. */
typedef struct {
    _Atomic gint64 next_check;
    atomic_bool has_nontransactional_tables;
} StorageEngines;

/*
 * Sets Connection.has_nontransactional_tables, for the connection's own database. The server opens
 * every table to answer, so it is asked only every few seconds.
 */
bool storage_engines_check(Connection *connection, StorageEngines *known, Fault **fault);
