/* What tells apart the tenants of one database, for its ledger. */
#pragma once

#include "src/config/config.h"
#include "src/write/tenancy.h"

/* A digest of the settings by which tenants get different rows. `match` is a pattern's, or NULL. */
char *tenancy_setup(const PoolConfig *pool, const Url *url, const char *match);

bool tenancy_same_database(const PoolConfig *a, const PoolConfig *b);

/* What `name` is to the tenant that has these settings. */
TenantRelation tenancy_relation(const Config *config, const PoolConfig *pool, const char *name);
