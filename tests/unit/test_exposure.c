/* Which clients may run SQL without being trusted, and which listeners are private. */
#include <glib/gstdio.h>
#include <netdb.h>
#include <unistd.h>

#include "src/config/config.h"
#include "src/net/listener.h"
#include "tests/unit/unit.h"

#define POOL(name, url) "[pool " name "]\nurl = " url "\n"
#define FILES(name, path) POOL(name, "sqlite:" path)
#define SERVER(name, rest) POOL(name, "postgresql://" rest)
#define OWN_LEDGERS "ledger_table = ledger_${match}\n"

static const struct {
    const char *pools, *databases;
    const char *exposed; /* the name that the refusal gives; NULL if there is none */
} layouts[] = {
    { FILES("a", "a.db") FILES("b", "b.db"), "a", NULL },
    { FILES("a", "a.db") FILES("b", "./x/../a.db?mode=ro"), "a", "b" },
    { FILES("t_*", "${match}.db"), "t_a, t_eu*", NULL },
    { FILES("t_*", "${match}.db") FILES("control", "control.db"), "t_*", "control" },
    { FILES("*", ":memory:"), "a", NULL },
#ifdef WITH_POSTGRES
    { SERVER("t_*", "app@db/${match}"), "t_a", "t_*" },
    { SERVER("t_*", "app@db/${match}"), "t_2, t_3", "t_*" },
    { SERVER("t_*", "app@db/${match}"), "*_eu", "t_*" },
    { SERVER("t_*", "app@db/${match}"), "t*", NULL },
    { SERVER("t_*", "app@db/${match}") FILES("a", "a.db"), "a", NULL },
    { SERVER("t_*", "app@db/${match}") SERVER("t_x", "root@db/x"), "t_x", NULL },
    { SERVER("t_*", "app@db/${match}") SERVER("b", "app@DB:5432/b"), "t_*", "b" },
    { SERVER("t_*", "${match}@db/all"), "t_a", "t_*" },
    { SERVER("t_*", "${match}@db/all") OWN_LEDGERS, "t_a", NULL },
    { SERVER("t_*", "${match}@db/all") "tenant_schema = ${match}\n", "t_a", NULL },
    { SERVER("t_*", "${match}@db/${match}"), "t_a", NULL },
    { SERVER("t_*", "app@${match}.example/all"), "t_a", NULL },
    { SERVER("t_*", "app@db:54${match}/all"), "t_32", NULL },
    { SERVER("t_*", "app@db:54${match}/all") SERVER("b", "app@db/b"), "t_32", "b" },
    { SERVER("t_*", "${match}@db/all") SERVER("u_*", "${match}@db/all"), "t_a", "u_a" },
    { SERVER("t_*", "${match}@db/all") OWN_LEDGERS SERVER("u_*", "${match}@db/all") OWN_LEDGERS,
      "t_a, u_a", NULL },
    { SERVER("t_*", "${database.name}@db/all") SERVER("b", "root@db/all"), "t_*", "b" },
    { SERVER("t_*", "${database.name}@db/all") SERVER("b", "root@db/b"), "t_*", NULL },
    { SERVER("a", "one@db/a") SERVER("b", "two@db/b"), "a", NULL },
    { SERVER("a", "/a?service=a") SERVER("b", "two@db/b"), "a", "b" },
    { SERVER("a", "one@db/a") SERVER("b", "two@db/b") "user = one\n", "a", "b" },
    { SERVER("a", "app@db/a") SERVER("b", "app@db:5433/b"), "a", NULL },
    { SERVER("a", "app@127.0.0.1/a") SERVER("b", "/b?host=/run/postgresql&user=app"), "a", "b" },
#endif
#ifdef WITH_ODBC
    { POOL("a", "odbc:Driver=SQLite3;Database=a.db") FILES("b", "b.db"), "a", "b" },
    { POOL("a", "odbc:DSN=a"), "a", NULL },
    { POOL("a", "jdbc:db2://db/a:user=one") POOL("b", "jdbc:db2://db/b:user=two"), "a", NULL },
#endif
};

/* Returns why it is refused, or NULL. */
static Fault *load(const char *pools, const char *databases, const char *rights)
{
    g_autofree char *text =
        g_strdup_printf("%s[client c]\nuid = 1\ndatabases = %s\n%s\n", pools, databases, rights);
    g_autofree char *path = NULL;
    Fault *fault = NULL;

    close(g_file_open_tmp("penstock-XXXXXX.conf", &path, NULL));
    ck_assert(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    config_unref(config_load(path, NULL, &fault));
    g_unlink(path);
    return fault;
}

START_TEST(sql_is_refused_where_an_account_is_shared)
{
    const char *pools = layouts[_i].pools;
    const char *databases = layouts[_i].databases;
    const char *exposed = layouts[_i].exposed;

    ck_assert_ptr_null(load(pools, databases, "allow = write, ddl"));
    ck_assert_ptr_null(load(pools, databases, "allow = sql\ntrusted_sql = true"));
    ck_assert_ptr_null(load(pools, "*", "allow = sql"));

    g_autoptr(Fault) fault = load(pools, databases, _i % 2 ? "allow = sql" : "allow = query");
    if (!exposed) {
        ck_assert_msg(!fault, "%s", fault ? fault->message : "");
        return;
    }
    g_autofree char *expected = g_strdup_printf("may not use \"%s\"", exposed);
    ck_assert_msg(fault && strstr(fault->message, expected), "%s", fault ? fault->message : "none");
}

static const struct {
    const char *address;
    Transport transport;
} listeners[] = {
    { "127.0.0.1", TRANSPORT_LOOPBACK },
    { "127.8.9.1", TRANSPORT_LOOPBACK },
    { "::1", TRANSPORT_LOOPBACK },
    { "0.0.0.0", TRANSPORT_TCP },
    { "::", TRANSPORT_TCP },
    { "192.0.2.127", TRANSPORT_TCP },
    { "2001:db8::1", TRANSPORT_TCP },
};

START_TEST(only_loopback_is_private_without_tls)
{
    struct addrinfo numeric = { .ai_flags = AI_NUMERICHOST };
    struct addrinfo *found;

    ck_assert_int_eq(getaddrinfo(listeners[_i].address, NULL, &numeric, &found), 0);
    ck_assert_int_eq(transport_of_address(found->ai_addr, false), listeners[_i].transport);
    ck_assert_int_eq(transport_of_address(found->ai_addr, true), TRANSPORT_TLS);
    freeaddrinfo(found);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sql_is_refused_where_an_account_is_shared, 0, G_N_ELEMENTS(layouts));
    tcase_add_loop_test(tests, only_loopback_is_private_without_tls, 0, G_N_ELEMENTS(listeners));
}
