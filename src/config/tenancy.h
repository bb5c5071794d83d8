/* Tells the ledger whether two names are one tenant, share a database, or are unrelated. */
#pragma once

#include "src/config/config.h"
#include "src/write/tenancy.h"

/* What `name` is to the tenant that has these settings. */
TenantRelation tenancy_relation(const Config *config, const PoolConfig *pool, const char *name);
