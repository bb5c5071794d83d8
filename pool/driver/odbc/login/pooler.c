/* psqlODBC behind a pooler, which may give each transaction another of PostgreSQL's sessions. */
#include <odbcinst.h>

#include "pool/driver/odbc/execute.h"
#include "pool/driver/odbc/login/attributes.h"
#include "pool/driver/odbc/login/login.h"

/* The URL's attribute, or else its data source's. Never NULL. */
static char *read_setting(const Url *url, const char *name)
{
    char *given = attributes_get(url, name);
    if (given)
        return given;

    char stored[4096] = "";
    g_autofree char *source = attributes_get(url, "DSN");
    if (source)
        SQLGetPrivateProfileString(source, name, "", stored, sizeof stored, "odbc.ini");
    return g_strdup(stored);
}

char *pooler_libpq_options(const Url *url)
{
    g_autofree char *own = read_setting(url, LIBPQ_OPTIONS);
    return g_strconcat("fallback_application_name=penstock ", own, NULL);
}

static bool check_no_session_settings(const Url *url, const Login *login, Fault **fault)
{
    g_autofree char *script = read_setting(url, "ConnSettings");
    g_autofree char *libpq = read_setting(url, LIBPQ_OPTIONS);
    const char *culprit = login->init_sql && *login->init_sql ? "init_sql"
                          : *script                           ? "ConnSettings"
                          : strstr(libpq, "options")          ? "the options in " LIBPQ_OPTIONS
                                                              : NULL;
    if (!culprit)
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "behind a pooler, %s would not reach every transaction",
              culprit);
    return fault_hint(fault, "use a postgresql: URL; if the pooler gives each client a session of "
                             "its own, add PenstockPoolMode=session");
}

bool pooler_adapt(Odbc *odbc, const Url *url, const Login *login, Fault **fault)
{
    /* A name that is given at the start is the one to reset to. A pooler sets it later. */
    static const char sql[] = "SELECT 1 FROM pg_settings WHERE name = 'application_name'"
                              " AND setting <> '' AND reset_val = ''";
    g_autofree char *mode = attributes_get(url, "PenstockPoolMode");
    if (!(odbc->quirks & QUIRK_ON_LIBPQ) || g_strcmp0(mode, "session") == 0)
        return true;

    g_autoptr(Rows) signs = odbc_query(odbc, sql, NULL, 0, fault);
    if (!signs)
        return false;
    if (signs->len == 0 && g_strcmp0(mode, "transaction") != 0)
        return true;
    odbc->profile.dialect.shares_session = true;
    odbc->profile.lock_timeout.set = "SET LOCAL lock_timeout = #";
    return check_no_session_settings(url, login, fault);
}
