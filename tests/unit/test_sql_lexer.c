#include "pool/driver/dialect_mysql.h"
#include "pool/driver/sql_lexer.h"
#include "tests/unit/unit.h"

static const struct {
    Syntax syntax;
    const char *sql;
    const char *verb;
} verbs[] = {
    { SYNTAX_MYSQL, " # a\n-- b\n( /* /* c */ (SELECT 1))", "SELECT" },
    { SYNTAX_MYSQL, "/*! set a = 1 */ select", "/*! set a = 1 */" },
    { SYNTAX_MYSQL, "/*M! set a = 1 */ select", "/*M! set a = 1 */" },
    { SYNTAX_MYSQL, "/* select", "/* select" },
    { SYNTAX_MYSQL, "--a\nselect", "-" },
    { SYNTAX_MYSQL, "-- a\rselect\ndo 1", "do" },
    { SYNTAX_MYSQL, "select$a", "select$a" },
    { SYNTAX_POSTGRES, "/* /* a */ select */ /*! b */ set", "set" },
    { SYNTAX_POSTGRES, "((", "" },
};

START_TEST(finds_the_verb)
{
    Span verb = token_span(token_verb(verbs[_i].syntax, verbs[_i].sql));
    g_autofree char *found = g_strndup(verb.data, verb.size);

    ck_assert_str_eq(found, verbs[_i].verb);
}

START_TEST(sees_no_field_in_quotes)
{
    ck_assert(sql_has_token(SYNTAX_ALL_QUOTES, "select '$a', $b", TOKEN_FIELD));
    ck_assert(!sql_has_token(SYNTAX_ALL_QUOTES, "select '$a', $t$ $b $t$, $1", TOKEN_FIELD));
}

START_TEST(unquotes_names_and_labels)
{
    g_autofree char *name = token_unquote(token_at(SYNTAX_MYSQL, "`a``b\\n`.c"));
    g_auto(GStrv) labels = mysql_parse_labels("enum('','it''s','a\\\\','b\\n,#')");
    g_autofree char *joined = g_strjoinv("|", labels);

    ck_assert_str_eq(name, "a`b\\n");
    ck_assert_str_eq(joined, "|it's|a\\|b\n,#");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, finds_the_verb, 0, G_N_ELEMENTS(verbs));
    tcase_add_test(tests, sees_no_field_in_quotes);
    tcase_add_test(tests, unquotes_names_and_labels);
}
