#include "pool/driver/odbc/login/attributes.h"

char *attributes_quote(const char *value)
{
    GString *quoted = g_string_new(value);

    if (value[strcspn(value, ";{}=%+ \t")] != '\0') {
        g_string_replace(quoted, "}", "}}", 0);
        g_string_append_c(g_string_prepend_c(quoted, '{'), '}');
    }
    return g_string_free(quoted, false);
}

static char *unquote(const char *spelling)
{
    bool is_braced = spelling[0] == '{';
    GString *value = g_string_new_len(spelling + is_braced, strlen(spelling) - 2 * is_braced);

    if (is_braced)
        g_string_replace(value, "}}", "}", 0);
    return g_string_free(value, false);
}

static gboolean has_name(void *name, G_GNUC_UNUSED void *value, void *wanted)
{
    return g_ascii_strcasecmp(name, wanted) == 0;
}

char *attributes_get(const Url *url, const char *name)
{
    const char *spelling = g_hash_table_find(url->parameters, has_name, (void *)name);

    return spelling ? unquote(spelling) : NULL;
}

static void put(Url *url, const char *name, const char *spelling)
{
    static const char *const login_names[][2] = {
        { "UID", "user" },
        { "User", "user" },
        { "PWD", "password" },
        { "Password", "password" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(login_names); i++) {
        if (g_ascii_strcasecmp(name, login_names[i][0]) == 0) {
            g_autofree char *value = unquote(spelling);
            url_add_parameter(url, login_names[i][1], value);
            return;
        }
    }
    g_hash_table_foreach_remove(url->parameters, has_name, (void *)name);
    g_hash_table_insert(url->parameters, g_strdup(name), g_strdup(spelling));
}

void attributes_set(Url *url, const char *name, const char *value)
{
    g_autofree char *spelling = attributes_quote(value);

    put(url, name, spelling);
}

/* Past the value's last character; NULL if its brace is never closed. */
static const char *end_of_value(const char *value)
{
    if (*value != '{')
        return value + strcspn(value, ";");
    for (const char *c = value; (c = strchr(c, '}')); c += 2) {
        if (c[1] != '}')
            return c + 1;
    }
    return NULL;
}

bool attributes_parse(Url *url, const char *text, Fault **fault)
{
    while (*(text += strspn(text, "; \t"))) {
        const char *equals = text + strcspn(text, "=;");
        const char *value = *equals == '=' ? equals + 1 + strspn(equals + 1, " \t") : NULL;
        const char *end = value && equals > text ? end_of_value(value) : NULL;
        const char *next = end ? end + strspn(end, " \t") : NULL;

        /* What is malformed may be a piece of a password, so it is not quoted. */
        if (!next || (*next && *next != ';')) {
            fault_set(fault, FAULT_BAD_CONFIG, "the URL's list of attributes is malformed");
            return fault_hint(fault, "write name=value;name=value, with {braces} around a value "
                                     "that holds ; and }} for a brace inside them");
        }

        g_autofree char *name = g_strchomp(g_strndup(text, equals - text));
        g_autofree char *spelling = g_strchomp(g_strndup(value, end - value));
        put(url, name, spelling);
        text = next;
    }
    return true;
}
