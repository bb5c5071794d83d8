/* Turns a section's text into settings, and says where a mistake is. Private to src/config. */
#pragma once

#include "lookup/directory.h"
#include "src/config/config.h"
#include "src/config/ini.h"

/* A table of options, and the offset of its struct. A list of these ends with a NULL table. */
typedef struct {
    const Option *table;
    size_t offset;
} OptionGroup;

/* What a setting's text is resolved against. */
typedef struct {
    const char *path;      /* of the file */
    const char *directory; /* where relative paths start */
    GStringChunk *strings; /* owns the settings' text */
    const char *name;      /* ${database.name}, or NULL */
    const char *match;     /* ${match}, or NULL */

    /* For ${row.COLUMN}: a row, or else a sample that stands for every value; or neither. */
    const DirectoryRow *row;
    const char *row_sample;
    GPtrArray *row_columns; /* gathers the columns that the sample stood for; may be NULL */
} ConfigContext;

void option_groups_init(const OptionGroup *groups, void *settings);

/* A section with no line came from the command line, where the shell has filled in variables. */
bool section_apply(const IniSection *section, const OptionGroup *groups, void *settings,
                   const ConfigContext *context, Fault **fault);

/* The line that sets `name`, or 0. */
int section_line(const IniSection *section, const char *name);

/* Its text, before any ${...} is filled in; or NULL. */
const char *section_value(const IniSection *section, const char *name);

/* Makes the fault a FAULT_BAD_CONFIG at that setting's line, or else at the heading's. Returns
 * false. */
bool section_blame(const IniSection *section, const char *name, const ConfigContext *context,
                   Fault **fault);
bool config_blame_line(const ConfigContext *context, int line, Fault **fault);

static inline bool setting_holds_sql(const char *name)
{
    return g_str_has_suffix(name, "sql") || g_str_has_suffix(name, "query");
}

/* Fills in each ${...} in a value of `option`, which is NULL for an alias. */
const char *config_expand(const ConfigContext *context, const char *text, const Option *option,
                          Fault **fault);

/* Makes a relative path start from the file's directory. Accepts NULL. */
void config_resolve_path(const ConfigContext *context, const char **path);

/* server_settings.c */
bool server_settings_read(ServerSettings *settings, const IniSection *section,
                          const ConfigContext *context, Fault **fault);

/* client_config.c */
ClientConfig *client_config_read(const char *name, const IniSection *section,
                                 const ConfigContext *context, Fault **fault);
void client_config_free(ClientConfig *client);
bool config_parse_gid(const char *text, int64_t *gid, Fault **fault);

/* script_config.c */
Script *script_config_read(const char *name, const IniSection *section,
                           const ConfigContext *context, Fault **fault);
