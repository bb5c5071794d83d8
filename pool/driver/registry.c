/* The drivers that this build has, and the choice of one for a URL. */
#include "pool/driver/driver.h"

extern const Driver sqlite_driver, postgres_driver, mariadb_driver, hive_driver, odbc_driver;

static const Driver *const drivers[] = {
#ifdef WITH_SQLITE
    &sqlite_driver,
#endif
#ifdef WITH_POSTGRES
    &postgres_driver,
#endif
#ifdef WITH_MARIADB
    &mariadb_driver,
#endif
#ifdef WITH_HIVE
    &hive_driver,
#endif
#ifdef WITH_ODBC
    &odbc_driver,
#endif
    NULL,
};

/* What to say of a URL whose driver configure was told to leave out. */
static const struct {
    const char *name;
    const char *package;
    const char *url_pattern;
} optional_drivers[] = {
    { "sqlite", "libsqlite3-dev", "^(jdbc:)?sqlite:" },
    { "postgres", "libpq-dev and libkrb5-dev", "^(jdbc:)?(postgres(ql)?|pivotal:greenplum):" },
    { "mariadb", "libmariadb-dev", "^(jdbc:)?(mysql|mariadb):" },
    { "hive", "libkrb5-dev", "^(jdbc:)?hive2:" },
    { "odbc", "unixodbc-dev", "^(odbc|sqlserver|jdbc:(sqlserver|oracle|db2|cache|ignite)):" },
};

static bool is_built(const char *name)
{
    for (const Driver *const *driver = drivers; *driver; driver++) {
        if (g_str_equal((*driver)->name, name))
            return true;
    }
    return false;
}

static void explain_unknown(const char *url, Fault **fault)
{
    for (size_t i = 0; i < G_N_ELEMENTS(optional_drivers); i++) {
        const char *name = optional_drivers[i].name;
        if (!is_built(name) && g_regex_match_simple(optional_drivers[i].url_pattern, url,
                                                    G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
            fault_set(fault, FAULT_BAD_CONFIG, "this build of Penstock has no %s driver", name);
            fault_hint(fault, "install %s, and build again without --without-%s",
                       optional_drivers[i].package, name);
            return;
        }
    }

    g_autoptr(GString) known = g_string_new(NULL);
    for (const Driver *const *driver = drivers; *driver; driver++) {
        for (const char *const *scheme = (*driver)->schemes; *scheme; scheme++)
            g_string_append_printf(known, " %s", *scheme);
    }
    fault_set(fault, FAULT_BAD_CONFIG, "the URL does not start with a known scheme");
    fault_hint(fault, "start it with one of%s", known->str);
}

const Driver *registry_find(const char *url, bool prefers_odbc, const char **scheme, Fault **fault)
{
    for (const Driver *const *driver = drivers; *driver; driver++) {
        if (prefers_odbc && g_str_equal((*driver)->name, "hive") && g_ascii_tolower(*url) == 'j')
            continue;
        for (const char *const *prefix = (*driver)->schemes; *prefix; prefix++) {
            if (g_ascii_strncasecmp(url, *prefix, strlen(*prefix)) == 0) {
                *scheme = *prefix;
                return *driver;
            }
        }
    }
    explain_unknown(url, fault);
    return NULL;
}
