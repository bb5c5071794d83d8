/* Keeps clients to their `databases` where pools share an account. Private to src/config. */
#pragma once

#include "src/config/section.h"

/*
 * Fails if one of the ClientConfigs may run SQL, is not trusted to, and has a database whose
 * account also serves one that it may not use. `culprit` is then its index.
 */
bool isolation_check(const GPtrArray *clients, const GPtrArray *pool_sections,
                     const Routing *routing, const ConfigContext *context, guint *culprit,
                     Fault **fault);

/* Sets `is_shared` in each PoolSection from which a writer could name a table that is not for it.
 */
void isolation_mark_shared(const GPtrArray *clients, const GPtrArray *pool_sections,
                           const Routing *routing, const ConfigContext *context);
