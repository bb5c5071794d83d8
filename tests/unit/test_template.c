#include "src/write/sql/template.h"
#include "tests/unit/unit.h"

static const Dialect postgres = {
    .syntax = SYNTAX_POSTGRES,
    .numbered_parameter = "$",
};
static const Dialect mysql = {
    .syntax = SYNTAX_MYSQL,
};
static const Dialect sqlite = { .syntax = SYNTAX_BACKTICKS | SYNTAX_BRACKETS };

/* Statements with " | " between them, each followed by what its parameters take; or the fault. */
static char *outline(const Dialect *dialect, TemplateKind kind, const char *sql)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Template) template = template_parse(dialect, span_of(sql), kind, &fault);
    if (!template)
        return g_strdup(fault->message);

    GString *text = g_string_new(NULL);
    for (guint i = 0; i < template->statements->len; i++) {
        const Statement *statement = template->statements->pdata[i];
        g_string_append_printf(text, "%s%s", i ? " | " : "", statement->sql);
        for (guint p = 0; p < statement->parameter_count; p++) {
            guint source = statement->sources[p];
            if (kind == TEMPLATE_FIELDS)
                g_string_append_printf(text, " <%s>", (char *)template->fields->pdata[source]);
            else
                g_string_append_printf(text, " <%u>", source);
        }
    }
    return g_string_free(text, false);
}

static const struct {
    const Dialect *dialect;
    TemplateKind kind;
    const char *sql;
    const char *outline; /* NULL: one statement, unchanged */
} cases[] = {
    { &postgres, TEMPLATE_FIELDS, "update t set s = 'a;b $x' where id = $id",
      "update t set s = 'a;b $x' where id = $1 <id>" },
    { &postgres, TEMPLATE_FIELDS, "select $a, ${b c}::int, $a; select $имя, $a;",
      "select $1, $2::int, $3 <a> <b c> <a> | select $1, $2 <имя> <a>" },
    { &postgres, TEMPLATE_FIELDS, "select ${a}0", "select $1 0 <a>" },
    { &postgres, TEMPLATE_FIELDS, "select $$;$a$$, $t$ $$; $t$, v$x, j ? 'k', \"$q;\"\"\"" },
    { &postgres, TEMPLATE_FIELDS, "select e'\\';$a', /* /* ; */ $b; */ 1 -- $c;" },
    { &postgres, TEMPLATE_PLAIN, "select '\\'; select 2", "select '\\' | select 2" },
    { &postgres, TEMPLATE_PLAIN, "\xEF\xBB\xBF;; select $a\r\n; -- done\n/* */", "select $a" },
    { &postgres, TEMPLATE_PLAIN, " -- nothing", "" },
    { &postgres, TEMPLATE_PLAIN, "create rule r as on insert to t do (select 1; select 2)" },
    { &postgres, TEMPLATE_ARGUMENTS,
      "create function f(int) returns int begin atomic select case when $1 then 1 end; end; end",
      "create function f(int) returns int begin atomic select case when $1 then 1 end; end | end" },
    { &postgres, TEMPLATE_ARGUMENTS, "select ?, '?', j ?? 'k'; select 1 limit?",
      "select $1, '?', j ? 'k' <0> | select 1 limit $1 <1>" },
    { &postgres, TEMPLATE_ARGUMENTS, "select $2, j ? $1, j ?| $2, '$3', (?- l); select $2",
      "select $1, j ? $2, j ?| $1, '$3', (?- l) <1> <0> | select $1 <1>" },
    { &postgres, TEMPLATE_ARGUMENTS, "prepare p as select $1; select 1 limit ? offset 1",
      "prepare p as select $1 | select 1 limit $1 offset 1 <0>" },
    { &postgres, TEMPLATE_ARGUMENTS, "create function f(int, int) return $2; select $1",
      "create function f(int, int) return $2 | select $1 <0>" },
    { &mysql, TEMPLATE_ARGUMENTS, "select $2, $1, a$1, $2", "select ?, ?, a$1, ? <1> <0> <1>" },
    { &mysql, TEMPLATE_ARGUMENTS, "select $0 from t; select ?", "select $0 from t | select ? <0>" },
    { &mysql, TEMPLATE_FIELDS, "select 'a\\';', `$x;`, 1--$a # $b;\n; select $a",
      "select 'a\\';', `$x;`, 1--? # $b; <a> | select ? <a>" },
    { &mysql, TEMPLATE_PLAIN, "/*!40101 set names utf8 */; /* /* */; do 1",
      "/*!40101 set names utf8 */ | do 1" },
    { &mysql, TEMPLATE_PLAIN,
      "create definer = a@b procedure p() begin if 1 then begin do 1; end; end if; end; do 2",
      "create definer = a@b procedure p() begin if 1 then begin do 1; end; end if; end | do 2" },
    { &mysql, TEMPLATE_PLAIN, "begin not atomic do 1; end; begin; do 2",
      "begin not atomic do 1; end | begin | do 2" },
    { &sqlite, TEMPLATE_PLAIN,
      "create trigger g after insert on t begin select new.begin x, [a;b]; END; select 1",
      "create trigger g after insert on t begin select new.begin x, [a;b]; END | select 1" },
    { &sqlite, TEMPLATE_PLAIN, "alter table event add begin int; select 1",
      "alter table event add begin int | select 1" },

    { &sqlite, TEMPLATE_FIELDS, "select ?", "the SQL has a ? that nothing gives a value to" },
    { &sqlite, TEMPLATE_FIELDS, "select ${}", "the SQL has a ${} that names no field" },
    { &postgres, TEMPLATE_FIELDS, "select $1", "the SQL has a numbered parameter, such as $1" },
    { &postgres, TEMPLATE_ARGUMENTS, "select ?, $1",
      "the SQL mixes ? with numbered parameters, such as $1" },
    { &postgres, TEMPLATE_ARGUMENTS, "select $1; delete from t where a = ? and b",
      "the SQL mixes ? with numbered parameters, such as $1" },
    { &sqlite, TEMPLATE_ARGUMENTS, "select $1 where j ? 'k'",
      "the SQL mixes ? with numbered parameters, such as $1" },
    { &sqlite, TEMPLATE_ARGUMENTS, "select $1, $3", "the SQL has $3 and no $2" },
    { &sqlite, TEMPLATE_ARGUMENTS, "select $0", "\"$0\" is not a parameter from $1 to $65535" },
    { &sqlite, TEMPLATE_ARGUMENTS, "select $1a", "\"$1a\" is not a parameter from $1 to $65535" },
    { &postgres, TEMPLATE_PLAIN, "select 'a",
      "the SQL has a quote, comment or ${ that is never closed, at \"'a\"" },
    { &postgres, TEMPLATE_PLAIN, "select '\xff'",
      "the SQL holds a NUL, or bytes that are not UTF-8" },
};

START_TEST(splits_and_binds)
{
    g_autofree char *seen = outline(cases[_i].dialect, cases[_i].kind, cases[_i].sql);
    ck_assert_str_eq(seen, cases[_i].outline ? cases[_i].outline : cases[_i].sql);
}

static const struct {
    const char *sql;
    bool ends_transaction;
    bool only_changes_rows;
} traits[] = {
    { "/* c */ Insert into t values (1); with a as (select 1) delete from t", false, true },
    { "update t set a = 'commit'; set x = 1", false, false },
    { "insert into t values (1); COMMIT", true, false },
    { "rollback", true, false },
    { "rollback to s; rollback work to savepoint s; release s", false, false },
    { "begin isolation level serializable", true, false },
    { "start transaction", true, false },
    { "prepare transaction 'x'", true, false },
    { "prepare q as select 1", false, false },
    { "begin not atomic do 1; end", false, false },
};

START_TEST(tells_what_statements_do)
{
    g_autoptr(Template) template =
        template_parse(&postgres, span_of(traits[_i].sql), TEMPLATE_PLAIN, NULL);
    ck_assert_int_eq(template->ends_transaction, traits[_i].ends_transaction);
    ck_assert_int_eq(template->only_changes_rows, traits[_i].only_changes_rows);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, splits_and_binds, 0, G_N_ELEMENTS(cases));
    tcase_add_loop_test(tests, tells_what_statements_do, 0, G_N_ELEMENTS(traits));
}
