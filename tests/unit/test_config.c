/* No file is misread: each gives what was meant, or its line and the cause. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "src/config/config.h"
#include "tests/unit/unit.h"

#define POOL "[pool a]\nurl = sqlite:a.db\n"

static char *path;
static Config *config;
static const PoolConfig *pool;
static Fault *fault;

static void start(void)
{
    close(g_file_open_tmp("penstock-XXXXXX.conf", &path, NULL));
    g_setenv("WORD", "x;${y}", true);
}

static void stop(void)
{
    g_unlink(path);
    g_free(path);
    pool_config_unref(pool);
    config_unref(config);
    fault_free(fault);
}

static bool load(const char *text, const char *argument)
{
    g_unlink(path);
    ck_assert(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    config_unref(config);
    config = config_load(path, (const char *const[]){ argument, NULL }, &fault);
    return config;
}

static const PoolConfig *pool_of(const char *text, const char *name)
{
    DatabaseName resolved;

    ck_assert_msg(load(text, NULL), "%s", fault ? fault->message : "");
    ck_assert(config_resolve(config, name, &resolved, NULL));
    return pool = config_pool(config, &resolved, NULL);
}

static const struct {
    const char *line, *meant;
} values[] = {
    { "password = ab#cd;ef", "ab#cd;ef" },
    { "password = ;", ";" },
    { "password=#1", "#1" },
    { "password = a=b]", "a=b]" },
    { "password = it's 100%41", "it's 100%41" },
    { "password = \" a ; b \" # why", " a ; b " },
    { "password = 'say \"x\"\\'", "say \"x\"\\" },
    { "password = \"\"", "" },
    { "password =", "" },
    { "password = пароль", "пароль" },
    { "password = $1$${a}${WORD}", "$1${a}x;${y}" },
    { "\t PassWord\t=\tx \t", "x" },
    { "; a comment that ends in \\\npassword = x", "x" },
    { "user = app  ; the usual one", "app" },
    { "user = a\\ ; then a backslash", "a\\" },
    { "user =  ", NULL },
    { "user = ${database.name}", "a" },
    { "init_sql = set a = 1; set b = 'c';", "set a = 1; set b = 'c';" },
};

START_TEST(a_value_is_read_whole)
{
    g_autofree char *text = g_strconcat(POOL, values[_i].line, "\nmax_total = 010 ;ten", NULL);
    const Login *login = &pool_of(text, "a")->login;

    ck_assert_pstr_eq(login->password ? login->password
                      : login->user   ? login->user
                                      : login->init_sql,
                      values[_i].meant);
    ck_assert_int_eq(pool->pool.max_total, 10);
}
END_TEST

static const char *const layouts[] = {
    "\ufeff[pool a]\r\nurl = sqlite:a.db\r\nmax_total = 3\r\n",
    "[pool a]\rurl = sqlite:a.db\rmax_total = 3",
    "; caf\xe9\n  [ POOL  A ] ; k=v\n\n  URL=sqlite:a.db\n  max-total = \"3\"\n",
    "[pool a]\n[defaults]\nurl = sqlite:${database.name}.db\nmax_total = 3\n",
};

START_TEST(the_layout_does_not_matter)
{
    ck_assert_int_eq(pool_of(layouts[_i], "a")->pool.max_total, 3);
    ck_assert_str_eq(pool->login.url, "sqlite:a.db");
}
END_TEST

static const struct {
    const char *text, *message;
} mistakes[] = {
    { "; nothing yet\n", ": the file holds no settings" },
    { POOL "delimiter = ; # semicolons", ":3: the ; in this line may start a comment" },
    { "url = x", ":1: a setting comes before any section" },
    { "[pool a", ":1: the section's name lacks its ]" },
    { "[pool a] url = x", ":1: text follows" },
    { "[acme]", ":1: a section must be one of server" },
    { "[pool]", ":1: the section needs a name" },
    { "[server main]", ":1: [server] takes no name" },
    { "[pool a/b]", ":1: \"a/b\" is not a valid database name" },
    { "[pool a**]", ":1: the pattern \"a**\" has more than one *" },
    { "[pool a]", ":1: the pool has no url" },
    { POOL "[Pool A]", ":3: this is defined already, on line 1" },
    { "[server]\r\n\r\n[server]", ":3: this is defined already, on line 1" },
    { POOL "URL = sqlite:b.db", ":3: url is set twice; the first is on line 2" },
    { POOL "max_totl = 1", ":3: this section has no setting \"max_totl\"" },
    { POOL "max_total = 10s", ":3: max_total must be a whole number" },
    { POOL "max_total = 0", ":3: max_total = 0 would lend nothing" },
    { POOL "min_idle = -1", ":3: min_idle must be a whole number from 0" },
    { POOL "initial_size = -1", ":3: initial_size must be a whole number from 0" },
    { POOL "max_wait = 500", ":3: max_wait must be a duration with its unit" },
    { POOL "lifo = nope", ":3: lifo must be true or false" },
    { POOL "database_time_zone = Mars", ":3: " },
    { POOL "format = jsno", ":3: " },
    { POOL "time_zone = Mars", ":3: " },
    { POOL "user = ${UNSET_USER}", ":3: the environment variable UNSET_USER is not set" },
    { POOL "user = ${match}", ":3: ${match} has a value only in a pool whose name has a *" },
    { POOL "user = a\u00a0", ":3: the line holds a no-break space" },
    { POOL "password = hunter2\v", ":3: the line holds a control character" },
    { POOL "user = caf\xe9", ":3: the line is not UTF-8" },
    { POOL "init_sql = set a = 1 ; set b = 2", ":3: the ; in this line may start a comment" },
    { "[pool a]\nurl = sqlite:store #2.db", ":2: the # in this line may start a comment" },
    { POOL "password = hunter2 # x", ":3: the # in this line may start a comment" },
    { POOL "password = hunter2\\\nuser = a", ":3: the line ends in a backslash" },
    { POOL "password = \"hunter2", ":3: the value's quote is not closed" },
    { POOL "password = \"a\",\"hunter2\"", ":3: text follows the value's closing quote" },
    { POOL "password = \u201chunter2\u201d", ":3: the value starts with a curly quote" },
    { POOL "password = a${hunter2}", ":3: the environment variable that it names is not set" },
    { POOL "password = a${hunter2", ":3: a ${ lacks its }" },
    { POOL "password: hunter2", ":3: expected name = value" },
    { POOL "mysql://a:hunter2@db/a?b=c", ":3: this section has no setting of that name" },
    { POOL "password = hunter2\npassword_file = a", ":4: password and password_file are both" },
    { "[defaults]\nurl = nosql://a:hunter2@db\n[pool a]", ":2: the URL does not start with" },
    { "[defaults]\nlifo = 2", ":2: lifo must be" },
    { "[server]\nsocket_mode = 999", ":2: socket_mode must be octal" },
    { "[server]\nsocket_group = no-such", ":2: there is no group" },
    { "[server]\nlisten = 8471", ":2: listen must be HOST:PORT" },
    { "[server]\ntls_key = k", ":2: TLS needs all of" },
    { "[server]\nmax_connections = 0", ":2: max_connections = 0 would let nothing through" },
    { "[server]\ndefault_database = b\n" POOL, ":2: no pool serves the database \"b\"" },
    { POOL "[lookup]\nb = a\nc = b", ":5: no pool serves the database \"b\"" },
    { "[pool t_*]\nurl = sqlite:a\n[lookup]\nb = t_x\nt_x = t_y",
      ":4: \"t_x\" is itself an alias" },
    { POOL "[lookup]\nb = a\nB = a", ":5: the alias \"b\" is defined twice" },
    { "[client c]\nallow = sql", ":1: a client needs a uid, a gid or a token_file" },
    { "[client c]\nuid = no-such", ":2: there is no user" },
    { "[client c]\nuid = 1\nallow = write, drop", ":3: each word of allow must be one of" },
    { "[client c]\nuid = 1\ndatabases =", ":3: databases is empty" },
    { "[client c]\nuid = 1\ndatabases = a/b", ":3: \"a/b\" is not a valid" },
    { "[client c]\ntoken_file = /dev/null", ":2: /dev/null is empty" },
    { "[client c]\nuid = 1\n[client d]\nuid = 1", ":3: client \"c\" has the same uid" },
};

START_TEST(a_mistake_gets_its_line_and_cause_and_no_password)
{
    ck_assert(!load(mistakes[_i].text, NULL));
    ck_assert_msg(g_str_has_prefix(fault->message, path) &&
                      g_str_has_prefix(fault->message + strlen(path), mistakes[_i].message),
                  "%s", fault->message);
    ck_assert_int_eq(fault->code, FAULT_BAD_CONFIG);
    ck_assert(!strstr(fault->message, "hunter2"));
}
END_TEST

START_TEST(a_line_fits_or_is_refused)
{
    g_autofree char *value = g_strnfill(1000 - strlen("user = ") + _i, '%');
    g_autofree char *text = g_strconcat(POOL "user = ", value, NULL);

    if (_i == 0)
        ck_assert_str_eq(pool_of(text, "a")->login.user, value);
    else
        ck_assert(!load(text, NULL) && strstr(fault->message, ":3: the line is longer"));
}
END_TEST

START_TEST(what_is_no_text_file_is_refused)
{
    static const char *const cases[][2] = { { "/", "Is a directory" },
                                            { "/no/such", "No such file" },
                                            { "/dev/zero", "larger than" } };

    ck_assert(!config_load(cases[_i][0], NULL, &fault) && strstr(fault->message, cases[_i][1]));
}
END_TEST

START_TEST(a_pattern_fills_in_its_name_but_not_a_template)
{
    pool_of("[pool t_*_eu]\nurl = sqlite:${match}/${database.name}\nsql = select ${a b}", "T_x_EU");
    ck_assert_str_eq(pool->login.url, "sqlite:x/t_x_eu");
    ck_assert_str_eq(pool->write.sql, "select ${a b}");
    ck_assert_str_eq(pool->database.schemas, "");
    ck_assert(pool->login.must_exist);
}
END_TEST

START_TEST(a_pool_is_current_until_its_own_text_changes)
{
    pool_of(POOL, "a");
    ck_assert(load("; new\n[pool b]\nurl = sqlite:b\n" POOL, NULL));
    ck_assert(config_pool_is_current(config, pool));
    ck_assert(load(POOL "[defaults]\nlifo = no", NULL) && !config_pool_is_current(config, pool));
    ck_assert(load("[server]", NULL) && !config_pool_is_current(config, pool));
}
END_TEST

START_TEST(a_pool_argument_is_checked_too)
{
    static const char *const cases[][2] = {
        { "mysql://a:hunter2@db/a?b=c", "--pool takes NAME=URL" },
        { "a=sqlite:b", "pool \"a\": this is defined already, on line 1" },
        { "b=", "pool \"b\": the pool has no url" },
    };

    ck_assert(!load(POOL, cases[_i][0]));
    ck_assert_str_eq(fault->message, cases[_i][1]);
}
END_TEST

START_TEST(a_client_is_kept_to_its_databases)
{
    ck_assert(load("[client c]\nuid = root\ndatabases = Acme, t_eu*\nallow = write,QUERY", NULL));
    const ClientConfig *client = config_clients(config)->pdata[0];

    ck_assert(client->uid == 0 && client->gid == -1 && !client->token);
    ck_assert_uint_eq(client->allow, ALLOW_WRITE | ALLOW_QUERY);
    ck_assert(client_config_may_use(client, "acme") && client_config_may_use(client, "t_eu1"));
    ck_assert(!client_config_may_use(client, "acme2") && !client_config_may_use(client, "t_us1"));
}
END_TEST

/* The commands drop a byte order mark too, and a NUL must not cut the token short. */
START_TEST(a_token_file_is_read_whole)
{
    static const char MARKED[] = UTF8_BOM "secret\r\n";
    static const char UTF_16[] = "s\0e\0c\0r\0e\0t\0";
    g_autofree char *file = g_strconcat(path, ".token", NULL);
    g_autofree char *text = g_strconcat("[client c]\ntoken_file = ", file, NULL);

    ck_assert(g_file_set_contents(file, _i == 0 ? MARKED : UTF_16,
                                  (_i == 0 ? sizeof MARKED : sizeof UTF_16) - 1, NULL));
    bool is_loaded = load(text, NULL);
    g_unlink(file);
    ck_assert_int_eq(is_loaded, _i == 0);
    if (is_loaded)
        ck_assert_str_eq(((ClientConfig *)config_clients(config)->pdata[0])->token, "secret");
    else
        ck_assert(strstr(fault->message, ":2: token_file: ") && strstr(fault->message, "not text"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_loop_test(tests, a_value_is_read_whole, 0, G_N_ELEMENTS(values));
    tcase_add_loop_test(tests, the_layout_does_not_matter, 0, G_N_ELEMENTS(layouts));
    tcase_add_loop_test(tests, a_mistake_gets_its_line_and_cause_and_no_password, 0,
                        G_N_ELEMENTS(mistakes));
    tcase_add_loop_test(tests, a_line_fits_or_is_refused, 0, 2);
    tcase_add_loop_test(tests, what_is_no_text_file_is_refused, 0, 3);
    tcase_add_test(tests, a_pattern_fills_in_its_name_but_not_a_template);
    tcase_add_test(tests, a_pool_is_current_until_its_own_text_changes);
    tcase_add_loop_test(tests, a_pool_argument_is_checked_too, 0, 3);
    tcase_add_test(tests, a_client_is_kept_to_its_databases);
    tcase_add_loop_test(tests, a_token_file_is_read_whole, 0, 2);
}
