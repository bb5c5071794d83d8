#include "pool/driver/odbc/login/login.h"

#include "pool/driver/advisory_lock.h"
#include "pool/driver/odbc/catalog.h"
#include "pool/driver/odbc/errors.h"
#include "pool/driver/odbc/execute.h"
#include "pool/driver/odbc/login/attributes.h"
#include "src/core/option.h"

enum {
    CACHED_STATEMENTS = 32
};

static const char *info_text(Odbc *odbc, SQLUSMALLINT item)
{
    g_autofree char *text = api_info(odbc->wide, odbc->handle, item);

    return g_string_chunk_insert(odbc->strings, text);
}

/* The first type that the driver lists for each of ODBC's codes is its closest. */
static void learn_type(Odbc *odbc, char **row)
{
    enum {
        NAME,
        CODE,
        SIZE
    };
    static const struct {
        SQLSMALLINT code;
        DdlType type;
        const char *brackets;
    } wanted[] = {
        { SQL_INTEGER, DDL_INTEGER },
        { SQL_BIGINT, DDL_BIGINT },
        { SQL_DECIMAL, DDL_DECIMAL, "(#)" },
        { SQL_NUMERIC, DDL_DECIMAL, "(#)" },
        { SQL_DOUBLE, DDL_DOUBLE },
        { SQL_FLOAT, DDL_DOUBLE },
        { SQL_VARCHAR, DDL_VARCHAR, "(#)" },
        { SQL_LONGVARCHAR, DDL_TEXT },
        { SQL_VARBINARY, DDL_VARBINARY, "(#)" },
        { SQL_LONGVARBINARY, DDL_BLOB },
        { SQL_TYPE_DATE, DDL_DATE },
        { SQL_TYPE_TIMESTAMP, DDL_TIMESTAMP },
    };
    Ddl *ddl = &odbc->profile.ddl;
    int64_t size = row[SIZE] ? g_ascii_strtoll(row[SIZE], NULL, 10) : 0;

    for (size_t i = 0; row[NAME] && row[CODE] && i < G_N_ELEMENTS(wanted); i++) {
        DdlType type = wanted[i].type;
        if (g_ascii_strtoll(row[CODE], NULL, 10) != wanted[i].code || ddl->names[type])
            continue;
        g_autofree char *name = g_strconcat(row[NAME], wanted[i].brackets, NULL);
        ddl->names[type] = g_string_chunk_insert(odbc->strings, name);
        if (type == DDL_DECIMAL)
            ddl->max_digits = size;
        if (type == DDL_VARCHAR)
            ddl->max_length = MIN(size, INT_MAX);
    }
}

static bool learn_types(Odbc *odbc, Fault **fault)
{
    g_autoptr(Rows) rows = odbc_list(odbc, LIST_TYPES, &(TableName){ 0 }, fault);

    for (guint i = 0; rows && i < rows->len; i++)
        learn_type(odbc, rows->pdata[i]);
    return rows != NULL;
}

static void learn_generic_sql(Odbc *odbc)
{
    Dialect *dialect = &odbc->profile.dialect;
    const char *quote = info_text(odbc, SQL_IDENTIFIER_QUOTE_CHAR);
    SQLUINTEGER transactions = api_info_number(odbc->handle, SQL_TXN_CAPABLE, true);

    if (g_ascii_ispunct(quote[0]))
        dialect->open_quote = dialect->close_quote = quote[0];
    dialect->has_transactions = transactions != SQL_TC_NONE;
    dialect->ddl_commits = transactions != SQL_TC_ALL;
}

static bool learn_schema_rules(Odbc *odbc, const Url *url, Fault **fault)
{
    g_autofree char *schema = attributes_get(url, "Schema");

    odbc->pattern_escape = info_text(odbc, SQL_SEARCH_PATTERN_ESCAPE);
    odbc->has_schemas =
        odbc->profile.own_schema || api_info_number(odbc->handle, SQL_SCHEMA_USAGE, false) != 0;
    odbc->own_schema = schema ? g_string_chunk_insert(odbc->strings, schema) : NULL;
    return odbc_read_own_schema(odbc, fault);
}

static bool start_session(Odbc *odbc, const Url *url, const Login *login, const Profile *profile,
                          Fault **fault)
{
    const char *engine = info_text(odbc, SQL_DBMS_NAME);

    if (!profile)
        profile = profile_detect(engine, info_text(odbc, SQL_DBMS_VER));
    odbc->profile = *profile;
    if (profile == &generic_profile) {
        odbc->profile.dialect.name = *engine ? engine : profile->dialect.name;
        learn_generic_sql(odbc);
    }
    if ((odbc->quirks & QUIRK_CANCELS_ALL) &&
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, odbc->handle, &odbc->decoy)))
        return odbc_fail(odbc, SQL_HANDLE_DBC, odbc->handle, false, fault);
    odbc->watchdog = watchdog_new(&odbc->base);
    if (!odbc->watchdog)
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot start a thread for the connection");
    if (profile == &postgres_profile && !pooler_adapt(odbc, url, login, fault))
        return false;
    if (!odbc_run_own(odbc, profile->session, fault) || !odbc_identify_session(odbc, fault))
        return false;
    if (!learn_schema_rules(odbc, url, fault))
        return false;
    return profile != &generic_profile || learn_types(odbc, fault);
}

void odbc_close(Connection *connection)
{
    Odbc *odbc = odbc_of(connection);

    /* The deadline is past, so the watchdog hangs up on any call that takes a few seconds. */
    odbc->base.deadline = g_get_monotonic_time();
    statement_cache_free(odbc->statements);
    if (odbc->watchdog)
        odbc_watch_call(odbc);
    if (odbc->decoy)
        SQLFreeHandle(SQL_HANDLE_STMT, odbc->decoy);
    /* A driver refuses to disconnect in the middle of a transaction. */
    if (odbc->connected && !SQL_SUCCEEDED(SQLDisconnect(odbc->handle))) {
        SQLEndTran(SQL_HANDLE_DBC, odbc->handle, SQL_ROLLBACK);
        SQLDisconnect(odbc->handle);
    }
    connection->broken = true;
    advisory_lock_release(connection);
    g_clear_pointer(&odbc->watchdog, watchdog_free);
    SQLFreeHandle(SQL_HANDLE_DBC, odbc->handle);
    SQLFreeHandle(SQL_HANDLE_ENV, odbc->environment);
    g_string_chunk_free(odbc->strings);
    g_free(odbc);
}

Connection *odbc_open(const Url *url, const Login *login, gint64 deadline, Fault **fault)
{
    const Profile *profile = login->dialect ? profile_named(login->dialect, fault) : NULL;

    if (login->dialect && !profile)
        return NULL;

    Odbc *odbc = g_new(Odbc, 1);
    *odbc = (Odbc){
        .base = { .driver = url->driver, .dialect = &odbc->profile.dialect, .deadline = deadline },
        .strings = g_string_chunk_new(256),
        .statements = statement_cache_new(CACHED_STATEMENTS, odbc_release_prepared, odbc),
        .timeouts = { NO_LIMIT, NO_LIMIT },
        .lock_timeout_sent = -1,
    };
    if (odbc_connect(odbc, url, login, fault) && start_session(odbc, url, login, profile, fault))
        return &odbc->base;
    odbc_close(&odbc->base);
    return NULL;
}

/* ODBC has no way to reset a session, so only one that is as it was can be lent again. */
bool odbc_reset(Connection *connection, Fault **fault)
{
    return !odbc_of(connection)->session_changed ||
           fault_set(fault, FAULT_UNAVAILABLE, "SQL may have changed the session");
}
