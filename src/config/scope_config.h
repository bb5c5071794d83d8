/* The settings of tenants that share connections. Private to src/config. */
#pragma once

#include "src/config/pool_config.h"

/* Checks the pool's scope against its engine and its other settings, and sets its share_key. */
bool scope_config_finish(PoolConfig *config, const PoolSection *pool_section, const Url *url,
                         const ConfigContext *context, Fault **fault);
