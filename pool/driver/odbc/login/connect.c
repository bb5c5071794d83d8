/* Chooses the ODBC driver, builds the connection string, and connects. */
#include <odbcinst.h>

#include "pool/driver/odbc/errors.h"
#include "pool/driver/odbc/login/attributes.h"
#include "pool/driver/odbc/login/login.h"

/* What particular ODBC drivers need, whatever engine is behind them. */
typedef struct {
    const char *pattern; /* for its name and the name of its library */
    const char *package; /* Debian's */
    const char *defaults;
    const char *must_exist;
    Quirk flags;
    /* Tests must have shown it, for some drivers report success and store the wrong values. */
    bool takes_arrays;
} KnownDriver;

/*
 * No log of users' data, no savepoint around each statement, and values left as they are. No named
 * statements either: their names repeat, and behind a pooler may stand for another client's.
 */
#define POSTGRES_DEFAULTS                                                                          \
    "CommLog=0;Protocol=7.4-0;BoolsAsChar=0;LFConversion=0;ByteaAsLongVarBinary=1;"                \
    "UseServerSidePrepare=0"

/* Option 2 counts the rows that an update matched, not only those that it changed. */
#define MYSQL_DEFAULTS "Option=2;Charset=utf8mb4"

static const KnownDriver known_drivers[] = {
    { "freetds|tdsodbc", "tdsodbc", "TDS_Version=7.4;ClientCharset=UTF-8;APP=Penstock",
      .flags = QUIRK_NEVER_UNESCAPES | QUIRK_MODERN_DATES, .takes_arrays = true },
    { "psqlodbca|postgresql ansi", "odbc-postgresql", POSTGRES_DEFAULTS,
      .flags = QUIRK_NARROW | QUIRK_ON_LIBPQ },
    { "psqlodbc|postgres", "odbc-postgresql", POSTGRES_DEFAULTS, .flags = QUIRK_ON_LIBPQ,
      .takes_arrays = true },
    { "maodbc|mariadb", "odbc-mariadb", MYSQL_DEFAULTS, .flags = QUIRK_WIDE_STOPS_AT_NUL },
    { "myodbc|mysql", "odbc-mariadb", MYSQL_DEFAULTS },
    { "sqlite", "libsqliteodbc", "BigInt=1;SyncPragma=FULL;Timeout=1", "NoCreat=1",
      .flags = QUIRK_NARROW | QUIRK_CANCELS_ALL | QUIRK_KEEPS_LENGTHS },
    { "virtodbc|virtuoso", "libvirtodbc0", "CHARSET=UTF-8",
      .flags = QUIRK_NARROW | QUIRK_NEVER_CASTS },
    { "" },
};

static const KnownDriver *find_known_driver(const char *driver, const char *source)
{
    char named[PATH_MAX] = "", library[PATH_MAX] = "";

    if (!driver && source)
        SQLGetPrivateProfileString(source, "Driver", "", named, sizeof named, "odbc.ini");
    driver = driver ? driver : named;
    if (*driver)
        SQLGetPrivateProfileString(driver, "Driver", "", library, sizeof library, "odbcinst.ini");

    g_autofree char *file = g_path_get_basename(*library ? library : driver);
    const KnownDriver *known = known_drivers;
    while (!g_regex_match_simple(known->pattern, file, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        known++;
    return known;
}

static bool append_attribute(GString *text, const KnownDriver *known, const char *name,
                             const char *spelling, Fault **fault)
{
    g_autoptr(GString) value = g_string_new(spelling);

    if ((known->flags & QUIRK_NEVER_UNESCAPES) && spelling[0] == '{') {
        g_string_replace(g_string_truncate(value, value->len - 1), "}}", "}", 0);
        if (strstr(value->str, "};"))
            return fault_set(fault, FAULT_BAD_CONFIG, "FreeTDS cannot take \"};\" in %s", name);
        g_string_append_c(value, '}');
    }
    g_string_append_printf(text, "%s=%s;", name, value->str);
    return true;
}

static bool append_plain(GString *text, const KnownDriver *known, const char *name,
                         const char *value, Fault **fault)
{
    g_autofree char *spelling = value ? attributes_quote(value) : NULL;

    return !value || append_attribute(text, known, name, spelling, fault);
}

static void append_defaults(GString *text, const Url *url, const char *defaults)
{
    g_auto(GStrv) attributes = g_strsplit(defaults ? defaults : "", ";", -1);

    for (char **attribute = attributes; *attribute; attribute++) {
        g_autofree char *name = g_strndup(*attribute, strcspn(*attribute, "="));
        g_autofree char *given = attributes_get(url, name);
        if (!given)
            g_string_append_printf(text, "%s;", *attribute);
    }
}

static bool append_given(GString *text, const KnownDriver *known, const Url *url, Fault **fault)
{
    /* Ignite alone does not know ODBC's own names for the two. */
    bool is_ignite = g_str_has_prefix(url->scheme, "jdbc:ignite:");
    g_autofree char *libpq = known->flags & QUIRK_ON_LIBPQ ? pooler_libpq_options(url) : NULL;
    GHashTableIter each;

    g_hash_table_iter_init(&each, url->parameters);
    for (void *name, *spelling; g_hash_table_iter_next(&each, &name, &spelling);) {
        if (libpq && g_ascii_strcasecmp(name, LIBPQ_OPTIONS) == 0)
            continue;
        if (g_ascii_strcasecmp(name, "Driver") && g_ascii_strcasecmp(name, "DSN") &&
            g_ascii_strncasecmp(name, "Penstock", strlen("Penstock")) &&
            !append_attribute(text, known, name, spelling, fault))
            return false;
    }
    return append_plain(text, known, LIBPQ_OPTIONS, libpq, fault) &&
           append_plain(text, known, is_ignite ? "USER" : "UID", url->user, fault) &&
           append_plain(text, known, is_ignite ? "PASSWORD" : "PWD", url->password, fault);
}

static bool says(const Fault *fault, const char *pattern)
{
    return g_regex_match_simple(pattern, fault->message, G_REGEX_CASELESS, 0);
}

/* SQL Server says the same during a failover, so it counts only for a name that may be wrong. */
static bool is_missing(const Fault *fault, const Login *login)
{
    return g_str_equal(fault->sqlstate, "3D000") ||
           says(fault, "unknown database|database \".*\" does not exist") ||
           (login->must_exist && says(fault, "^cannot open database|^connect failed$"));
}

/* By the SQLSTATE, lost_reply.c tells a server that refuses a login from one that is out of reach.
 */
static void correct_sqlstate(Fault *fault)
{
    /* libpq passes on the server's "FATAL:  ", in any language. MariaDB's comes with no state. */
    if (says(fault, "failed: \\S+:  |too many connections"))
        g_strlcpy(fault->sqlstate, "08004", sizeof fault->sqlstate);
    else if (fault->code == FAULT_TIMEOUT || g_str_equal(fault->sqlstate, "08S01"))
        g_strlcpy(fault->sqlstate, "08001", sizeof fault->sqlstate);
}

static void explain_refusal(Fault *fault, const KnownDriver *known, const Url *url,
                            const Login *login)
{
    if (g_str_has_prefix(fault->sqlstate, "IM") || says(fault, "^Can't open lib")) {
        fault->code = FAULT_BAD_CONFIG;
        if (known->package)
            fault_hint(&fault, "install the ODBC driver (Debian: %s)", known->package);
        else
            fault_hint(&fault, "install the ODBC driver, and give its library's path or the name "
                               "that `odbcinst -q -d` lists; `odbcinst -q -s` lists data sources");
    } else if (is_missing(fault, login)) {
        fault->code = FAULT_UNKNOWN_DATABASE;
    } else if (fault->code != FAULT_TIMEOUT) {
        fault->code = FAULT_UNAVAILABLE;
    }

    if (url->password && *url->password) {
        GString *message = g_string_new(fault->message);
        g_string_replace(message, url->password, "***", 0);
        g_free(fault->message);
        fault->message = g_string_free(message, false);
    }
}

static bool connect_by(Odbc *odbc, const char *attributes, Fault **fault)
{
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &odbc->environment)) ||
        !SQL_SUCCEEDED(SQLSetEnvAttr(odbc->environment, SQL_ATTR_ODBC_VERSION,
                                     api_integer(SQL_OV_ODBC3), 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, odbc->environment, &odbc->handle)))
        return fault_set(fault, FAULT_UNAVAILABLE, "the ODBC driver manager could not start");

    if (odbc->base.deadline) {
        GTimeSpan left = odbc->base.deadline - g_get_monotonic_time();
        SQLSetConnectAttr(odbc->handle, SQL_ATTR_LOGIN_TIMEOUT,
                          api_integer(MAX(left, 0) / G_TIME_SPAN_SECOND + 1), 0);
    }
    odbc->connected = SQL_SUCCEEDED(api_connect(odbc->wide, odbc->handle, attributes));
    return odbc->connected || odbc_fail(odbc, SQL_HANDLE_DBC, odbc->handle, false, fault);
}

static char *choose_driver(const Url *url, const Login *login)
{
    if (login->odbc_driver)
        return g_strdup(login->odbc_driver);
    return g_str_has_suffix(url->scheme, "sqlserver:") ? g_strdup("FreeTDS")
                                                       : attributes_get(url, "Driver");
}

static bool check_verification(const Url *url, Fault **fault)
{
    g_autofree char *section = attributes_get(url, "Servername");
    g_autofree char *trust = attributes_get(url, "TrustServerCertificate");

    return !g_str_has_suffix(url->scheme, "sqlserver:") || g_strcmp0(trust, "no") != 0 ||
           freetds_check_ca_file(section, fault);
}

bool odbc_connect(Odbc *odbc, const Url *url, const Login *login, Fault **fault)
{
    g_autofree char *driver = choose_driver(url, login);
    g_autofree char *source = attributes_get(url, "DSN");
    g_autofree char *text_form = attributes_get(url, "PenstockText");
    g_autofree char *arrays = attributes_get(url, "PenstockArrays");

    if (!driver && !source) {
        fault_set(fault, FAULT_BAD_CONFIG, "nothing says which ODBC driver to use");
        return fault_hint(fault, "install the database's ODBC driver, and set odbc_driver to its "
                                 "name or to its library's path");
    }
    if (login->kerberos_keytab || login->kerberos_principal) {
        fault_set(fault, FAULT_BAD_CONFIG,
                  "an ODBC pool cannot have a Kerberos identity of its own");
        return fault_hint(fault, "set KRB5_CLIENT_KTNAME for the whole process");
    }
    if (!check_verification(url, fault))
        return false;

    const KnownDriver *known = find_known_driver(driver, source);
    g_autoptr(GString) attributes = g_string_new(NULL);
    odbc->quirks = known->flags;
    odbc->takes_arrays = arrays ? g_ascii_strcasecmp(arrays, "yes") == 0 : known->takes_arrays;
    odbc->wide =
        text_form ? g_ascii_strcasecmp(text_form, "UTF-8") != 0 : !(known->flags & QUIRK_NARROW);
    if (!append_plain(attributes, known, source ? "DSN" : "Driver", source ? source : driver,
                      fault) ||
        !append_given(attributes, known, url, fault))
        return false;
    append_defaults(attributes, url, known->defaults);
    append_defaults(attributes, url, login->must_exist ? known->must_exist : NULL);

    Fault *failure = NULL;
    if (connect_by(odbc, attributes->str, &failure))
        return true;
    correct_sqlstate(failure);
    explain_refusal(failure, known, url, login);
    return fault_pass(fault, failure);
}
