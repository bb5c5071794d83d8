#include "pool/driver/postgres/login/url.h"

#include <libpq-fe.h>

#include "pool/driver/sql_lexer.h"

/* JDBC's names, in any case. Without a value, a row takes any and passes it on. */
static const struct {
    const char *name;
    const char *value;
    const char *libpq_name;
    const char *libpq_value;
} translations[] = {
    { "DatabaseName", NULL, "dbname" },
    { "ApplicationName", NULL, "application_name" },
    { "kerberosServerName", NULL, "krbsrvname" },
    { "channelBinding", NULL, "channel_binding" },
    { "targetServerType", "any", "target_session_attrs", "any" },
    { "targetServerType", "primary", "target_session_attrs", "read-write" },
    { "targetServerType", "master", "target_session_attrs", "read-write" },
    { "targetServerType", "secondary", "target_session_attrs", "read-only" },
    { "ssl", "true", "sslmode", "verify-full" },
    { "ssl", "false", "sslmode", "disable" },
    { "EncryptionMethod", "SSL", "sslmode", "verify-full" },
    { "EncryptionMethod", "noEncryption", "sslmode", "disable" },
    { "prepareThreshold", "0", PARAMETER_UNPREPARED, "" },
    { "pool_mode", "session", PARAMETER_POOL_MODE, "session" },
    { "pool_mode", "transaction", PARAMETER_POOL_MODE, "transaction" },
};

/* These tune Java's driver, or are settled by the pool's settings. */
static const char IGNORED[] =
    "binaryTransfer characterEncoding charSet client_encoding connectTimeout defaultRowFetchSize "
    "loggerLevel loginTimeout prepareThreshold socketTimeout stringtype tcpKeepAlive useUnicode "
    "reWriteBatchedInserts";

static const char *const ssl_modes[] = {
    "disable", "allow", "prefer", "require", "verify-ca", "verify-full", NULL,
};

static void set(Url *url, const char *name, const char *value)
{
    g_hash_table_insert(url->parameters, g_strdup(name), g_strdup(value));
}

static bool take_libpq_parameter(Url *url, const char *name, const char *value)
{
    PQconninfoOption *options = PQconninfoParse("", NULL);
    const PQconninfoOption *option = options;

    while (option && option->keyword && g_ascii_strcasecmp(option->keyword, name) != 0)
        option++;
    bool known = option && option->keyword && !g_str_equal(option->keyword, "replication");
    if (known)
        set(url, option->keyword, value);
    PQconninfoFree(options);
    return known;
}

static bool take_parameter(Url *url, const char *name, const char *value, Fault **fault)
{
    bool has_choices = false;

    for (size_t i = 0; i < G_N_ELEMENTS(translations); i++) {
        if (g_ascii_strcasecmp(translations[i].name, name) != 0)
            continue;
        has_choices = true;
        if (translations[i].value && g_ascii_strcasecmp(translations[i].value, value) != 0)
            continue;
        /* libpq's own name for it wins, in whichever order they come. */
        if (!g_hash_table_contains(url->parameters, translations[i].libpq_name))
            set(url, translations[i].libpq_name,
                translations[i].value ? translations[i].libpq_value : value);
        return true;
    }
    if (word_is_among(span_of(name), IGNORED) || take_libpq_parameter(url, name, value))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "the URL's parameter %s %s", QUOTED(name),
              has_choices ? "has an unknown value" : "is unknown");
    return fault_hint(fault, "use libpq's parameters, such as sslmode and sslrootcert");
}

/* As a start-up option it is the session's default, and so outlasts a reset. */
static void set_search_path(Url *url, const char *schemas)
{
    g_autoptr(GString) options = g_string_new(g_hash_table_lookup(url->parameters, "options"));

    g_string_append(options, " -c search_path=");
    for (const char *c = schemas; *c; c++) {
        if (g_ascii_isspace(*c) || *c == '\\')
            g_string_append_c(options, '\\');
        g_string_append_c(options, *c);
    }
    set(url, "options", options->str);
}

static bool translate_parameters(Url *url, Fault **fault)
{
    g_autoptr(GHashTable) given = url_take_parameters(url);
    const char *schemas = NULL;
    GHashTableIter each;
    void *name, *value;

    for (g_hash_table_iter_init(&each, given); g_hash_table_iter_next(&each, &name, &value);) {
        if (g_ascii_strcasecmp(name, "currentSchema") == 0)
            schemas = value;
        else if (!take_parameter(url, name, value, fault))
            return false;
    }
    if (schemas)
        set_search_path(url, schemas);

    const char *ssl_mode = g_hash_table_lookup(url->parameters, "sslmode");
    if (!ssl_mode || g_strv_contains(ssl_modes, ssl_mode))
        return true;
    g_autofree char *choices = g_strjoinv(", ", (char **)ssl_modes);
    fault_set(fault, FAULT_BAD_CONFIG, "the URL's sslmode is unknown");
    return fault_hint(fault, "use one of %s", choices);
}

/* Parses the URL with its first host alone, then lists them all. */
static bool parse_host_list(Url *url, const char *text, const char *start, const char *end,
                            Fault **fault)
{
    g_autofree char *list = g_strndup(start, end - start);
    g_auto(GStrv) addresses = g_strsplit(list, ",", -1);
    g_autofree char *single =
        g_strdup_printf("%.*s%s%s", (int)(start - text), text, addresses[0], end);
    g_autoptr(GString) hosts = g_string_new(NULL);
    g_autoptr(GString) ports = g_string_new(NULL);

    for (char **address = addresses; *address; address++) {
        g_autoptr(Url) one = g_new0(Url, 1);
        const char *comma = address == addresses ? "" : ",";
        if (!url_parse_address(one, *address, strchr(*address, '\0'), fault))
            return false;
        g_string_append_printf(hosts, "%s%s", comma, one->host ? one->host : "");
        g_string_append_printf(ports, one->port ? "%s%d" : "%s", comma, one->port);
    }
    set(url, "host", hosts->str);
    set(url, "port", ports->str);
    return url_parse_network(url, single, fault);
}

static bool parse_parts(Url *url, const char *text, Fault **fault)
{
    if (!g_str_has_prefix(text, "//")) {
        /* jdbc:postgresql:DATABASE is on this machine. */
        g_autofree char *whole = g_strconcat("//localhost/", text + (*text == '/'), NULL);
        return url_parse_network(url, g_str_equal(url->scheme, "jdbc:postgresql:") ? whole : text,
                                 fault);
    }

    const char *end = text + 2 + strcspn(text + 2, "/?;");
    const char *at = memrchr(text, '@', end - text);
    const char *start = at ? at + 1 : text + 2;
    return memchr(start, ',', end - start) ? parse_host_list(url, text, start, end, fault)
                                           : url_parse_network(url, text, fault);
}

/* The budget and the status go by the fields, so they must say where the parameters lead. */
static bool apply_parameters_to_fields(Url *url, Fault **fault)
{
    const char *database = g_hash_table_lookup(url->parameters, "dbname");
    const char *hosts = g_hash_table_lookup(url->parameters, "host");
    const char *ports = g_hash_table_lookup(url->parameters, "port");

    url->reach = g_hash_table_contains(url->parameters, "service") ? REACH_UNKNOWN : REACH_DATABASE;
    if (database) {
        g_free(url->database);
        url->database = g_strdup(database);
    }
    if (hosts) {
        g_free(url->host);
        url->host = g_strndup(hosts, strcspn(hosts, ","));
    }
    if (!ports || !*ports || *ports == ',')
        return true;
    g_autofree char *address = g_strdup_printf(":%.*s", (int)strcspn(ports, ","), ports);
    return url_parse_address(url, address, strchr(address, '\0'), fault);
}

bool pg_parse_url(Url *url, const char *after_scheme, Fault **fault)
{
    return parse_parts(url, after_scheme, fault) && translate_parameters(url, fault) &&
           apply_parameters_to_fields(url, fault);
}
