#include "src/config/section.h"

#include "pool/driver/sql_lexer.h"
#include "src/config/row_value.h"

enum {
    MAX_GROUPS = 8
};

bool config_blame_line(const ConfigContext *context, int line, Fault **fault)
{
    if (fault && *fault)
        (*fault)->code = FAULT_BAD_CONFIG;
    /* A row's fault goes to clients, and is not the file's. */
    return line > 0 && !context->row && fault_prefix(fault, "%s:%d: ", context->path, line);
}

static const IniSetting *find_setting(const IniSection *section, const char *name)
{
    const Option table[] = { { name }, { NULL } };

    for (guint i = 0; name && i < section->settings->len; i++) {
        const IniSetting *setting = &g_array_index(section->settings, IniSetting, i);
        if (option_find(table, setting->name))
            return setting;
    }
    return NULL;
}

int section_line(const IniSection *section, const char *name)
{
    const IniSetting *setting = find_setting(section, name);
    return setting ? setting->line : 0;
}

const char *section_value(const IniSection *section, const char *name)
{
    const IniSetting *setting = find_setting(section, name);
    return setting ? setting->value : NULL;
}

bool section_blame(const IniSection *section, const char *name, const ConfigContext *context,
                   Fault **fault)
{
    int line = section_line(section, name);

    if (section->line == 0)
        fault_prefix(fault, "%s: ", section->title);
    return config_blame_line(context, line ? line : section->line, fault);
}

void config_resolve_path(const ConfigContext *context, const char **path)
{
    if (*path && context->directory && !g_path_is_absolute(*path)) {
        g_autofree char *whole = g_build_filename(context->directory, *path, NULL);
        *path = g_string_chunk_insert(context->strings, whole);
    }
}

static const char *look_up_variable(const char *variable, bool secret, const ConfigContext *context,
                                    Fault **fault)
{
    bool of_name = g_str_equal(variable, "database.name");
    bool of_match = g_str_equal(variable, "match");
    const char *value = of_name ? context->name : of_match ? context->match : g_getenv(variable);

    if (value)
        return value;
    if (of_name || of_match) {
        fault_set(fault, FAULT_BAD_CONFIG, "${%s} has a value only in a %s", variable,
                  of_name ? "pool" : "pool whose name has a *");
        return NULL;
    }
    /* In a password, what looks like a variable's name may be part of the secret. */
    bool may_show = !secret || !variable[strspn(variable, G_CSET_A_2_Z G_CSET_DIGITS "_")];
    fault_set(fault, FAULT_BAD_CONFIG, "the environment variable %s is not set",
              may_show ? variable : "that it names");
    fault_hint(fault, "set it, or write $${ for the characters ${");
    return NULL;
}

/* The client chooses the match. Unquoted in SQL, a--b would be the tenant a and a comment. */
static bool check_name_in_sql(const ConfigContext *context, const char *sql_before,
                              const char *value, Fault **fault)
{
    bool is_chosen = context->match && (value == context->match || value == context->name);

    if (!is_chosen || !strpbrk(context->match, "-."))
        return true;
    if (sql_has_token(SYNTAX_ALL_QUOTES, sql_before, TOKEN_UNCLOSED))
        return true;
    return fault_set(fault, FAULT_BAD_CONFIG, "\"%s\" needs quotes in SQL", value);
}

/* In a template, ${...} is a record's field, unless it is a column of the directory's row. */
static bool is_template(const Option *option)
{
    return option && g_str_equal(option->name, "sql");
}

static bool append_variable(GString *result, const char *variable, const char *after,
                            const Option *option, const ConfigContext *context, Fault **fault)
{
    if (g_str_has_prefix(variable, ROW_PREFIX))
        return row_variable_fill(
            &(RowVariable){ option, variable + strlen(ROW_PREFIX), result, after }, context, fault);

    const char *value = look_up_variable(variable, option && option->secret, context, fault);
    bool is_sql = option && setting_holds_sql(option->name);
    if (!value || (is_sql && !check_name_in_sql(context, result->str, value, fault)))
        return false;
    g_string_append(result, value);
    return true;
}

/* In one pass, so that a variable's value is never taken for another variable. */
const char *config_expand(const ConfigContext *context, const char *text, const Option *option,
                          Fault **fault)
{
    g_autoptr(GString) result = g_string_new(NULL);
    const char *opening = is_template(option) ? ROW_OPENING : "${";

    for (const char *start; (start = strstr(text, opening));) {
        g_string_append_len(result, text, start - text);
        if (start > text && start[-1] == '$') {
            text = start + 1;
            continue;
        }
        const char *end = strchr(start, '}');
        if (!end) {
            fault_set(fault, FAULT_BAD_CONFIG, "a ${ lacks its }");
            fault_hint(fault, "write $${ for the characters ${");
            return NULL;
        }
        g_autofree char *variable = g_strndup(start + 2, end - start - 2);
        text = end + 1;
        if (!append_variable(result, variable, text, option, context, fault))
            return NULL;
    }
    g_string_append(result, text);
    return g_string_chunk_insert(context->strings, result->str);
}

/* Text may hold ; and # itself, so what follows one is dropped only if it is plainly a comment. */
static const char *strip_comment(const IniSetting *setting, Fault **fault)
{
    const char *whole = setting->with_comment;
    if (!whole)
        return setting->value;

    const char *rest = whole + strlen(setting->value);
    if (setting_holds_sql(setting->name) && *rest == ';' && !strstr(whole, " ;") &&
        !strchr(whole, '#'))
        return whole;
    bool free_form = setting_holds_sql(setting->name) || g_str_equal(setting->name, "password") ||
                     g_str_equal(setting->name, "pattern");
    if (!free_form && !strchr(rest, '=') && g_regex_match_simple("^\\s+[;#]+(\\s|$)", rest, 0, 0))
        return setting->value;

    fault_set(fault, FAULT_BAD_CONFIG,
              "the %c in this line may start a comment, or be part of the value",
              rest[strcspn(rest, ";#")]);
    fault_hint(fault, "put the value in quotes");
    return NULL;
}

static const char *read_value(const IniSetting *setting, const Option *option,
                              const ConfigContext *context, Fault **fault)
{
    const char *text = option->type == OPTION_TEXT ? strip_comment(setting, fault) : setting->value;
    bool has_row = context->row || context->row_sample;
    bool literal = (is_template(option) && !has_row) || (setting->line == 0 && !context->match);

    if (!text)
        return NULL;
    return literal ? g_string_chunk_insert(context->strings, text)
                   : config_expand(context, text, option, fault);
}

static bool set_value(const Option *option, void *settings, const char *text, Fault **fault)
{
    static const char *const may_be_empty[] = { "password",  "schemas", "null",
                                                "databases", "allow",   NULL };

    /* An empty value cancels what [defaults] set. */
    if (option->type == OPTION_TEXT && !*text && !g_strv_contains(may_be_empty, option->name)) {
        G_STRUCT_MEMBER(const char *, settings, option->offset) = option->initial;
        return true;
    }
    return option_set(option, settings, text, fault);
}

static bool refuse_unknown(const IniSetting *setting, const OptionGroup *groups, Fault **fault)
{
    const Option *tables[MAX_GROUPS + 1] = { NULL };
    for (size_t i = 0; groups[i].table; i++)
        tables[i] = groups[i].table;

    /* A stray line may be a password or a URL, so only what looks like a setting's name is quoted.
     */
    const char *name = setting->name;
    bool is_plain = !name[strspn(name, G_CSET_a_2_z "_.- ")] && *setting->value &&
                    *setting->value != '=' && !g_str_has_prefix(name, "password ");
    const char *nearest = option_suggest(tables, name);

    fault_set(fault, FAULT_BAD_CONFIG, "this section has no setting %s",
              is_plain ? QUOTED(name) : "of that name");
    if (option_find(server_options, name))
        return fault_hint(fault, "it belongs in [server]");
    if (option_find(pool_options, name) || option_find(login_options, name))
        return fault_hint(fault, "it belongs in [pool NAME] or [defaults]");
    return nearest && fault_hint(fault, "did you mean %s?", nearest);
}

static bool apply_setting(const IniSection *section, const IniSetting *setting,
                          const OptionGroup *groups, char *settings, const ConfigContext *context,
                          Fault **fault)
{
    for (const OptionGroup *group = groups; group->table; group++) {
        const Option *option = option_find(group->table, setting->name);
        if (!option)
            continue;
        int first = section_line(section, option->name);
        if (first != setting->line)
            return fault_set(fault, FAULT_BAD_CONFIG, "%s is set twice; the first is on line %d",
                             option->name, first);
        if (row_gives_null(option, setting->value, context))
            return true;
        const char *text = read_value(setting, option, context, fault);
        if (text && row_sample_is_unfit(option, setting->value, context))
            return true;
        return text && set_value(option, settings + group->offset, text, fault);
    }
    return refuse_unknown(setting, groups, fault);
}

bool section_apply(const IniSection *section, const OptionGroup *groups, void *settings,
                   const ConfigContext *context, Fault **fault)
{
    for (guint i = 0; i < section->settings->len; i++) {
        const IniSetting *setting = &g_array_index(section->settings, IniSetting, i);
        if (!apply_setting(section, setting, groups, settings, context, fault))
            return setting->line ? config_blame_line(context, setting->line, fault)
                                 : section_blame(section, NULL, context, fault);
    }
    return true;
}

void option_groups_init(const OptionGroup *groups, void *settings)
{
    for (; groups->table; groups++)
        options_init(groups->table, (char *)settings + groups->offset);
}
