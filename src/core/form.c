#include "src/core/form.h"

#include <glib.h>
#include <stdbool.h>

static bool has_name(const char *pair, const char *name)
{
    return g_str_has_prefix(pair, name) && pair[strlen(name)] == '=';
}

/* Saves splitting the form in the usual case. */
static bool may_have(const char *form, const char *name)
{
    return form && strstr(form, name);
}

char *form_get(const char *form, const char *name)
{
    if (!may_have(form, name))
        return NULL;
    g_auto(GStrv) pairs = g_strsplit(form, "&", 0);
    for (char **pair = pairs; *pair; pair++) {
        if (has_name(*pair, name))
            return g_uri_unescape_string(*pair + strlen(name) + 1, NULL);
    }
    return NULL;
}

void form_add(char **form, const char *name, const char *value)
{
    if (!value)
        return;
    g_autofree char *before = *form;
    g_autofree char *escaped = g_uri_escape_string(value, NULL, false);
    *form = g_strconcat(before ? before : "", before ? "&" : "", name, "=", escaped, NULL);
}

static void form_remove(char **form, const char *name)
{
    g_auto(GStrv) pairs = g_strsplit(*form, "&", 0);
    GString *others = g_string_new(NULL);
    for (char **pair = pairs; *pair; pair++) {
        if (!has_name(*pair, name))
            g_string_append_printf(others, "%s%s", others->len ? "&" : "", *pair);
    }
    g_free(*form);
    *form = g_string_free(others, others->len == 0);
}

void form_set(char **form, const char *name, const char *value)
{
    if (may_have(*form, name))
        form_remove(form, name);
    form_add(form, name, value);
}
