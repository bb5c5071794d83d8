/* The settings of a pattern that has a directory. Private to src/config. */
#pragma once

#include "src/config/pool_config.h"

/* As pool_section_check, which it calls. Gives the section its DirectorySource, if it has one. */
bool directory_config_check(PoolSection *pool_section, const ConfigContext *context, Fault **fault);

/* As pool_section_instantiate, with the row that the latest list has for the name. */
const PoolConfig *directory_config_instantiate(const PoolSection *pool_section,
                                               const DatabaseName *name,
                                               const ConfigContext *context, Fault **fault);

/* As pool_section_produced, likewise. */
bool directory_config_produced(const PoolSection *pool_section, const PoolConfig *config);
