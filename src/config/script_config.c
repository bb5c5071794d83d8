/* Reads a [script NAME] section, and the script's file. */
#include "src/config/section.h"
#include "src/core/text_file.h"

typedef struct {
    const char *file;
} ScriptSettings;

const Option script_options[] = {
    { "file", OPTION_TEXT, offsetof(ScriptSettings, file), NULL,
      "the Lua file that defines transform(record)" },
    { NULL },
};

static const OptionGroup groups[] = { { script_options }, { NULL } };

static Script *load_script(const char *name, const char *path, Fault **fault)
{
    if (!path) {
        fault_set(fault, FAULT_BAD_CONFIG, "the script has no file");
        return NULL;
    }
    g_autofree char *text = read_text_file(path, fault);
    return text ? script_new(name, span_of(text), fault) : NULL;
}

Script *script_config_read(const char *name, const IniSection *section,
                           const ConfigContext *context, Fault **fault)
{
    ScriptSettings settings;

    option_groups_init(groups, &settings);
    if (!section_apply(section, groups, &settings, context, fault))
        return NULL;
    config_resolve_path(context, &settings.file);

    Script *script = load_script(name, settings.file, fault);
    int line = section_line(section, "file");
    if (!script)
        config_blame_line(context, line ? line : section->line, fault);
    return script;
}
