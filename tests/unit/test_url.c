#include "pool/driver/url.h"
#include "tests/unit/unit.h"

/* `parameter` is one of the driver's, as name=value. */
static const struct {
    const char *text;
    const char *shown;
    const char *password;
    const char *parameter;
} good[] = {
#ifdef WITH_SQLITE
    { "sqlite:a%20b.db", "sqlite:a%20b.db" },
    { "SQLite:///data/a.db?Journal_Mode=DELETE", "sqlite:/data/a.db", NULL, "journal_mode=delete" },
    { "jdbc:sqlite:file:a%20b.db?mode=ro", "jdbc:sqlite:a b.db", NULL, "mode=ro" },
#endif
#ifdef WITH_ODBC
    { "odbc:Driver={A B}; Server = db ;Port=9;UID=app;pwd={a;}}b};Database=shop;",
      "odbc://app@db:9/shop", "a;}b", "Driver={A B}" },
    { "sqlserver://app:a%3Bb@db/my%3Bshop?encrypt=false", "sqlserver://app@db:1433/my;shop", "a;b",
      "Database={my;shop}" },
    { "jdbc:sqlserver://db\\east;databasename=shop;encrypt=false", "jdbc:sqlserver://db\\east/shop",
      NULL, "Server=db\\east" },
    { "jdbc:sqlserver://;serverName=db;portNumber=14;instanceName=east;encrypt=false",
      "jdbc:sqlserver://db:14/", NULL, "Server=db,14" },
    { "jdbc:oracle:thin:app/p@ss@db:1522:orcl", "jdbc:oracle:thin://app@db:1522/orcl", "p@ss",
      "DBQ=(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=db)(PORT=1522))(CONNECT_DATA=(SID=orcl)))" },
    { "jdbc:oracle:thin:@//db/a.b", "jdbc:oracle:thin://db:1521/a.b", NULL,
      "DBQ=(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=db)(PORT=1521))"
      "(CONNECT_DATA=(SERVICE_NAME=a.b)))" },
    { "jdbc:oracle:thin:@sales", "jdbc:oracle:thin://sales/", NULL, "DBQ=sales" },
    { "jdbc:db2://db/shop:user=app;password=pw;currentSchema=S;", "jdbc:db2://app@db:50000/shop",
      "pw", "currentSchema=S" },
    { "jdbc:hive2://db:10001/logs", "jdbc:hive2://db:10001/logs" },
    { "jdbc:cache://db/USER", "jdbc:Cache://db:1972/USER", NULL, "Database=USER" },
    { "jdbc:ignite:thin://db;schema=S", "jdbc:ignite:thin://db:10800/S", NULL, "Address=db:10800" },
#endif
};

START_TEST(takes_a_url_apart)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Url) url = url_parse(good[_i].text, &fault);

    ck_assert_msg(url, "%s: %s", good[_i].text, fault->message);
    g_autofree char *shown = url_display(url);
    ck_assert_str_eq(shown, good[_i].shown);
    ck_assert_pstr_eq(url->password, good[_i].password);
    if (good[_i].parameter) {
        g_auto(GStrv) pair = g_strsplit(good[_i].parameter, "=", 2);
        ck_assert_pstr_eq(g_hash_table_lookup(url->parameters, pair[0]), pair[1]);
    }
}
END_TEST

static const char *const bad[] = {
    "nosuch://app:s3cret@db",
    "sqlite:",
    "sqlite://host/a.db",
    "sqlite:a.db?journal_mode=off",
    "sqlite:a.db?cache_size=1%3Bpragma%20x",
    "sqlite:a.db?password=s3cret",
    "odbc:PWD={s3cret",
    "odbc:PWD=x;s3cret",
    "odbc:PWD={x}s3cret",
    "sqlserver://app:x/s3cret@db/shop",
    "sqlserver://db:70000",
    "sqlserver://db?encrypt=true",
    "sqlserver://db",
    "sqlserver://127.0.0.1.example.com",
    "sqlserver://localhost?trustServerCertificate=false",
    "jdbc:sqlserver://localhost",
    "sqlserver://db?encrypt=strict",
    "jdbc:sqlserver://app:s3cret@db",
    "jdbc:sqlserver://db;pasword=s3cret",
    "jdbc:sqlserver://;password=s3cret",
    "jdbc:oracle:thin:app/s3cret",
    "jdbc:oracle:thin:@(a;PWD=s3cret)",
    "jdbc:db2://app:s3cret@db/shop",
};

START_TEST(refuses_a_url_without_quoting_its_password)
{
    g_autoptr(Fault) fault = NULL;

    ck_assert_msg(!url_parse(bad[_i], &fault), "%s", bad[_i]);
    ck_assert_int_eq(fault->code, FAULT_BAD_CONFIG);
    ck_assert(!strstr(fault->message, "s3cret") && !(fault->hint && strstr(fault->hint, "s3cret")));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, takes_a_url_apart, 0, G_N_ELEMENTS(good));
    tcase_add_loop_test(tests, refuses_a_url_without_quoting_its_password, 0, G_N_ELEMENTS(bad));
}
