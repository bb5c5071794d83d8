#include "src/cli/output/hint.h"

#include "src/cli/arguments.h"
#include "src/write/options.h"

/* Of the word, the quoted text or the single character at `start`. */
static size_t token_size(const char *start)
{
    if (*start != '"')
        return MAX(strspn(start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"), 1);
    const char *end = start + 1;
    while (*end && *end != '"')
        end += end[0] == '\\' && end[1] ? 2 : 1;
    return *end ? (size_t)(end + 1 - start) : 1;
}

static const Option *option_named(const char *before, const char *word, char next)
{
    static const char *const lead_ins[] = { "set ", "use ", "with ", "option " };
    bool is_name = next == '=' || (g_ascii_islower(*word) && strchr(word, '_'));
    for (size_t i = 0; i < G_N_ELEMENTS(lead_ins); i++)
        is_name |= g_str_has_suffix(before, lead_ins[i]);
    return is_name ? option_find(write_options, word) : NULL;
}

char *hint_with_flags(const char *hint)
{
    GString *text = g_string_new(NULL);
    while (*hint && !g_str_has_prefix(hint, ": ")) {
        g_autofree char *token = g_strndup(hint, token_size(hint));
        hint += strlen(token);
        const Option *option = option_named(text->str, token, *hint);
        g_autofree char *flag = option ? flag_spelling(token) : NULL;
        g_string_append(text, option ? flag : token);
        if (option && option->type != OPTION_BOOLEAN && *hint == '=') {
            g_string_append_c(text, ' ');
            hint++;
        }
    }
    return g_string_free(g_string_append(text, hint), false);
}
