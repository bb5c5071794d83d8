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
} Reading;

void groups_init(const OptionGroup *groups, void *settings);

/* A section with no line came from the command line, where the shell has filled in variables. */
bool section_apply(const IniSection *section, const OptionGroup *groups, void *settings,
                   const Reading *reading, Fault **fault);

/* The line that sets `name`, or 0. */
int section_line(const IniSection *section, const char *name);

/* Makes the fault the configuration's, at that setting or else at the heading. Returns false. */
bool section_blame(const IniSection *section, const char *name, const Reading *reading,
                   Fault **fault);
bool reading_blame(const Reading *reading, int line, Fault **fault);

typedef enum {
    TEXT_PLAIN,
    TEXT_SECRET,
    TEXT_SQL,
} TextKind;

/* Fills in each ${...}. */
const char *reading_expand(const Reading *reading, const char *text, TextKind kind, Fault **fault);

/* Makes a path that is not NULL start from the file's directory. */
void reading_resolve_path(const Reading *reading, const char **path);

/* server_settings.c */
bool server_settings_read(ServerSettings *settings, const IniSection *section,
                          const Reading *reading, Fault **fault);

/* client_config.c */
ClientConfig *client_config_read(const char *name, const IniSection *section,
                                 const Reading *reading, Fault **fault);
void client_config_free(ClientConfig *client);
bool parse_group(const char *text, int64_t *gid, Fault **fault);

/* A [pool] section, from which each name that it serves gets its PoolConfig. */
typedef struct {
    DatabaseName name; /* or pattern */
    const IniSection *section;
    const IniSection *defaults;
    char *digest;         /* of the text that its PoolConfigs depend on */
    char *sample_server;  /* of the name that it was checked with */
    bool is_shared;       /* its account also serves a name that one of its writers may not use */
    bool varies_database; /* with the name */
} Recipe;

/* pool_config.c */
bool pool_defaults_check(const IniSection *defaults, const Reading *reading, Fault **fault);
bool recipe_check(Recipe *recipe, const Reading *reading, Fault **fault);
const PoolConfig *recipe_follow(const Recipe *recipe, const DatabaseName *name,
                                const Reading *reading, Fault **fault);
bool recipe_made(const Recipe *recipe, const PoolConfig *config);
