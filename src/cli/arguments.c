#include "src/cli/arguments.h"

char *flag_spelling(const char *option_name)
{
    return g_strdelimit(g_strconcat("--", option_name, NULL), "._", '-');
}

bool flag_group_has(const FlagGroup *group, const Option *option)
{
    return !group->only || g_strv_contains(group->only, option->name);
}

/* Flags are short, so one that differs in over half of its letters is another word. */
static const char *nearest_name(const Option *known, const char *name)
{
    Suggestion suggestion = { name, spelling_tolerance(name) };

    for (; known->name; known++)
        suggestion_consider(&suggestion, known->name);
    return suggestion.nearest;
}

static bool suggest(const Option *known, const char *name, Fault **fault)
{
    const Option *owner = known;
    while (owner->name && !(owner->choices && g_strv_contains(owner->choices, name)))
        owner++;
    const char *nearest = owner->name ? owner->name : nearest_name(known, name);
    if (!nearest)
        return false;
    g_autofree char *spelling = flag_spelling(nearest);
    return owner->name ? fault_hint(fault, "did you mean %s %s?", spelling, name)
                       : fault_hint(fault, "did you mean %s?", spelling);
}

/* `word` is --name or -x, without any value. */
static bool find_flag(const Usage *usage, const char *word, Flag *flag, Fault **fault)
{
    const char *name = word + strspn(word, "-");
    bool is_short = name == word + 1 && strlen(name) == 1;
    g_autoptr(GArray) known = g_array_new(true, false, sizeof(Option));

    for (const FlagGroup *group = usage->groups; group->options; group++) {
        const Option *named = name == word + 2 ? option_find(group->options, name) : NULL;
        for (const Option *option = group->options; option->name; option++) {
            if (!flag_group_has(group, option))
                continue;
            if (is_short ? option->short_flag == *name : option == named) {
                *flag = (Flag){ group->options, option };
                return true;
            }
            g_array_append_val(known, *option);
        }
    }

    fault_set(fault, FAULT_BAD_REQUEST, "there is no flag %s", word);
    return is_short ? false : suggest((const Option *)(void *)known->data, name, fault);
}

static bool check_value(const Flag *flag, Fault **fault)
{
    g_autofree char *spelling = flag_spelling(flag->option->name);
    if (!flag->value)
        return fault_set(fault, FAULT_BAD_REQUEST, "%s needs a value", spelling);

    Option lone = *flag->option;
    lone.name = spelling;
    lone.offset = 0;
    max_align_t scratch;
    return option_set(&lone, &scratch, flag->value, fault);
}

static bool is_boolean(const char *word)
{
    return word && (g_str_equal(word, "true") || g_str_equal(word, "false"));
}

/* Leaves `*words` at the last word that the flag took. */
static bool take_flag(Arguments *arguments, const Usage *usage, char *const **words, Fault **fault)
{
    const char *equals = strchr(**words, '=');
    g_autofree char *word = g_strndup(**words, strcspn(**words, "="));
    Flag flag;
    if (!find_flag(usage, word, &flag, fault))
        return false;

    if (equals)
        flag.value = equals + 1;
    else if (flag.option->type == OPTION_BOOLEAN && !is_boolean((*words)[1]))
        flag.value = "true";
    else
        flag.value = *++*words;
    g_array_append_val(arguments->flags, flag);
    return check_value(&flag, fault);
}

/* A lone dash is standard input, and SQL may open with a comment. */
static bool looks_like_flag(const char *word)
{
    return word[0] == '-' && word[1] && !g_ascii_isspace(word[strcspn(word, "= \t\r\n")]);
}

/* A flag that has an operand's name, as --table has TABLE's, stands in for it. */
static void take_operands_from_flags(Arguments *arguments, char **names)
{
    for (guint i = 0; names[i] && i <= arguments->operands->len; i++) {
        g_autofree char *name = g_ascii_strdown(names[i], -1);
        const char *value = arguments_value(arguments, name);
        if (value)
            g_ptr_array_insert(arguments->operands, (int)i, (char *)value);
    }
}

static bool check_operands(Arguments *arguments, const Usage *usage, Fault **fault)
{
    g_auto(GStrv) names = g_strsplit(usage->operands, " ", -1);
    take_operands_from_flags(arguments, names);
    guint most = g_strv_length(names);
    guint given = arguments->operands->len;

    if (given < most && names[given][0] != '[')
        return fault_set(fault, FAULT_BAD_REQUEST, "%s is missing", names[given]);
    if (given > most && !g_str_has_suffix(usage->operands, "..."))
        return fault_set(fault, FAULT_BAD_REQUEST, "there are too many operands");
    return true;
}

Arguments *arguments_parse(const Usage *usage, char *const *words, Fault **fault)
{
    g_autoptr(Arguments) arguments = g_new0(Arguments, 1);
    arguments->operands = g_ptr_array_new_null_terminated(1, NULL, true);
    arguments->flags = g_array_new(false, false, sizeof(Flag));

    for (bool flags_ended = false; *words; words++) {
        if (flags_ended || !looks_like_flag(*words)) {
            g_ptr_array_add(arguments->operands, *words);
        } else if (g_str_equal(*words, "--")) {
            flags_ended = true;
        } else if (g_str_equal(*words, "--help") || g_str_equal(*words, "-h")) {
            arguments->wants_help = true;
            return g_steal_pointer(&arguments);
        } else if (!take_flag(arguments, usage, &words, fault)) {
            return NULL;
        }
    }
    return check_operands(arguments, usage, fault) ? g_steal_pointer(&arguments) : NULL;
}

void arguments_free(Arguments *arguments)
{
    g_ptr_array_unref(arguments->operands);
    g_array_unref(arguments->flags);
    g_free(arguments);
}

const char *arguments_operand(const Arguments *arguments, guint index)
{
    return index < arguments->operands->len ? arguments->operands->pdata[index] : NULL;
}

void arguments_fill(const Arguments *arguments, const Option *table, void *settings)
{
    options_init(table, settings);
    for (guint i = 0; i < arguments->flags->len; i++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, i);
        if (flag->table == table)
            option_set(flag->option, settings, flag->value, NULL);
    }
}

GPtrArray *arguments_values(const Arguments *arguments, const char *name)
{
    GPtrArray *values = g_ptr_array_new_null_terminated(1, NULL, true);
    for (guint i = 0; i < arguments->flags->len; i++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, i);
        if (g_str_equal(flag->option->name, name))
            g_ptr_array_add(values, (char *)flag->value);
    }
    return values;
}

const char *arguments_value(const Arguments *arguments, const char *name)
{
    g_autoptr(GPtrArray) values = arguments_values(arguments, name);
    return values->len > 0 ? values->pdata[values->len - 1] : NULL;
}

bool arguments_boolean(const Arguments *arguments, const char *name)
{
    const char *value = arguments_value(arguments, name);
    bool truth = false;
    return value && option_set(&(Option){ name, OPTION_BOOLEAN }, &truth, value, NULL) && truth;
}
