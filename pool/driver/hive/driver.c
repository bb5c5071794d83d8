/* HiveServer2: its URLs, the login, and the driver's table. */
#include "pool/driver/hive/catalog.h"
#include "pool/driver/hive/run.h"
#include "pool/driver/hive/sasl.h"
#include "pool/driver/hive/statement.h"
#include "pool/driver/hive/transaction.h"
#include "pool/driver/hive/types.h"
#include "pool/driver/sql_lexer.h"

enum {
    PROTOCOL_V6 = 5, /* the first that sends results by column */
    PROTOCOL_V10 = 9,
    INFO_DBMS_NAME = 17,
};

static const char *const hive_settings[][2] = {
    { "hive.variable.substitute", "false" },
    { "hive.exec.dynamic.partition.mode", "nonstrict" },
    { "hive.resultset.use.unique.column.names", "false" },
    { "hive.compute.query.using.stats", "false" }, /* which would give an outdated count */
};

/* The URL may override these. Hive's own limit of 100 is less than four months of days. */
static const char *const default_settings[][2] = {
    { "hive.exec.max.dynamic.partitions", "10000" },
    { "hive.exec.max.dynamic.partitions.pernode", "10000" },
};

static const char *const spark_settings[] = {
    "SET spark.sql.variable.substitute=false",
    "SET spark.sql.parser.escapedStringLiterals=false",
    "SET spark.sql.debug.maxToStringFields=2147483647", /* or DESCRIBE cuts a struct short */
    "SET spark.sql.session.timeZone=UTC",
    "SET spark.sql.thriftServer.incrementalCollect=true",
};

static bool is_supported(const char *name, const char *value)
{
    Span text = span_of(value);

    return strchr(name, '.') || g_str_equal(name, "principal") ||
           g_str_equal(name, "sslrootcert") ||
           (g_str_equal(name, "auth") && word_is_among(text, "noSasl none plain ldap")) ||
           (g_str_equal(name, "transportMode") && word_is_among(text, "binary")) ||
           (g_str_equal(name, "ssl") && word_is_among(text, "true false"));
}

static bool check_parameters(const Url *url, Fault **fault)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, url->parameters);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        if (is_supported(name, value))
            continue;
        fault_set(fault, FAULT_BAD_CONFIG, "the Hive driver cannot do what %s asks for in the URL",
                  QUOTED(name));
        return fault_hint(fault,
                          "it takes auth, principal, ssl, sslrootcert and settings; a jdbc:hive2: "
                          "URL goes to ODBC instead if odbc_driver is set");
    }
    return true;
}

/* A JDBC URL may be meant for an ODBC driver, so its parameters are checked only at the login. */
static bool parse_url(Url *url, const char *after_scheme, Fault **fault)
{
    g_autofree char *text = g_strdelimit(g_strdup(after_scheme), "?", ';');

    return url_parse_network(url, text, fault) &&
           (g_str_has_prefix(url->scheme, "jdbc:") || check_parameters(url, fault));
}

static void add_setting(GHashTable *settings, const char *name, const char *value)
{
    g_hash_table_insert(settings, g_strconcat("set:hiveconf:", name, NULL), (char *)value);
}

static void put_settings(GString *fields, const Url *url)
{
    g_autoptr(GHashTable) settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter each;

    for (size_t i = 0; i < G_N_ELEMENTS(default_settings); i++)
        add_setting(settings, default_settings[i][0], default_settings[i][1]);
    g_hash_table_iter_init(&each, url->parameters);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        if (strchr(name, '.'))
            add_setting(settings, name, value);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(hive_settings); i++)
        add_setting(settings, hive_settings[i][0], hive_settings[i][1]);
    thrift_put_texts(fields, 4, settings);
}

static bool has_parameter(const Url *url, const char *name, const char *value)
{
    const char *given = g_hash_table_lookup(url->parameters, name);

    return given && g_ascii_strcasecmp(given, value) == 0;
}

static const char *host_of(const Url *url)
{
    return url->host ? url->host : "localhost";
}

static const char *user_of(const Url *url)
{
    return url->user ? url->user : "anonymous";
}

static bool start_tls(Hive *hive, const Url *url, const Login *login, Fault **fault)
{
    const char *given = g_hash_table_lookup(url->parameters, "sslrootcert");
    g_autofree char *ca_file = given ? g_canonicalize_filename(given, login->directory) : NULL;

    if (!given && !has_parameter(url, "ssl", "true"))
        return true;
    return hive_wire_start_tls(&hive->wire, host_of(url), ca_file, fault);
}

static bool authenticate(Hive *hive, const Url *url, const Login *login, Fault **fault)
{
    const char *principal = g_hash_table_lookup(url->parameters, "principal");

    if (principal || login->kerberos_principal || login->kerberos_keytab) {
        g_autoptr(GString) service = g_string_new(principal ? principal : "hive/_HOST");
        g_autofree char *host = g_ascii_strdown(host_of(url), -1);
        g_string_replace(service, "_HOST", host, 1);
        return hive_sasl_log_in_kerberos(&hive->wire, login, service->str, fault);
    }
    /* The server takes no empty password, even where it checks none. */
    const char *password = url->password && *url->password ? url->password : "anonymous";
    return has_parameter(url, "auth", "noSasl") ||
           hive_sasl_log_in_plain(&hive->wire, user_of(url), password, fault);
}

static bool open_session(Hive *hive, const Url *url, const Login *login, Fault **fault)
{
    g_autoptr(GString) fields = g_string_new(NULL);
    g_autoptr(Arena) arena = arena_new();
    const ThriftValue *reply = NULL;

    thrift_put_number(fields, 1, THRIFT_I32, PROTOCOL_V10);
    thrift_put_text(fields, 2, span_of(user_of(url)));
    put_settings(fields, url);
    if (authenticate(hive, url, login, fault))
        reply = hive_call(hive, "OpenSession", fields, arena, fault);
    if (!reply)
        return hive->base.broken &&
               fault_hint(fault, "check that the URL has ssl=true and auth=noSasl if, and only if, "
                                 "the server has TLS and NOSASL");
    hive->session = g_string_new(NULL);
    thrift_put_struct(hive->session, 1, thrift_field(reply, 3));
    return thrift_field(reply, 2)->number >= PROTOCOL_V6 ||
           fault_set(fault, FAULT_UNAVAILABLE, "the server is older than Hive 0.13");
}

/* Asking for the server's name also shows that the session is alive. */
static bool identify_server(Connection *connection, Fault **fault)
{
    Hive *hive = hive_of(connection);
    g_autoptr(GString) fields = g_string_new_len(hive->session->str, hive->session->len);
    g_autoptr(Arena) arena = arena_new();

    thrift_put_number(fields, 2, THRIFT_I32, INFO_DBMS_NAME);
    const ThriftValue *reply = hive_call(hive, "GetInfo", fields, arena, fault);
    if (!reply)
        return false;
    hive->is_spark = strstr(thrift_text(thrift_field(thrift_field(reply, 2), 1)).data, "Spark");
    connection->dialect = hive->is_spark ? &spark_dialect : &hive_dialect;
    return true;
}

static bool set_up_session(Hive *hive, Fault **fault)
{
    g_autoptr(GString) use = g_string_new("USE ");
    Fault *failure = NULL;

    for (size_t i = 0; hive->is_spark && i < G_N_ELEMENTS(spark_settings); i++) {
        if (!hive_execute(hive, spark_settings[i], NULL, NULL, fault))
            return false;
    }
    sql_append_name(use, hive->base.dialect, hive->database);
    if (hive_execute(hive, use->str, NULL, NULL, &failure))
        return true;
    if (strstr(failure->message, "SCHEMA_NOT_FOUND") ||
        strstr(failure->message, "Database does not exist"))
        failure->code = FAULT_UNKNOWN_DATABASE;
    return fault_pass(fault, failure);
}

static void close_connection(Connection *connection)
{
    Hive *hive = hive_of(connection);
    g_autoptr(Arena) arena = arena_new();

    connection->deadline = g_get_monotonic_time() + HIVE_GRACE;
    hive_rollback(connection);
    if (hive->session) {
        hive_call(hive, "CloseSession", hive->session, arena, NULL);
        g_string_free(hive->session, true);
    }
    hive_wire_close(&hive->wire);
    g_free(hive->database);
    g_free(hive);
}

static bool log_in(Hive *hive, const Url *url, const Login *login, Fault **fault)
{
    if (!check_parameters(url, fault))
        return false;
    if (!hive_wire_connect(&hive->wire, host_of(url),
                           url->port ? url->port : url->driver->default_port, fault))
        return false;
    if (!start_tls(hive, url, login, fault) || !open_session(hive, url, login, fault))
        return false;
    return identify_server(&hive->base, fault) && set_up_session(hive, fault);
}

static Connection *open_connection(const Url *url, const Login *login, gint64 deadline,
                                   Fault **fault)
{
    Hive *hive = g_new(Hive, 1);

    *hive = (Hive){ .base = { url->driver, &hive_dialect, .deadline = deadline },
                    .wire = { &hive->base, .socket = -1 },
                    .database = g_strdup(url->database ? url->database : "default") };
    if (!log_in(hive, url, login, fault)) {
        close_connection(&hive->base);
        return NULL;
    }
    hive->wire.interrupt_grace = HIVE_GRACE;
    return &hive->base;
}

static bool reset(Connection *connection, Fault **fault)
{
    return !hive_of(connection)->session_has_changed ||
           fault_set(fault, FAULT_UNAVAILABLE, "Hive cannot reset a session");
}

static bool set_timeouts(Connection *connection, const Timeouts *timeouts,
                         G_GNUC_UNUSED Fault **fault)
{
    hive_of(connection)->statement_timeout = timeouts->statement_timeout;
    return true;
}

static bool in_transaction(Connection *connection)
{
    return hive_of(connection)->in_transaction;
}

static bool lacks_transactions(const Login *login G_GNUC_UNUSED)
{
    return true;
}

const Driver hive_driver = {
    .name = "hive",
    .schemes = (const char *const[]){ "hive2:", "jdbc:hive2:", NULL },
    .default_port = 10000,
    .parse_url = parse_url,
    .lacks_transactions = lacks_transactions,
    .open = open_connection,
    .close = close_connection,
    .ping = identify_server,
    .reset = reset,
    .set_timeouts = set_timeouts,
    .begin = hive_begin,
    .commit = hive_commit,
    .rollback = hive_rollback,
    .in_transaction = in_transaction,
    .describe = hive_describe,
    .list_tables = hive_list_tables,
    .define_table = hive_define_table,
    .run = hive_run,
    .bulk = hive_hold_rows,
};
