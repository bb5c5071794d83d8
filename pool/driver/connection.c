#include "pool/driver/connection.h"

#include "pool/driver/relay.h"
#include "pool/driver/scope.h"

/* How long a returned connection may take to roll back and reset before it is given up. */
static const GTimeSpan CLEAN_TIMEOUT = 10 * G_TIME_SPAN_SECOND;

static gint64 deadline_after(GTimeSpan timeout)
{
    return timeout > 0 ? g_get_monotonic_time() + timeout : 0;
}

static char *read_password(const char *path, Fault **fault)
{
    g_autoptr(GError) error = NULL;
    char *password;

    if (!g_file_get_contents(path, &password, NULL, &error)) {
        /* Worth a retry, since the file may be in the middle of a rotation. */
        fault_set(fault, FAULT_UNAVAILABLE, "password_file: %s", error->message);
        return NULL;
    }
    password[strcspn(password, "\r\n")] = '\0';
    return password;
}

static void override(char **field, const char *value)
{
    if (value) {
        g_free(*field);
        *field = g_strdup(value);
    }
}

static bool run_init_sql(Connection *connection, const char *sql, Fault **fault)
{
    /* Where sessions are shared, the driver repeats it in every transaction. */
    if (!sql || !*sql || connection->dialect->shares_session)
        return true;
    bool ran = connection->driver->run_script
                   ? connection->driver->run_script(connection, sql, fault)
                   : connection_execute(connection, sql, fault);
    if (!ran && fault)
        fault_blame_sql(*fault);
    return ran || fault_prefix(fault, "init_sql: ");
}

typedef struct {
    Login login;
    GStringChunk *strings;
} KeptLogin;

static Login *keep_login(const Login *login)
{
    KeptLogin *kept = g_new(KeptLogin, 1);
    Login *copy = &kept->login;
    const char **strings[] = {
        &copy->url,       &copy->user,        &copy->password,           &copy->password_file,
        &copy->dialect,   &copy->odbc_driver, &copy->kerberos_principal, &copy->kerberos_keytab,
        &copy->directory,
    };

    *kept = (KeptLogin){ *login, g_string_chunk_new(128) };
    copy->init_sql = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        if (*strings[i])
            *strings[i] = g_string_chunk_insert(kept->strings, *strings[i]);
    }
    return copy;
}

static void free_kept_login(Login *login)
{
    g_string_chunk_free(((KeptLogin *)login)->strings);
    g_free(login);
}

Connection *connection_open(const Login *login, Fault **fault)
{
    gint64 deadline = deadline_after(login->connect_timeout);
    g_autoptr(Url) url =
        login->odbc_driver ? url_parse_for_odbc(login->url, fault) : url_parse(login->url, fault);
    g_autofree char *from_file = NULL;

    if (!url || (login->password_file && !(from_file = read_password(login->password_file, fault))))
        return NULL;
    override(&url->user, login->user);
    override(&url->password, from_file ? from_file : login->password);

    g_autoptr(Connection) connection = url->driver->open(url, login, deadline, fault);
    if (!connection)
        return NULL;
    connection->deadline = deadline;
    if (!run_init_sql(connection, login->init_sql, fault))
        return NULL;
    connection->deadline = 0;
    connection->login = keep_login(login);
    return g_steal_pointer(&connection);
}

void connection_close(Connection *connection)
{
    if (!connection)
        return;
    Login *login = connection->login;
    if (connection->relay)
        connection->relay->free(connection->relay);
    connection->driver->close(connection);
    g_clear_pointer(&login, free_kept_login);
}

bool connection_execute(Connection *connection, const char *sql, Fault **fault)
{
    Call call = { &(Statement){ .sql = sql, .once = true } };

    return connection->driver->run(connection, &call, fault);
}

static bool gives_a_row(Connection *connection, const char *query, Fault **fault)
{
    Call call = { &(Statement){ .sql = query, .once = true } };

    if (!connection->driver->run(connection, &call, fault))
        return fault_prefix(fault, "validation_query: ");
    return call.count > 0 || fault_set(fault, FAULT_UNAVAILABLE, "validation_query gave no row");
}

bool connection_validate(Connection *connection, const char *query, GTimeSpan timeout,
                         Fault **fault)
{
    connection->deadline = deadline_after(timeout);
    bool valid = query && *query ? gives_a_row(connection, query, fault)
                                 : connection->driver->ping(connection, fault);
    connection->deadline = 0;
    return valid;
}

/* The ping shows the driver whether the relay has left a transaction open. */
static void take_back_from_relay(Connection *connection)
{
    connection->relay->free(connection->relay);
    connection->relay = NULL;
    connection->broken = !connection->driver->ping(connection, NULL);
}

bool connection_clean(Connection *connection, const Login *login)
{
    connection->isolation = ISOLATION_READ_COMMITTED;
    if (connection->broken || connection->interrupted)
        return false;

    connection->is_ending = false;
    connection->deadline = deadline_after(CLEAN_TIMEOUT);
    if (connection->relay)
        take_back_from_relay(connection);
    connection->driver->rollback(connection);
    connection_set_scope(connection, NULL);
    if (!connection->broken && connection->dirty) {
        bool was_reset = connection->driver->reset(connection, NULL);
        connection->dirty = false;
        connection->broken = !was_reset || !run_init_sql(connection, login->init_sql, NULL);
    }
    connection->deadline = 0;
    return !connection->broken;
}
