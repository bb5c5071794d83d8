#include "pool/driver/url.h"

#include "pool/driver/driver.h"

enum {
    MAX_PORT = 65535
};

static GHashTable *parameters_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

GHashTable *url_take_parameters(Url *url)
{
    GHashTable *given = url->parameters;

    url->parameters = parameters_new();
    return given;
}

static Url *parse(const char *text, bool prefers_odbc, Fault **fault)
{
    g_autoptr(Url) url = g_new0(Url, 1);

    url->parameters = parameters_new();
    url->driver = registry_find(text, prefers_odbc, &url->scheme, fault);
    if (!url->driver || !url->driver->parse_url(url, text + strlen(url->scheme), fault))
        return NULL;
    return g_steal_pointer(&url);
}

Url *url_parse(const char *text, Fault **fault)
{
    return parse(text, false, fault);
}

Url *url_parse_for_odbc(const char *text, Fault **fault)
{
    return parse(text, true, fault);
}

void url_free(Url *url)
{
    if (!url)
        return;
    g_free(url->host);
    g_free(url->database);
    g_free(url->user);
    g_free(url->password);
    g_clear_pointer(&url->parameters, g_hash_table_unref);
    g_free(url);
}

char *url_server(const Url *url)
{
    const char *host = url->host ? url->host : "";
    g_autofree char *folded = host[0] == '/' ? g_strdup(host) : g_ascii_strdown(host, -1);

    return g_strdup_printf("%s://%s:%d", url->driver->name, folded,
                           url->port ? url->port : url->driver->default_port);
}

char *url_display(const Url *url)
{
    GString *text = g_string_new(url->scheme);

    if (url->driver->default_port || url->host) {
        g_string_append(text, "//");
        if (url->user)
            g_string_append_printf(text, "%s@", url->user);
        if (url->host)
            g_string_append_printf(text, strchr(url->host, ':') ? "[%s]" : "%s", url->host);
        if (url->port)
            g_string_append_printf(text, ":%d", url->port);
        g_string_append_c(text, '/');
    }
    if (url->database)
        g_string_append(text, url->database);
    return g_string_free(text, false);
}

/* A part that is malformed may be a piece of a password, so no message here quotes one. */
static bool malformed(const char *part, Fault **fault)
{
    fault_set(fault, FAULT_BAD_CONFIG, "the URL's %s is malformed", part);
    return fault_hint(fault, "percent-encode any of %% @ / ? ; & inside a part, "
                             "or use the settings user and password");
}

/* Leaves `*field` alone if the part is empty. */
static bool decode(char **field, const char *start, const char *end, const char *part,
                   Fault **fault)
{
    if (start == end)
        return true;
    g_free(*field);
    *field = g_uri_unescape_segment(start, end, NULL);
    return *field || malformed(part, fault);
}

static bool parse_credentials(Url *url, const char *start, const char *end, Fault **fault)
{
    const char *colon = memchr(start, ':', end - start);

    return decode(&url->user, start, colon ? colon : end, "user", fault) &&
           (!colon || decode(&url->password, colon + 1, end, "password", fault));
}

bool url_parse_address(Url *url, const char *start, const char *end, Fault **fault)
{
    bool bracketed = start < end && *start == '[';
    const char *host_end = memchr(start, bracketed ? ']' : ':', end - start);

    if (!host_end)
        return bracketed ? malformed("host", fault) : decode(&url->host, start, end, "host", fault);
    if (!decode(&url->host, start + bracketed, host_end, "host", fault))
        return false;

    const char *colon = host_end + bracketed;
    if (colon == end)
        return true;

    g_autofree char *digits = g_strndup(colon + 1, end - colon - 1);
    guint64 port;
    if (*colon != ':' || !g_ascii_string_to_unsigned(digits, 10, 1, MAX_PORT, &port, NULL))
        return malformed("port", fault);
    url->port = (int)port;
    return true;
}

void url_add_parameter(Url *url, const char *name, const char *value)
{
    char **field = g_ascii_strcasecmp(name, "user") == 0       ? &url->user
                   : g_ascii_strcasecmp(name, "password") == 0 ? &url->password
                                                               : NULL;
    if (field) {
        g_free(*field);
        *field = g_strdup(value);
    } else {
        g_hash_table_insert(url->parameters, g_strdup(name), g_strdup(value));
    }
}

bool url_parse_parameters(Url *url, const char *text, Fault **fault)
{
    g_auto(GStrv) pairs = g_strsplit_set(text, "&;", -1);

    for (char **pair = pairs; *pair; pair++) {
        if (!**pair)
            continue;
        const char *equals = strchr(*pair, '=');
        g_autofree char *name = equals ? g_uri_unescape_segment(*pair, equals, NULL) : NULL;
        g_autofree char *value = equals ? g_uri_unescape_string(equals + 1, NULL) : NULL;
        if (!name || !value)
            return malformed("list of parameters", fault);
        url_add_parameter(url, name, value);
    }
    return true;
}

bool url_parse_network(Url *url, const char *after_scheme, Fault **fault)
{
    if (!g_str_has_prefix(after_scheme, "//"))
        return fault_set(fault, FAULT_BAD_CONFIG, "the URL needs // after \"%s\"", url->scheme);

    const char *address = after_scheme + 2;
    const char *path = address + strcspn(address, "/?;");
    const char *parameters = path + strcspn(path, "?;");
    const char *at = memrchr(address, '@', path - address);

    if (at && !parse_credentials(url, address, at, fault))
        return false;
    /* Most likely a password with a bare slash, whose tail would be shown as the database. */
    if (memchr(path, '@', parameters - path))
        return malformed("password or database", fault);
    return url_parse_address(url, at ? at + 1 : address, path, fault) &&
           decode(&url->database, path + (*path == '/'), parameters, "database", fault) &&
           url_parse_parameters(url, parameters + (*parameters != '\0'), fault);
}

bool url_is_file(const Url *url)
{
    return !url->driver->default_port && !url->host && url->database;
}
