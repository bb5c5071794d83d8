#include "pool/driver/postgres/login/login.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/postgres/errors.h"
#include "pool/driver/postgres/login/kerberos.h"
#include "pool/driver/postgres/login/settings.h"
#include "pool/driver/postgres/login/url.h"
#include "pool/driver/postgres/reset.h"
#include "pool/driver/postgres/transaction.h"
#include "pool/driver/postgres/types.h"
#include "pool/driver/postgres/wire.h"
#include "src/core/option.h"

enum {
    STATEMENTS_KEPT = 128,

    VERSION_WITH_ON_CONFLICT = 90500,
};

#define DIALECT(dialect_name, steps, pooled)                                                       \
    {                                                                                              \
        .name = (dialect_name), POSTGRES_DIALECT("$1"), .numbered_parameter = "$",                 \
        .returning_steps = (steps), .shares_session = (pooled), .append_type = pg_append_type,     \
        .has_infinities = true,                                                                    \
    }

enum {
    POSTGRES_RETURNS = 1 << STEP_INSERT | 1 << STEP_UPDATE | 1 << STEP_DELETE,
    /* Its append-optimized tables return nothing from an update or a delete. */
    GREENPLUM_RETURNS = 1 << STEP_INSERT,
};

/* Each directly, and behind a pooler. */
const Dialect postgres_dialects[] = {
    DIALECT("PostgreSQL", POSTGRES_RETURNS, false),
    DIALECT("PostgreSQL", POSTGRES_RETURNS, true),
};
static const Dialect greenplum_dialects[] = {
    DIALECT("Greenplum", GREENPLUM_RETURNS, false),
    DIALECT("Greenplum", GREENPLUM_RETURNS, true),
};

/* libpq takes the last value that it is given for a keyword. */
typedef struct {
    GPtrArray *keywords;
    GPtrArray *values;
    bool with_options;
} ConnectKeywords;

static void add_setting(void *keyword, void *value, void *data)
{
    ConnectKeywords *settings = data;
    bool is_ours =
        g_str_equal(keyword, PARAMETER_UNPREPARED) || g_str_equal(keyword, PARAMETER_POOL_MODE);
    bool is_left_out = !settings->with_options && g_str_equal(keyword, "options");

    if (value && !is_ours && !is_left_out) {
        g_ptr_array_add(settings->keywords, keyword);
        g_ptr_array_add(settings->values, value);
    }
}

static PGconn *start_connecting(const Url *url, const char *host, const char *port,
                                bool with_options)
{
    g_autoptr(GPtrArray) keywords = g_ptr_array_new_null_terminated(16, NULL, true);
    g_autoptr(GPtrArray) values = g_ptr_array_new_null_terminated(16, NULL, true);
    ConnectKeywords settings = { keywords, values, with_options };

    add_setting("fallback_application_name", "penstock", &settings);
    /* A server that vanishes is noticed within a minute, where the system's default takes hours. */
    add_setting("keepalives_idle", "30", &settings);
    add_setting("keepalives_interval", "10", &settings);
    add_setting("keepalives_count", "3", &settings);
    g_hash_table_foreach(url->parameters, add_setting, &settings);
    add_setting("host", (char *)host, &settings);
    add_setting("port", (char *)port, &settings);
    add_setting("dbname", url->database, &settings);
    add_setting("user", url->user, &settings);
    add_setting("password", url->password, &settings);
    add_setting("client_encoding", "UTF8", &settings);
    return PQconnectStartParams((const char **)keywords->pdata, (const char **)values->pdata,
                                false);
}

static void drop_notice(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const PGresult *notice)
{
}

static bool connect_to(Postgres *pg, const Url *url, const char *host, const char *port,
                       Fault **fault)
{
    PQfinish(pg->conn);
    pg->conn = start_connecting(url, host, port, !pg->pooled);
    pg->base.broken = false;
    PQsetNoticeReceiver(pg->conn, drop_notice, NULL);
    PQsetErrorVerbosity(pg->conn, PQERRORS_VERBOSE);

    for (PostgresPollingStatusType step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;) {
        if (step == PGRES_POLLING_FAILED || PQstatus(pg->conn) == CONNECTION_BAD)
            return pg_fail_login(pg->conn, fault);
        int ready = pg_poll(pg, step == PGRES_POLLING_READING ? POLLIN : POLLOUT, fault);
        if (ready < 0)
            return fault_prefix(fault, "login at %s:%s: ", PQhost(pg->conn), PQport(pg->conn));
        if (ready)
            step = PQconnectPoll(pg->conn);
    }
    PQsetErrorVerbosity(pg->conn, PQERRORS_TERSE);
    return PQsetnonblocking(pg->conn, true) == 0 || pg_fail_connection(pg, fault);
}

/* Unless it may block, libpq never leaves a silent host, so each gets a share of the time here. */
static bool connect_to_any(Postgres *pg, const Url *url, gint64 deadline, Fault **fault)
{
    const char *host_list = g_hash_table_lookup(url->parameters, "host");
    const char *port_list = g_hash_table_lookup(url->parameters, "port");
    g_autofree char *port = url->port ? g_strdup_printf("%d", url->port) : NULL;

    pg->base.deadline = deadline;
    if (!host_list || !*host_list)
        return connect_to(pg, url, url->host, port, fault);

    g_auto(GStrv) hosts = g_strsplit(host_list, ",", -1);
    g_auto(GStrv) ports = g_strsplit(port_list ? port_list : "", ",", -1);
    guint count = g_strv_length(hosts);
    for (guint i = 0; i < count; i++) {
        gint64 now = g_get_monotonic_time();
        pg->base.deadline = deadline ? now + (deadline - now) / (count - i) : 0;
        fault_clear(fault);
        if (connect_to(pg, url, hosts[i], g_strv_length(ports) == count ? ports[i] : port, fault))
            return true;
    }
    return false;
}

/* PgBouncer refuses start-up options that it cannot keep track of, which shows that it is there. */
static bool pooler_refused_options(const Fault *refusal)
{
    return strstr(refusal->message, "unsupported startup parameter");
}

/* Returns libpq's `options`, from wherever it took them. */
static char *connect_with_options(Postgres *pg, const Url *url, gint64 deadline, Fault **fault)
{
    g_autoptr(Fault) refusal = NULL;

    if (connect_to_any(pg, url, deadline, &refusal))
        return g_strdup(PQoptions(pg->conn));
    if (!pooler_refused_options(refusal)) {
        fault_pass(fault, g_steal_pointer(&refusal));
        return NULL;
    }

    g_autofree char *options = g_strdup(PQoptions(pg->conn));
    pg->pooled = true;
    return connect_to_any(pg, url, deadline, fault) ? g_steal_pointer(&options) : NULL;
}

static bool note_server(Postgres *pg, const Rows *rows, bool *is_greenplum, Fault **fault)
{
    enum {
        ISOLATION,
        VERSION_TEXT,
        PID,
        NOW,
        SERVER_START
    };
    if (rows->len == 0 || !pg_check_shape(pg, rows, "xxxxx", NULL))
        return pg_fail_shape(pg, fault);

    char **row = rows_at(rows, 0);
    pg->stricter_default = !g_str_has_prefix(row[ISOLATION], "read ");
    *is_greenplum |= strstr(row[VERSION_TEXT], "Greenplum") != NULL;
    pg->backend = (Backend){
        .pid = (int)catalog_number(row[PID], 0),
        .seen_at = catalog_number(row[NOW], 0),
        .server_start = catalog_number(row[SERVER_START], 0),
    };
    return pg->backend.pid != 0 || pg_fail_shape(pg, fault);
}

/* This changes nothing, since the session may yet prove to be shared. */
static bool probe_server(Postgres *pg, bool *is_greenplum, Fault **fault)
{
    static const char sql[] = "SELECT current_setting('default_transaction_isolation'), version(),"
                              " pg_backend_pid(), floor(extract(epoch FROM now()))::bigint,"
                              " floor(extract(epoch FROM pg_postmaster_start_time()))::bigint";
    g_autoptr(Rows) rows = rows_new();
    RowCollector collector = rows_collector(rows);
    g_autoptr(Fault) cause = NULL;

    if (pg_script(pg, sql, &collector.sink, &cause))
        return note_server(pg, rows, is_greenplum, fault);
    if (cause->code != FAULT_TIMEOUT)
        return fault_pass(fault, g_steal_pointer(&cause));
    fault_set(fault, FAULT_POOL_EXHAUSTED, "the login succeeded, but no session answered in time");
    return fault_hint(fault, "a pooler in front of PostgreSQL may have no free connection");
}

/* A pooler that moves its clients between sessions has to make up their keys for cancelling. */
static bool is_behind_pooler(const Postgres *pg, const Url *url)
{
    const char *mode = g_hash_table_lookup(url->parameters, PARAMETER_POOL_MODE);

    if (pg->pooled)
        return true;
    return mode ? g_str_equal(mode, "transaction") : PQbackendPID(pg->conn) != pg->backend.pid;
}

static bool read_dialect(const Url *url, const char *name, bool *is_greenplum, Fault **fault)
{
    *is_greenplum = name ? g_ascii_strcasecmp(name, "greenplum") == 0
                         : g_str_equal(url->scheme, GREENPLUM_SCHEME);
    if (!name || *is_greenplum || g_ascii_strcasecmp(name, "postgresql") == 0)
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "dialect %s does not go with this URL", QUOTED(name));
    return fault_hint(fault, "use postgresql or greenplum, or leave it out");
}

static void retire_statement(void *prepared, void *pg)
{
    g_ptr_array_add(((Postgres *)pg)->evicted, prepared);
}

static void adapt_to_server(Postgres *pg, const Url *url, bool is_greenplum)
{
    pg->pooled = is_behind_pooler(pg, url);
    /* Another client of the pooler may have left any default behind. */
    pg->stricter_default |= pg->pooled;
    pg->base.dialect = &(is_greenplum ? greenplum_dialects : postgres_dialects)[pg->pooled];
    pg->has_on_conflict = PQserverVersion(pg->conn) >= VERSION_WITH_ON_CONFLICT && !is_greenplum;
    if (!pg->pooled && !g_hash_table_contains(url->parameters, PARAMETER_UNPREPARED))
        pg->statements = statement_cache_new(STATEMENTS_KEPT, retire_statement, pg);
}

static bool log_in(Postgres *pg, const Url *url, const Login *login, gint64 deadline, Fault **fault)
{
    g_autoptr(KerberosIdentity) identity = NULL;
    bool is_greenplum;

    if (!read_dialect(url, login->dialect, &is_greenplum, fault))
        return false;
    /* The server would cut the name short, and so could give two tenants one database. */
    if (url->database && strlen(url->database) > POSTGRES_MAX_NAME_BYTES)
        return fault_set(fault, FAULT_UNKNOWN_DATABASE,
                         "no PostgreSQL database has a name of more than %d bytes",
                         POSTGRES_MAX_NAME_BYTES);
    if ((login->kerberos_principal || login->kerberos_keytab) &&
        !(identity = kerberos_log_in(login->kerberos_principal, login->kerberos_keytab, fault)))
        return false;

    g_autofree char *options = connect_with_options(pg, url, deadline, fault);
    pg->base.deadline = deadline;
    if (!options || !probe_server(pg, &is_greenplum, fault))
        return false;
    adapt_to_server(pg, url, is_greenplum);
    if (!pg_choose_settings(pg, options, login->init_sql, fault))
        return false;
    pg->base.deadline = 0;
    return true;
}

Connection *pg_open(const Url *url, const Login *login, gint64 deadline, Fault **fault)
{
    Postgres *pg = g_new0(Postgres, 1);

    pg->base.driver = url->driver;
    pg->held = g_ptr_array_new_with_free_func(g_free);
    pg->evicted = g_ptr_array_new_with_free_func(g_free);
    pg->scratch = g_string_new(NULL);
    pg->settings = g_ptr_array_new_null_terminated(8, g_free, true);
    g_snprintf(pg->token, sizeof pg->token, "penstock_%08x%08x", g_random_int(), g_random_int());

    if (log_in(pg, url, login, deadline, fault))
        return &pg->base;
    pg_close(&pg->base);
    return NULL;
}

/* Waits for the server to close its end too, since until then the session counts in its limit. */
static void hang_up(Postgres *pg)
{
    enum {
        MAX_MILLISECONDS = 1000
    };
    bool idle = !pg->base.broken && PQstatus(pg->conn) == CONNECTION_OK;
    struct pollfd socket = { .fd = idle ? fcntl(PQsocket(pg->conn), F_DUPFD_CLOEXEC, 0) : -1,
                             .events = POLLRDHUP };

    PQfinish(pg->conn);
    if (socket.fd >= 0) {
        poll(&socket, 1, MAX_MILLISECONDS);
        close(socket.fd);
    }
}

void pg_close(Connection *connection)
{
    Postgres *pg = postgres_of(connection);

    connection->broken |= pg->open_copy || pg->open_exchange;
    pg_finish_deferred(pg, NULL);
    hang_up(pg);
    statement_cache_free(pg->statements);
    g_ptr_array_unref(pg->evicted);
    g_ptr_array_unref(pg->held);
    g_ptr_array_unref(pg->settings);
    g_string_free(pg->scratch, true);
    g_free(pg);
}

bool pg_reset(Connection *connection, Fault **fault)
{
    Postgres *pg = postgres_of(connection);

    /* The session has gone back to the pooler, and the next one is someone else's to reset. */
    if (pg->pooled || pg_quick_reset(pg))
        return true;
    if (!pg_script(pg, "DISCARD ALL", NULL, fault))
        return false;
    pg_drop_notifications(pg);
    pg_prepare_session_check(pg);
    return pg_apply_settings(pg, fault);
}
