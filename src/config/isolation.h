/* Whether clients' `databases` can hold for their SQL. Private to src/config. */
#pragma once

#include "src/config/section.h"

/*
 * Fails if one of the ClientConfigs may run SQL, is not trusted to, and has a database whose
 * account also serves one that it may not use. `culprit` is then its index.
 */
bool isolation_check(const GPtrArray *clients, const GPtrArray *recipes, const Routing *routing,
                     const Reading *reading, guint *culprit, Fault **fault);
