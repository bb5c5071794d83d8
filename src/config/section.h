/* Turns a section's text into settings, and says where a mistake is. Private to src/config. */
#pragma once

#include "lookup/routing.h"
#include "src/config/config.h"
#include "src/config/ini.h"

/* A table, and where its struct lies in the one being filled. A list ends with one that has none.
 */
typedef struct {
    const Option *table;
    size_t offset;
} OptionGroup;

typedef struct {
    const char *path;      /* of the file */
    const char *directory; /* where relative paths start */
    GStringChunk *strings; /* gets the settings' text */
    const char *name;      /* ${database.name}, or NULL */
    const char *match;     /* ${match}, or NULL */
} ConfigContext;

void option_groups_init(const OptionGroup *groups, void *settings);

/* A section with no line came from the command line, where the shell has filled in variables. */
bool section_apply(const IniSection *section, const OptionGroup *groups, void *settings,
                   const ConfigContext *context, Fault **fault);

/* The line that sets `name`, or 0. */
int section_line(const IniSection *section, const char *name);

/* Makes the fault the configuration's, at that setting or else at the heading. Returns false. */
bool section_blame(const IniSection *section, const char *name, const ConfigContext *context,
                   Fault **fault);
bool config_blame_line(const ConfigContext *context, int line, Fault **fault);

typedef enum {
    TEXT_PLAIN,
    TEXT_SECRET,
    TEXT_SQL,
} TextKind;

/* Fills in each ${...}. */
const char *config_expand(const ConfigContext *context, const char *text, TextKind kind,
                          Fault **fault);

/* Makes a path that is not NULL start from the file's directory. */
void config_resolve_path(const ConfigContext *context, const char **path);

/* server_settings.c */
bool server_settings_read(ServerSettings *settings, const IniSection *section,
                          const ConfigContext *context, Fault **fault);

/* client_config.c */
ClientConfig *client_config_read(const char *name, const IniSection *section,
                                 const ConfigContext *context, Fault **fault);
void client_config_free(ClientConfig *client);
bool config_parse_gid(const char *text, int64_t *gid, Fault **fault);

/* A [pool] section, from which each name that it serves gets its PoolConfig. */
typedef struct {
    DatabaseName name; /* or pattern */
    const IniSection *section;
    const IniSection *defaults;
    char *digest;         /* of the text that its PoolConfigs depend on */
    char *sample_server;  /* of the name that it was checked with */
    bool is_shared;       /* its account also serves a name that one of its writers may not use */
    bool varies_database; /* with the name */
} PoolSection;

/* pool_config.c */
bool pool_defaults_check(const IniSection *defaults, const ConfigContext *context, Fault **fault);
bool pool_section_check(PoolSection *pool_section, const ConfigContext *context, Fault **fault);
const PoolConfig *pool_section_instantiate(const PoolSection *pool_section,
                                           const DatabaseName *name, const ConfigContext *context,
                                           Fault **fault);
bool pool_section_produced(const PoolSection *pool_section, const PoolConfig *config);
