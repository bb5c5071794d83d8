/* The settings of tenants that share connections. Private to src/config. */
#pragma once

#include "src/config/pool_config.h"

/* Checks the pool's scope and sets its share_key. Returns the setting at fault, or NULL. */
const char *scope_config_finish(PoolConfig *config, const PoolSection *pool_section, const Url *url,
                                const ConfigContext *context, Fault **fault);
