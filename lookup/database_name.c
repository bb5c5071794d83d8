#include "lookup/database_name.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

static bool parse(const char *text, const char *allowed, DatabaseName *name, Fault **fault)
{
    size_t size = strlen(text);

    if (size == 0 || size > LONGEST_DATABASE_NAME || text[0] == '.' ||
        text[strspn(text, allowed)]) {
        fault_set(fault, FAULT_UNKNOWN_DATABASE, "%s is not a valid database name",
                  strpbrk(text, ":=") ? "a URL" : QUOTED(text));
        return fault_hint(fault,
                          "a name is 1 to %d letters, digits, \"_\", \"-\" and \".\", and does "
                          "not start with \".\"",
                          LONGEST_DATABASE_NAME);
    }
    for (size_t i = 0; i <= size; i++)
        name->text[i] = g_ascii_tolower(text[i]);
    return true;
}

bool database_name_parse(const char *text, DatabaseName *name, Fault **fault)
{
    return parse(text, NAME_CHARACTERS, name, fault);
}

bool database_name_parse_pattern(const char *text, DatabaseName *pattern, Fault **fault)
{
    if (!parse(text, NAME_CHARACTERS "*", pattern, fault))
        return false;
    return strchr(text, '*') == strrchr(text, '*') ||
           fault_set(fault, FAULT_UNKNOWN_DATABASE, "the pattern \"%s\" has more than one *", text);
}

DatabaseName database_name_of(const char *text)
{
    DatabaseName name;
    g_strlcpy(name.text, text, sizeof name.text);
    return name;
}

bool database_name_is_pattern(const char *text)
{
    return strchr(text, '*');
}

bool database_name_matches(const char *pattern, const char *name, DatabaseName *match)
{
    const char *star = strchr(pattern, '*');
    if (!star)
        return g_str_equal(pattern, name);

    size_t prefix = (size_t)(star - pattern);
    size_t fixed = strlen(pattern) - 1;
    size_t size = strlen(name);
    if (size <= fixed || strncmp(pattern, name, prefix) != 0 || !g_str_has_suffix(name, star + 1) ||
        name[prefix] == '.')
        return false;
    if (match)
        g_strlcpy(match->text, name + prefix, size - fixed + 1);
    return true;
}

bool database_patterns_overlap(const char *one, const char *other)
{
    const char *end = strchr(one, '*') + 1;
    const char *other_end = strchr(other, '*') + 1;

    return strncmp(one, other, MIN(strcspn(one, "*"), strcspn(other, "*"))) == 0 &&
           (g_str_has_suffix(end, other_end) || g_str_has_suffix(other_end, end));
}
