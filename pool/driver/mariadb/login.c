#include "pool/driver/mariadb/login.h"

#include <glib-unix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "pool/driver/dialect_mysql.h"
#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/scope.h"
#include "pool/driver/mariadb/types.h"
#include "pool/driver/mariadb/wire.h"

enum {
    /* 512 connections stay within the server's default max_prepared_stmt_count. */
    PREPARED_STATEMENTS = 30,
    KEEPALIVE_IDLE_SECONDS = 30,
    KEEPALIVE_INTERVAL_SECONDS = 5,
};

static const GTimeSpan KILL_TIMEOUT = G_TIME_SPAN_SECOND;

static const char SET_UP[] =
    "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, completion_type = 'NO_CHAIN',"
    " sql_auto_is_null = 0, sql_mode = " MYSQL_SQL_MODE ";"
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;"
    "SELECT @@max_allowed_packet, CONCAT(@@hostname, ':', @@port),"
    " DATABASE(), CONCAT_WS('', '' /*M! , CURRENT_ROLE() */ /*!80000 , CURRENT_ROLE() */),"
    " CONNECTION_ID(), UUID_SHORT() >> 24";

enum {
    FACT_MAX_PACKET,
    FACT_SERVER,
    FACT_DATABASE,
    FACT_ROLE,
    FACT_ID,
    FACT_START, /* UUID_SHORT() holds the time at which the server started */
};

static void release_statement(void *prepared, void *owner G_GNUC_UNUSED)
{
    mysql_stmt_close(((MariadbPrepared *)prepared)->statement);
    g_free(prepared);
}

static Url *url_copy(const Url *url)
{
    Url *copy = g_memdup2(url, sizeof *url);

    copy->host = g_strdup(url->host);
    copy->database = g_strdup(url->database);
    copy->user = g_strdup(url->user);
    copy->password = g_strdup(url->password);
    g_hash_table_ref(copy->parameters);
    return copy;
}

static Mariadb *connection_new(const Url *url, const char *directory, gint64 deadline)
{
    Mariadb *maria = g_new0(Mariadb, 1);

    maria->base.driver = url->driver;
    maria->base.deadline = deadline;
    maria->mysql = mysql_init(NULL);
    maria->url = url_copy(url);
    maria->directory = g_strdup(directory);
    maria->settings = mariadb_settings(maria->url);
    maria->statements = statement_cache_new(PREPARED_STATEMENTS, release_statement, NULL);
    maria->held = g_string_new(NULL);
    return maria;
}

static void connection_free(Mariadb *maria)
{
    mariadb_enter(maria, NULL);
    /* So that mysql_close does not wait for the server. */
    maria->base.broken = true;
    mysql_close(maria->mysql);
    statement_cache_free(maria->statements);
    g_clear_pointer(&maria->foreign_keys, g_ptr_array_unref);
    g_free(maria->foreign_keys_schema);
    g_string_free(maria->held, true);
    url_free(maria->url);
    g_free(maria->directory);
    g_free(maria->server);
    g_free(maria->start);
    g_free(maria->id);
    g_free(maria->login_database);
    g_free(maria->login_role);
    g_free(maria->sent_scope);
    g_free(maria);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mariadb, connection_free)

static bool uses_tcp(const Url *url)
{
    return url->host ? url->host[0] != '/' : url->port != 0;
}

static void configure(Mariadb *maria)
{
    MYSQL *mysql = maria->mysql;
    bool tcp = uses_tcp(maria->url);

    mysql_optionsv(mysql, MYSQL_OPT_PROTOCOL,
                   &(unsigned int){ tcp ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET });
    mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    /* Otherwise a server could answer a query by asking for any file of ours. */
    mysql_optionsv(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned int){ 0 });
    mysql_optionsv(mysql, MARIADB_OPT_IO_WAIT, mariadb_wait);
    mysql_optionsv(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "penstock");
    mariadb_configure_tls(maria, tcp);
}

/* A host that vanishes is then noticed in about a minute, not in two hours. */
static void shorten_keepalive(int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEPALIVE_IDLE_SECONDS }, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ KEEPALIVE_INTERVAL_SECONDS },
               sizeof(int));
}

static bool log_in(Mariadb *maria, Fault **fault)
{
    const Url *url = maria->url;
    bool tcp = uses_tcp(url);
    unsigned long abilities = 0;

    configure(maria);
    mariadb_enter(maria, NULL);
    /* With no password at all the library would take one from the environment. */
    if (!mysql_real_connect(maria->mysql, tcp ? url->host : NULL, url->user,
                            url->password ? url->password : "", url->database, url->port,
                            tcp ? NULL : url->host, CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS))
        return mariadb_fail(maria, fault);

    /* Otherwise TLS would go on waiting by itself. */
    g_unix_set_fd_nonblocking(mysql_get_socket(maria->mysql), true, NULL);
    if (tcp)
        shorten_keepalive(mysql_get_socket(maria->mysql));
    mariadb_get_infov(maria->mysql, MARIADB_CONNECTION_EXTENDED_SERVER_CAPABILITIES, &abilities);
    maria->binds_arrays = abilities & (MARIADB_CLIENT_STMT_BULK_OPERATIONS >> 32);
    maria->is_mariadb = mariadb_connection(maria->mysql);
    maria->base.dialect = maria->is_mariadb ? &mariadb_dialect : &mysql_dialect;
    maria->logged_in = true;
    return true;
}

/* Returns one row of facts. */
static Rows *set_up(Mariadb *maria, Fault **fault)
{
    g_autoptr(Rows) rows = mariadb_fetch(maria, SET_UP, fault);

    if (rows && (rows->len != 1 || !rows_at(rows, 0)[FACT_ID])) {
        fault_set(fault, FAULT_UNAVAILABLE, "the server did not tell its settings");
        return NULL;
    }
    return g_steal_pointer(&rows);
}

static Mariadb *connect_to_server(const Url *url, const char *directory, gint64 deadline,
                                  Fault **fault)
{
    g_autoptr(Mariadb) maria = connection_new(url, directory, deadline);
    g_autoptr(Rows) rows = log_in(maria, fault) ? set_up(maria, fault) : NULL;

    if (!rows)
        return NULL;
    char **facts = rows->pdata[0];
    maria->max_packet = g_ascii_strtoull(facts[FACT_MAX_PACKET], NULL, 10);
    maria->server = g_strdup(facts[FACT_SERVER]);
    maria->login_database = g_strdup(facts[FACT_DATABASE]);
    maria->login_role = g_strdup(facts[FACT_ROLE]);
    maria->start = g_strdup(facts[FACT_START]);
    maria->id = g_strdup(facts[FACT_ID]);
    return g_steal_pointer(&maria);
}

Connection *mariadb_open(const Url *url, const Login *login, gint64 deadline, Fault **fault)
{
    return (Connection *)connect_to_server(url, login->directory, deadline, fault);
}

BackendState mariadb_inspect(Connection *observer, const Connection *subject)
{
    /* A user always sees its own sessions. */
    static const char sql[] = "SELECT id FROM " MYSQL_WORKING_SESSIONS " AND id IN (?, ?)";
    Mariadb *maria = mariadb_of(observer);
    const Mariadb *silent = (const Mariadb *)subject;

    if (!g_str_equal(maria->server, silent->server))
        return BACKEND_UNKNOWN;

    g_autoptr(Rows) rows = mariadb_query(maria, NULL, sql, maria->id, silent->id, NULL);
    /* A proxy that hides even the session that asks has numbers of its own. */
    if (!rows || rows->len == 0)
        return BACKEND_UNKNOWN;
    return rows->len > 1 ? BACKEND_WORKING : BACKEND_IDLE;
}

void mariadb_terminate(Connection *observer, const Connection *subject)
{
    Mariadb *killer = mariadb_of(observer);
    const Mariadb *victim = (const Mariadb *)subject;

    /* Behind a balancer, or after a restart, the same number is someone else's session. */
    if (g_str_equal(killer->server, victim->server) && g_str_equal(killer->start, victim->start)) {
        mariadb_hold(killer, "KILL %lu", mysql_thread_id(victim->mysql));
        mariadb_execute(killer, NULL, NULL);
    }
}

/* The server notices a closed socket only when it next uses it, and keeps its locks till then. */
static void kill_on_server(const Mariadb *victim)
{
    g_autoptr(Mariadb) killer = connect_to_server(victim->url, victim->directory,
                                                  g_get_monotonic_time() + KILL_TIMEOUT, NULL);

    if (killer)
        mariadb_terminate(&killer->base, &victim->base);
}

void mariadb_close(Connection *connection)
{
    Mariadb *maria = mariadb_of(connection);

    if (maria->left_running)
        kill_on_server(maria);
    connection_free(maria);
}

bool mariadb_reset(Connection *connection, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);

    if (!mariadb_enter(maria, fault))
        return false;
    statement_cache_clear(maria->statements);
    g_string_truncate(maria->held, 0);
    maria->held_scope_size = 0;
    maria->timeouts_known = maria->in_transaction = maria->in_snapshot = false;
    if (mysql_reset_connection(maria->mysql) != 0)
        return mariadb_fail(maria, fault);

    g_autoptr(Rows) rows = set_up(maria, fault);
    if (!rows)
        return false;
    char **facts = rows->pdata[0];
    mariadb_forget_scope(maria);
    /* What one tenant's scope has set, the next one's sets again. */
    bool database_is_right =
        maria->has_left_database || g_str_equal(facts[FACT_DATABASE], maria->login_database);
    bool role_is_right = maria->has_left_role || g_str_equal(facts[FACT_ROLE], maria->login_role);
    return (database_is_right && role_is_right) ||
           fault_set(fault, FAULT_UNAVAILABLE, "the session changed database or role");
}
