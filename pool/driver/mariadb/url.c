#include "pool/driver/mariadb/url.h"

#include "pool/driver/sql_lexer.h"
#include "src/core/option.h"

/* An option that is true, false, or not given. */
typedef enum {
    SWITCH_UNSET,
    SWITCH_OFF,
    SWITCH_ON,
} Tristate;

typedef struct {
    MariadbSettings settings;
    int ssl_mode; /* 0 if not given, else 1 + TlsMode */
    Tristate use_ssl, require_ssl, verify_certificate, trust_certificate;
} GivenSettings;

#define FIELD(name) offsetof(GivenSettings, name)
#define SWITCH(name) OPTION_CHOICE, FIELD(name), CHOICES("", "false", "true")

static const Option options[] = {
    { "socket", OPTION_TEXT, FIELD(settings.socket) },
    { "ssl_mode", OPTION_CHOICE, FIELD(ssl_mode),
      CHOICES("", "disabled", "preferred", "required", "verify_ca", "verify_identity") },
    { "ssl_ca", OPTION_TEXT, FIELD(settings.tls_ca) },
    { "ssl_cert", OPTION_TEXT, FIELD(settings.tls_cert) },
    { "ssl_key", OPTION_TEXT, FIELD(settings.tls_key) },
    { "ssl_crl", OPTION_TEXT, FIELD(settings.tls_crl) },
    { "useSSL", SWITCH(use_ssl) },
    { "requireSSL", SWITCH(require_ssl) },
    { "verifyServerCertificate", SWITCH(verify_certificate) },
    { "trustServerCertificate", SWITCH(trust_certificate) },
    { "zeroDateTimeBehavior", OPTION_CHOICE, FIELD(settings.zero_dates),
      CHOICES("keep", "exception", "convert_to_null", "round") },
    { "tinyInt1isBit", OPTION_BOOLEAN, FIELD(settings.tinyint1_is_boolean), "true" },
    { NULL },
};

/* Other clients' spellings of the names and the choices above. */
static const char *const synonyms[][2] = {
    { "localSocket", "socket" },
    { "unix_socket", "socket" },
    { "sslMode", "ssl_mode" },
    { "serverSslCert", "ssl_ca" },
    { "disable", "disabled" },
    { "trust", "required" },
    { "verify-ca", "verify_ca" },
    { "verify-full", "verify_identity" },
    { "convertToNull", "convert_to_null" },
};

/* These tune a JDBC driver, or ask for what every session has anyway. */
static const char WITHOUT_EFFECT[] =
    "allowMultiQueries allowPublicKeyRetrieval autoReconnect cachePrepStmts characterEncoding "
    "characterSetResults charset connectTimeout defaultFetchSize failOverReadOnly maxReconnects "
    "prepStmtCacheSize prepStmtCacheSqlLimit rewriteBatchedStatements socketTimeout tcpKeepAlive "
    "useBulkStmts useCompression useCursorFetch useJDBCCompliantTimezoneShift "
    "useLegacyDatetimeCode useLocalSessionState useServerPrepStmts useUnicode yearIsDateType";

static const char *usual_spelling(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
        if (g_ascii_strcasecmp(word, synonyms[i][0]) == 0)
            return synonyms[i][1];
    }
    return word;
}

static bool check_time_zone(const char *name, const char *zone, Fault **fault)
{
    if (g_regex_match_simple("^((Etc/)?(UTC|GMT)|Z|\\+00:00)$", zone,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "the URL's %s can only be UTC", name);
    return fault_hint(fault, "give the zone of DATETIME columns as the pool's database_time_zone");
}

static bool refuse_name(const char *name, bool may_be_secret, Fault **fault)
{
    const char *nearest = option_suggest((const Option *const[]){ options, NULL }, name);

    fault_set(fault, FAULT_BAD_CONFIG, "the URL has an unknown parameter %s",
              may_be_secret ? "(not shown: it may be part of the password)" : QUOTED(name));
    if (nearest)
        return fault_hint(fault, "did you mean %s?", nearest);
    return fault_hint(fault, "remove it; session variables belong in the pool's init_sql");
}

static bool take(GivenSettings *given, const char *name, const char *value, bool may_be_secret,
                 Fault **fault)
{
    const Option *option = option_find(options, usual_spelling(name));

    if (word_is_among(span_of(name), WITHOUT_EFFECT))
        return true;
    if (!g_ascii_strcasecmp(name, "serverTimezone") ||
        !g_ascii_strcasecmp(name, "connectionTimeZone"))
        return check_time_zone(name, value, fault);
    if (!option)
        return refuse_name(name, may_be_secret, fault);
    if (option_set(option, given, option->choices ? usual_spelling(value) : value, fault))
        return true;
    if (fault)
        (*fault)->code = FAULT_BAD_CONFIG;
    return fault_prefix(fault, "in the URL, ");
}

static TlsMode choose_tls_mode(const GivenSettings *given)
{
    if (given->ssl_mode)
        return given->ssl_mode - 1;
    if (given->use_ssl == SWITCH_OFF && given->require_ssl != SWITCH_ON)
        return TLS_DISABLED;
    if (given->trust_certificate == SWITCH_OFF)
        return TLS_VERIFY_IDENTITY;
    if (given->verify_certificate == SWITCH_ON || given->settings.tls_ca)
        return TLS_VERIFY_CA;
    bool asked =
        given->use_ssl == SWITCH_ON || given->require_ssl == SWITCH_ON || given->settings.tls_cert;
    return asked ? TLS_REQUIRED : TLS_PREFERRED;
}

static bool read_parameters(const Url *url, GivenSettings *given, bool may_be_secret, Fault **fault)
{
    GHashTableIter each;
    void *name, *value;

    options_init(options, given);
    g_hash_table_iter_init(&each, url->parameters);
    while (g_hash_table_iter_next(&each, &name, &value)) {
        if (!take(given, name, value, may_be_secret, fault))
            return false;
    }
    given->settings.tls = choose_tls_mode(given);
    return true;
}

bool mariadb_parse_url(Url *url, const char *after_scheme, Fault **fault)
{
    GivenSettings given = { 0 };

    if (!url_parse_network(url, after_scheme, fault) ||
        !read_parameters(url, &given, strcasestr(after_scheme, "password="), fault))
        return false;
    if (url->host && url->host[0] != '/' && strchr(url->host, ',')) {
        fault_set(fault, FAULT_BAD_CONFIG, "the URL names several hosts");
        return fault_hint(fault, "name one, or a proxy in front of them");
    }
    if (!given.settings.socket)
        return true;
    if (!g_path_is_absolute(given.settings.socket))
        return fault_set(fault, FAULT_BAD_CONFIG, "the URL's socket must be an absolute path");
    g_free(url->host);
    url->host = g_strdup(given.settings.socket);
    return true;
}

MariadbSettings mariadb_settings(const Url *url)
{
    GivenSettings given = { 0 };

    read_parameters(url, &given, false, NULL);
    return given.settings;
}
