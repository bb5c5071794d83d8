/* sqlserver://USER:PASSWORD@HOST:PORT/DATABASE?name=value and jdbc:sqlserver:, for FreeTDS. */
#include "pool/driver/odbc/login/attributes.h"
#include "pool/driver/odbc/login/login.h"

enum {
    USUAL_PORT = 1433
};

/* Those with no attribute are read below, or tune only the JDBC driver. */
static const struct {
    const char *property;
    const char *attribute;
} properties[] = {
    { "databaseName", "Database" },
    { "database", "Database" },
    { "applicationName", "APP" },
    { "applicationIntent", "ApplicationIntent" },
    { "workstationID", "WSID" },
    { "packetSize", "PacketSize" },
    { "serverSpn", "ServerSPN" },
    { "realm", "REALM" },
    { "tdsVersion", "TDS_Version" },
    { "freetdsServer", "Servername" },
    { "serverName" },
    { "portNumber" },
    { "instanceName" },
    { "encrypt" },
    { "trustServerCertificate" },
    { "integratedSecurity" },
    { "authenticationScheme" },
    { "hostNameInCertificate" },
    { "loginTimeout" },
    { "multiSubnetFailover" },
    { "responseBuffering" },
    { "selectMethod" },
    { "sendStringParametersAsUnicode" },
    { "sendTimeAsDatetime" },
    { "useBulkCopyForBatchInsert" },
};

static bool check_names(const Url *given, Fault **fault)
{
    g_autofree const char **names = (void *)g_hash_table_get_keys_as_array(given->parameters, NULL);

    for (const char **name = names; *name; name++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(properties) && g_ascii_strcasecmp(*name, properties[i].property))
            i++;
        if (i == G_N_ELEMENTS(properties)) {
            fault_set(fault, FAULT_BAD_CONFIG, "a SQL Server URL has no property %s",
                      QUOTED(*name));
            return fault_hint(fault, "an odbc: URL takes any attribute of the ODBC driver");
        }
    }
    return true;
}

/* Leaves `value` alone if the URL does not have the property. */
static bool read_boolean(const Url *given, const char *name, bool *value, Fault **fault)
{
    g_autofree char *text = attributes_get(given, name);

    if (!text)
        return true;
    *value = g_ascii_strcasecmp(text, "true") == 0;
    return *value || g_ascii_strcasecmp(text, "false") == 0 ||
           fault_set(fault, FAULT_BAD_CONFIG, "the URL's %s must be true or false", name);
}

static bool is_loopback(const char *host)
{
    return g_regex_match_simple("^(localhost|127(\\.\\d+){3}|::1)(\\\\|$)", host,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* As in Microsoft's JDBC driver, but a URL of our own needs no TLS to reach this machine. */
static bool encrypts_by_default(const Url *url, const Url *given)
{
    g_autofree char *section = attributes_get(url, "Servername");
    g_autofree char *trust = attributes_get(given, "trustServerCertificate");

    return g_str_has_prefix(url->scheme, "jdbc:") || section || trust || !is_loopback(url->host);
}

static bool require_tls(Url *url, bool trusts_any, Fault **fault)
{
    g_autofree char *section = attributes_get(url, "Servername");

    if (!trusts_any && !section) {
        fault_set(fault, FAULT_BAD_CONFIG,
                  "the server's certificate is to be verified, which FreeTDS can do only for a "
                  "server named in freetds.conf");
        return fault_hint(fault, "give it a section there with \"ca file = system\", and add "
                                 "freetdsServer=SECTION; or add trustServerCertificate=true to "
                                 "accept any certificate, or encrypt=false");
    }
    attributes_set(url, "Encryption", "require");
    /* Microsoft's ODBC driver, which odbc_driver may name, knows only these two. */
    attributes_set(url, "Encrypt", "yes");
    attributes_set(url, "TrustServerCertificate", trusts_any ? "yes" : "no");
    return true;
}

static bool set_security(Url *url, const Url *given, Fault **fault)
{
    bool encrypt = encrypts_by_default(url, given);
    bool trusts_any = false;
    bool integrated = false;

    if (!read_boolean(given, "encrypt", &encrypt, fault) ||
        !read_boolean(given, "trustServerCertificate", &trusts_any, fault) ||
        !read_boolean(given, "integratedSecurity", &integrated, fault))
        return false;
    if (integrated)
        attributes_set(url, "Trusted_Connection", "yes");
    return !encrypt || require_tls(url, trusts_any, fault);
}

static bool set_server(Url *url, const Url *given, Fault **fault)
{
    g_autofree char *section = attributes_get(url, "Servername");
    g_autofree char *instance = attributes_get(given, "instanceName");
    g_autofree char *port = attributes_get(given, "portNumber");

    if (!url->host)
        url->host = section ? g_strdup(section) : attributes_get(given, "serverName");
    if (!url->host)
        return fault_set(fault, FAULT_BAD_CONFIG, "the URL names no server");
    if (section)
        return true;
    g_autofree char *address = port ? g_strconcat(":", port, NULL) : NULL;
    if (address && !url_parse_address(url, address, address + strlen(address), fault))
        return false;

    /* As in JDBC, a port counts for more than an instance. */
    if (!url->port && !instance && !strchr(url->host, '\\'))
        url->port = USUAL_PORT;
    g_autofree char *server =
        url->port ? g_strdup_printf("%.*s,%d", (int)strcspn(url->host, "\\"), url->host, url->port)
                  : g_strjoin("\\", url->host, instance, NULL);
    attributes_set(url, "Server", server);
    return true;
}

static bool parse_jdbc(Url *url, const char *text, Fault **fault)
{
    const char *end = text + strcspn(text, ";");

    if (!g_str_has_prefix(text, "//") || text + 2 + strcspn(text + 2, "/@;") != end) {
        fault_set(fault, FAULT_BAD_CONFIG, "the URL is malformed");
        return fault_hint(fault, "write it as jdbc:sqlserver://HOST:PORT;databaseName=DATABASE");
    }
    return url_parse_address(url, text + 2, end, fault) && attributes_parse(url, end, fault);
}

static bool parse_native(Url *url, const char *text, Fault **fault)
{
    if (!url_parse_network(url, text, fault))
        return false;

    g_autoptr(GHashTable) plain = url_take_parameters(url);
    GHashTableIter each;
    g_hash_table_iter_init(&each, plain);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);)
        attributes_set(url, name, value);
    if (url->database)
        attributes_set(url, "database", url->database);
    return true;
}

bool odbc_parse_sqlserver_url(Url *url, const char *after_scheme, Fault **fault)
{
    if (!(g_str_has_prefix(url->scheme, "jdbc:") ? parse_jdbc : parse_native)(url, after_scheme,
                                                                              fault))
        return false;

    g_autoptr(GHashTable) parameters = url_take_parameters(url);
    const Url given = { .parameters = parameters };
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++) {
        g_autofree char *value = attributes_get(&given, properties[i].property);
        if (value && properties[i].attribute)
            attributes_set(url, properties[i].attribute, value);
    }
    g_free(url->database);
    url->database = attributes_get(url, "Database");
    return check_names(&given, fault) && set_server(url, &given, fault) &&
           set_security(url, &given, fault);
}
