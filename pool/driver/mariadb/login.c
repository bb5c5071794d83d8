#include "pool/driver/mariadb/login.h"

#include <glib-unix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/tls.h"
#include "pool/driver/mariadb/types.h"

enum {
    /* 512 connections stay within the server's default max_prepared_stmt_count. */
    PREPARED_STATEMENTS = 30,
    KEEPALIVE_IDLE_SECONDS = 30,
    KEEPALIVE_INTERVAL_SECONDS = 5,
};

static const GTimeSpan KILL_TIMEOUT = G_TIME_SPAN_SECOND;

/* The whole sql_mode is given, since several of the others change what a value means. */
static const char SET_UP[] =
    "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, completion_type = 'NO_CHAIN',"
    " sql_auto_is_null = 0, sql_mode = 'STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,"
    "ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION';"
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;"
    "SELECT @@max_allowed_packet, CONCAT(@@hostname, ':', @@port),"
    " CONCAT_WS('/', DATABASE(), '' /*M! , CURRENT_ROLE() */ /*!80000 , CURRENT_ROLE() */),"
    " CONNECTION_ID(), UUID_SHORT() >> 24";

enum {
    FACT_MAX_PACKET,
    FACT_SERVER,
    FACT_SCOPE,
    FACT_ID,
    FACT_START, /* UUID_SHORT() holds the time at which the server started */
};

static void release_statement(void *prepared, void *owner G_GNUC_UNUSED)
{
    mysql_stmt_close(((Prepared *)prepared)->statement);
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

static Session *session_new(const Url *url, const char *directory, gint64 deadline)
{
    Session *self = g_new0(Session, 1);

    self->base.driver = url->driver;
    self->base.deadline = deadline;
    self->mysql = mysql_init(NULL);
    self->url = url_copy(url);
    self->directory = g_strdup(directory);
    self->parameters = mariadb_parameters(self->url);
    self->statements = statement_cache_new(PREPARED_STATEMENTS, release_statement, NULL);
    self->held = g_string_new(NULL);
    return self;
}

static void session_free(Session *self)
{
    session_enter(self, NULL);
    /* Nothing that is left to say is worth a wait. */
    self->base.broken = true;
    mysql_close(self->mysql);
    statement_cache_free(self->statements);
    g_clear_pointer(&self->foreign_keys, g_ptr_array_unref);
    g_free(self->foreign_keys_schema);
    g_string_free(self->held, true);
    url_free(self->url);
    g_free(self->directory);
    g_free(self->server);
    g_free(self->start);
    g_free(self->id);
    g_free(self->scope);
    g_free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

static bool uses_tcp(const Url *url)
{
    return url->host ? url->host[0] != '/' : url->port != 0;
}

static void configure(Session *self)
{
    MYSQL *mysql = self->mysql;
    bool tcp = uses_tcp(self->url);

    mysql_optionsv(mysql, MYSQL_OPT_PROTOCOL,
                   &(unsigned int){ tcp ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET });
    mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    /* Otherwise a server could answer a query by asking for any file of ours. */
    mysql_optionsv(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned int){ 0 });
    mysql_optionsv(mysql, MARIADB_OPT_IO_WAIT, session_wait);
    mysql_optionsv(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "penstock");
    tls_configure(self, tcp);
}

/* A host that vanishes is then noticed in about a minute, not in two hours. */
static void shorten_keepalive(int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEPALIVE_IDLE_SECONDS }, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ KEEPALIVE_INTERVAL_SECONDS },
               sizeof(int));
}

static bool log_in(Session *self, Fault **fault)
{
    const Url *url = self->url;
    bool tcp = uses_tcp(url);
    unsigned long abilities = 0;

    configure(self);
    session_enter(self, NULL);
    /* With no password at all the library would take one from the environment. */
    if (!mysql_real_connect(self->mysql, tcp ? url->host : NULL, url->user,
                            url->password ? url->password : "", url->database, url->port,
                            tcp ? NULL : url->host, CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS))
        return session_fail(self, fault);

    /* Otherwise TLS would go on waiting by itself. */
    g_unix_set_fd_nonblocking(mysql_get_socket(self->mysql), true, NULL);
    if (tcp)
        shorten_keepalive(mysql_get_socket(self->mysql));
    mariadb_get_infov(self->mysql, MARIADB_CONNECTION_EXTENDED_SERVER_CAPABILITIES, &abilities);
    self->binds_arrays = abilities & (MARIADB_CLIENT_STMT_BULK_OPERATIONS >> 32);
    self->is_mariadb = mariadb_connection(self->mysql);
    self->base.dialect = self->is_mariadb ? &mariadb_dialect : &mysql_dialect;
    self->logged_in = true;
    return true;
}

/* Returns one row of facts. */
static Rows *set_up(Session *self, Fault **fault)
{
    g_autoptr(Rows) rows = session_fetch(self, SET_UP, fault);

    if (rows && (rows->len != 1 || !((char **)rows->pdata[0])[FACT_ID])) {
        fault_set(fault, FAULT_UNAVAILABLE, "the server did not tell its settings");
        return NULL;
    }
    return g_steal_pointer(&rows);
}

static Session *session_open(const Url *url, const char *directory, gint64 deadline, Fault **fault)
{
    g_autoptr(Session) self = session_new(url, directory, deadline);
    g_autoptr(Rows) rows = log_in(self, fault) ? set_up(self, fault) : NULL;

    if (!rows)
        return NULL;
    char **facts = rows->pdata[0];
    self->max_packet = g_ascii_strtoull(facts[FACT_MAX_PACKET], NULL, 10);
    self->server = g_strdup(facts[FACT_SERVER]);
    self->scope = g_strdup(facts[FACT_SCOPE]);
    self->start = g_strdup(facts[FACT_START]);
    self->id = g_strdup(facts[FACT_ID]);
    return g_steal_pointer(&self);
}

Connection *mariadb_open(const Url *url, const Login *login, gint64 deadline, Fault **fault)
{
    return (Connection *)session_open(url, login->directory, deadline, fault);
}

SessionState mariadb_inspect(Connection *observer, const Connection *subject)
{
    /* A user always sees its own sessions. MariaDB and MySQL differ in the names of the states. */
    static const char sql[] =
        "SELECT id FROM information_schema.processlist WHERE command <> 'Sleep'"
        " AND COALESCE(state, '') NOT IN ('Reading from net', 'Writing to net',"
        "  'Receiving from client', 'Sending to client') AND id IN (?, ?)";
    Session *self = (Session *)observer;
    const Session *silent = (const Session *)subject;

    if (!g_str_equal(self->server, silent->server))
        return SESSION_UNKNOWN;

    g_autoptr(Rows) rows = session_query(self, NULL, sql, self->id, silent->id, NULL);
    /* A proxy that hides even the session that asks has numbers of its own. */
    if (!rows || rows->len == 0)
        return SESSION_UNKNOWN;
    return rows->len > 1 ? SESSION_WORKING : SESSION_IDLE;
}

/* The server notices a closed socket only when it next uses it, and keeps its locks till then. */
static void kill_on_server(const Session *victim)
{
    g_autoptr(Session) killer =
        session_open(victim->url, victim->directory, g_get_monotonic_time() + KILL_TIMEOUT, NULL);

    /* Behind a balancer, or after a restart, the same number is someone else's session. */
    if (killer && g_str_equal(killer->server, victim->server) &&
        g_str_equal(killer->start, victim->start)) {
        session_hold(killer, "KILL %lu", mysql_thread_id(victim->mysql));
        session_execute(killer, NULL, NULL);
    }
}

void mariadb_close(Connection *connection)
{
    Session *self = (Session *)connection;

    if (self->left_running)
        kill_on_server(self);
    session_free(self);
}

bool mariadb_reset(Connection *connection, Fault **fault)
{
    Session *self = (Session *)connection;

    if (!session_enter(self, fault))
        return false;
    statement_cache_clear(self->statements);
    g_string_truncate(self->held, 0);
    self->timeouts_known = self->in_transaction = self->in_snapshot = false;
    if (mysql_reset_connection(self->mysql) != 0)
        return session_fail(self, fault);

    g_autoptr(Rows) rows = set_up(self, fault);
    if (!rows)
        return false;
    char **facts = rows->pdata[0];
    return g_str_equal(facts[FACT_SCOPE], self->scope) ||
           fault_set(fault, FAULT_UNAVAILABLE, "the session changed database or role");
}
