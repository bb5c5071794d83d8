/* Turns [defaults] and a [pool] section into the PoolConfig of a name. Private to src/config. */
#pragma once

#include "src/config/directory_source.h"
#include "src/config/section.h"

/* What * stands for while a pattern is checked: valid in a name, a number or a port. */
#define SAMPLE_MATCH "1"
#define OTHER_MATCH "2"

typedef struct {
    DatabaseName name; /* or pattern */
    const IniSection *section;
    const IniSection *defaults;
    const char *digest;              /* of the text that its PoolConfigs depend on */
    const char *sample_server;       /* of the name that it was checked with */
    bool needs_queue;                /* for its default delivery */
    const char *script;              /* its default, if all its names have the same one */
    const char *pattern_definitions; /* what its `patterns` held, or NULL */
    bool is_shared;       /* its account also serves a name that one of its writers may not use */
    bool varies_database; /* each name has a database of its own */
    DirectorySource *source; /* if it has a directory; the Config owns it */
} PoolSection;

bool pool_defaults_check(const IniSection *defaults, const ConfigContext *context, Fault **fault);

/* Only what those say, once they are checked. */
const PoolConfig *pool_defaults_new(const IniSection *defaults, const ConfigContext *file);

/* Fills in the digest and what follows from a sample name. */
bool pool_section_check(PoolSection *pool_section, const ConfigContext *context, Fault **fault);

/* A setting as its own section or else [defaults] has it, with any ${...}; or NULL. */
static inline const char *pool_section_written(const PoolSection *pool_section, const char *name)
{
    const char *own = section_value(pool_section->section, name);
    return own ? own : section_value(pool_section->defaults, name);
}

/* As section_blame, at the setting in its own section or else in [defaults]. */
bool pool_section_blame(const PoolSection *pool_section, const char *name,
                        const ConfigContext *context, Fault **fault);

/* Its name, with `match` for any `*`. */
DatabaseName pool_section_name(const PoolSection *pool_section, const char *match);

const PoolConfig *pool_section_instantiate(const PoolSection *pool_section,
                                           const DatabaseName *name, const ConfigContext *context,
                                           Fault **fault);

/* The same for `context->row`. The fault says what is wrong with the row. */
const PoolConfig *pool_section_instantiate_row(const PoolSection *pool_section,
                                               const DatabaseName *name,
                                               const ConfigContext *context, Fault **fault);

/* The settings of the name that has `match` for any `*`. */
const PoolConfig *pool_section_sample(const PoolSection *pool_section, const char *match,
                                      const ConfigContext *context, Fault **fault);

/* Whether pool_section_instantiate would give these settings again. */
bool pool_section_produced(const PoolSection *pool_section, const PoolConfig *config);

bool pool_config_same_database(const PoolConfig *a, const PoolConfig *b);
