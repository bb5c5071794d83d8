/*
 * Digests of where a pool's writes go, by which the ledger and the queue tell a tenant from another
 * that has had its name. Both store them, so the way that they are made must not change.
 */
#pragma once

#include "src/config/pool_config.h"

/* Sets the pool's `identity` and `place`. Private to src/config. */
void place_fill(PoolConfig *pool, const PoolSection *pool_section, const Url *url,
                const ConfigContext *context);

/* Whether two places differ in no more than the database. */
bool places_select_same_rows(const char *one, const char *other);
