/* Keeps clients to their `databases` where pools share an account. Private to src/config. */
#pragma once

#include "lookup/routing.h"
#include "src/config/pool_config.h"

/*
 * Sets `is_shared` in each PoolSection from which a client could write to a table that is not for
 * it. Fails if a client may run SQL, is not trusted to, and has a database whose account also
 * serves one that it may not use. `culprit` is then its index.
 */
bool isolation_enforce(const GPtrArray *clients, const GPtrArray *pool_sections,
                       const Routing *routing, const ConfigContext *context, guint *culprit,
                       Fault **fault);
