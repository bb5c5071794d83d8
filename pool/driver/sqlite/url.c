/* sqlite:PATH?name=value&..., where PATH may also be a file: URI. */
#include "pool/driver/sqlite/sqlite.h"

typedef struct {
    const char *name;
    const char *initial;
    const char *pattern; /* values go into PRAGMAs as they are */
    const char *expected;
} UrlSetting;

static const UrlSetting settings[] = {
    { "mode", "rwc", "ro|rw|rwc", "ro, rw or rwc" },
    { "journal_mode", "wal", "wal|delete|truncate|persist", "wal, delete, truncate or persist" },
    { "synchronous", "full", "off|normal|full|extra|[0-3]", "off, normal, full or extra" },
    { "foreign_keys", "on", "on|off|true|false|yes|no|1|0", "on or off" },
    { "cache_size", "-2000", "-?[0-9]{1,9}", "a number of pages, or of KiB after a minus sign" },
};

static const UrlSetting *find_setting(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (g_ascii_strcasecmp(settings[i].name, name) == 0)
            return &settings[i];
    }
    return NULL;
}

const char *sqlite_setting(const Url *url, const char *name)
{
    const char *value = g_hash_table_lookup(url->parameters, name);

    return value ? value : find_setting(name)->initial;
}

static bool refuse_unknown(const char *name, Fault **fault)
{
    g_autoptr(GString) known = g_string_new(NULL);

    fault_set(fault, FAULT_BAD_CONFIG, "a SQLite URL has no parameter %s", QUOTED(name));
    if (g_ascii_strcasecmp(name, "busy_timeout") == 0)
        return fault_hint(fault, "use the setting lock_timeout");
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_string_append_printf(known, "%s, ", settings[i].name);
    return fault_hint(fault, "it takes %sand other PRAGMAs go in init_sql", known->str);
}

static bool add_setting(Url *url, const char *name, const char *value, Fault **fault)
{
    const UrlSetting *setting = find_setting(name);

    if (!setting)
        return refuse_unknown(name, fault);

    g_autofree char *whole = g_strdup_printf("^(%s)\\z", setting->pattern);
    if (!g_regex_match_simple(whole, value, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return fault_set(fault, FAULT_BAD_CONFIG, "the URL's %s must be %s", setting->name,
                         setting->expected);
    g_hash_table_insert(url->parameters, g_strdup(setting->name), g_ascii_strdown(value, -1));
    return true;
}

static bool parse_settings(Url *url, const char *text, Fault **fault)
{
    if (!url_parse_parameters(url, text, fault))
        return false;
    if (url->user || url->password)
        return fault_set(fault, FAULT_BAD_CONFIG, "SQLite has no users or passwords");

    g_autoptr(GHashTable) given = url_take_parameters(url);
    GHashTableIter each;
    g_hash_table_iter_init(&each, given);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        if (!add_setting(url, name, value, fault))
            return false;
    }
    return true;
}

bool sqlite_parse_url(Url *url, const char *after_scheme, Fault **fault)
{
    bool is_uri = g_str_has_prefix(after_scheme, "file:");
    const char *path = after_scheme + (is_uri ? strlen("file:") : 0);
    const char *end = path + strcspn(path, "?");

    if (g_str_has_prefix(path, "///")) {
        path += strspn(path, "/") - 1;
    } else if (g_str_has_prefix(path, "//")) {
        fault_set(fault, FAULT_BAD_CONFIG, "a SQLite URL names a file, and has no host");
        return fault_hint(fault, "write sqlite:relative.db or sqlite:/absolute.db");
    }
    url->database = is_uri ? g_uri_unescape_segment(path, end, NULL) : g_strndup(path, end - path);
    if (!url->database || !*url->database || g_str_has_prefix(url->database, "file:")) {
        fault_set(fault, FAULT_BAD_CONFIG, "the URL's path is empty or malformed");
        return fault_hint(fault, "name the file, as in sqlite:orders.db");
    }
    return parse_settings(url, end + (*end != '\0'), fault);
}
