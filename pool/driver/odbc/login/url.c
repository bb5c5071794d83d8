/* odbc: URLs, and the JDBC URLs of engines whose makers also have an ODBC driver. */
#include "pool/driver/odbc/login/attributes.h"
#include "pool/driver/odbc/login/login.h"

const char *const odbc_schemes[] = {
    "odbc:",     "sqlserver:",  "jdbc:sqlserver:", "jdbc:oracle:thin:",
    "jdbc:db2:", "jdbc:hive2:", "jdbc:Cache:",     "jdbc:ignite:thin:",
    NULL,
};

static char *first_of(const Url *url, const char *const *names)
{
    char *value = NULL;

    while (*names && !value)
        value = attributes_get(url, *names++);
    return value;
}

/* The host, port and database serve only to show the URL and to tell its server from others. */
static bool parse_odbc(Url *url, const char *text, Fault **fault)
{
    if (!attributes_parse(url, text, fault))
        return false;

    g_autofree char *port = attributes_get(url, "Port");
    url->host = first_of(url, (const char *const[]){ "Server", "Servername", "Host", "Hostname",
                                                     "Address", "DSN", NULL });
    url->port = port ? g_ascii_strtoll(port, NULL, 10) & 0xFFFF : 0;
    url->database = attributes_get(url, "Database");
    url->reach = REACH_UNKNOWN;
    return true;
}

static bool refuse(const char *example, Fault **fault)
{
    fault_set(fault, FAULT_BAD_CONFIG, "the URL is malformed");
    return fault_hint(fault, "write it as %s", example);
}

static bool parse_oracle(Url *url, const char *text, Fault **fault)
{
    g_autoptr(GRegex) shape =
        g_regex_new("^(?:(?<user>[^/@]+)/(?<password>.*))?@(?:(?<whole>\\(.*\\)|[\\w.-]+)|"
                    "(?://)?(?<address>(?:[\\w.-]+|\\[[\\w:]+\\])(?::\\d+)?)"
                    "(?:/(?<service>[\\w.$#-]+)|:(?<sid>[\\w.$#-]+)))\\z",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(shape, text, 0, &match))
        return refuse("jdbc:oracle:thin:@HOST:PORT:SID or jdbc:oracle:thin:@//HOST:PORT/SERVICE",
                      fault);

    g_autofree char *user = g_match_info_fetch_named(match, "user");
    g_autofree char *address = g_match_info_fetch_named(match, "address");
    g_autofree char *sid = g_match_info_fetch_named(match, "sid");
    g_autofree char *target = NULL;
    if (user && *user) {
        url->user = g_steal_pointer(&user);
        url->password = g_match_info_fetch_named(match, "password");
    }
    if (!address || !*address) {
        target = g_match_info_fetch_named(match, "whole");
        url->host = g_strdup(target);
    } else if (url_parse_address(url, address, address + strlen(address), fault)) {
        url->port = url->port ? url->port : 1521;
        bool by_sid = sid && *sid;
        url->database = by_sid ? g_strdup(sid) : g_match_info_fetch_named(match, "service");
        target = g_strdup_printf(
            "(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=%s)(PORT=%d))(CONNECT_DATA=(%s=%s)))",
            url->host, url->port, by_sid ? "SID" : "SERVICE_NAME", url->database);
    }
    /* Oracle's driver reads a descriptor without braces. */
    if (target && !strchr(target, ';'))
        g_hash_table_insert(url->parameters, g_strdup("DBQ"), g_strdup(target));
    return g_hash_table_contains(url->parameters, "DBQ") || refuse("a descriptor without ;", fault);
}

/* //HOST:PORT/DATABASE, then attributes, which are passed on as they are. */
typedef struct {
    const char *scheme;
    int port;
    const char *host_attribute;
    const char *port_attribute; /* NULL: it follows the host */
    const char *database_attribute;
    const char *preset;
} Vendor;

static const Vendor vendors[] = {
    { "jdbc:db2:", 50000, "Hostname", "Port", "Database", "Protocol=TCPIP" },
    { "jdbc:hive2:", 10000, "Host", "Port", "Schema", "HiveServerType=2" },
    { "jdbc:Cache:", 1972, "Server", "Port", "Database", "" },
    { "jdbc:ignite:thin:", 10800, "Address", NULL, "Schema", "" },
};

static bool parse_vendor(Url *url, const Vendor *vendor, const char *text, Fault **fault)
{
    g_autofree char *example = g_strconcat(vendor->scheme, "//HOST:PORT/DATABASE", NULL);

    if (!g_str_has_prefix(text, "//"))
        return refuse(example, fault);

    const char *path = text + 2 + strcspn(text + 2, "/;?");
    const char *rest = path + strcspn(path, ":;?");
    g_autofree char *attributes = g_strdup(rest + (*rest != '\0'));
    if (*rest == '?')
        g_strdelimit(attributes, "&", ';');
    if (!url_parse_address(url, text + 2, path, fault) ||
        !attributes_parse(url, vendor->preset, fault) || !attributes_parse(url, attributes, fault))
        return false;
    if (!url->host || strchr(url->host, '@'))
        return refuse(example, fault);

    url->port = url->port ? url->port : vendor->port;
    g_autofree char *port = g_strdup_printf("%d", url->port);
    g_autofree char *address = g_strconcat(url->host, ":", port, NULL);
    attributes_set(url, vendor->host_attribute, vendor->port_attribute ? url->host : address);
    if (vendor->port_attribute)
        attributes_set(url, vendor->port_attribute, port);
    if (rest > path + 1) {
        g_autofree char *database = g_strndup(path + 1, rest - path - 1);
        attributes_set(url, vendor->database_attribute, database);
    }
    url->database = attributes_get(url, vendor->database_attribute);
    return true;
}

bool odbc_parse_url(Url *url, const char *after_scheme, Fault **fault)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++) {
        if (g_str_equal(url->scheme, vendors[i].scheme))
            return parse_vendor(url, &vendors[i], after_scheme, fault);
    }
    if (g_str_has_suffix(url->scheme, "sqlserver:"))
        return odbc_parse_sqlserver_url(url, after_scheme, fault);
    return g_str_equal(url->scheme, "odbc:") ? parse_odbc(url, after_scheme, fault)
                                             : parse_oracle(url, after_scheme, fault);
}
