#include <float.h>
#include <math.h>

#include "src/core/json_tree.h"
#include "src/core/text.h"
#include "tests/unit/unit.h"

START_TEST(utf8_may_hold_nul_and_stops_at_a_bad_byte)
{
    ck_assert(utf8_is_valid((Span){ "é\0é", 5 }));
    ck_assert_uint_eq(utf8_valid_size((Span){ "12345678\0\xFF!", 11 }), 9);
    ck_assert_uint_eq(utf8_valid_size((Span){ "aé", 2 }), 1);
}
END_TEST

/* `bytes` is NULL if no mode accepts the text. */
static const struct {
    const char *text;
    const char *bytes;
    bool is_strict;
} base64[] = {
    { "", "", true },
    { "YQ==", "a", true },
    { "Pz8/", "???", true },
    { "YQ", "a" },
    { "YQ=\n", "a" },
    { "Pz8_", "???" },
    { "Pz8/====", "???" },
    { "Y" },
    { "YQ=a" },
    { "Y Q=" },
};

START_TEST(base64_is_checked_by_its_mode)
{
    g_autoptr(Arena) arena = arena_new();
    Span text = span_of(base64[_i].text);
    Span bytes;

    ck_assert(base64_decode(text, BASE64_STRICT, arena, &bytes) == base64[_i].is_strict);
    ck_assert(base64_decode(text, BASE64_LENIENT, arena, &bytes) == (base64[_i].bytes != NULL));
    ck_assert(!base64[_i].bytes || span_equal(bytes, span_of(base64[_i].bytes)));
}
END_TEST

START_TEST(reals_have_the_fewest_digits_that_read_back)
{
    NumberText buffer;

    ck_assert_str_eq(real_format(0.1, false, &buffer), "0.1");
    ck_assert_str_eq(real_format(0.1 + 0.2, false, &buffer), "0.30000000000000004");
    ck_assert_str_eq(real_format(0.1F, true, &buffer), "0.1");
    ck_assert_str_eq(real_format(16777215, true, &buffer), "16777215");
    ck_assert_str_eq(real_format(-INFINITY, true, &buffer), "-Infinity");
}
END_TEST

static void check_real_against_printf(double number, bool single)
{
    char expected[G_ASCII_DTOSTR_BUF_SIZE];

    for (int digits = single ? FLT_DIG : DBL_DIG;; digits++) {
        g_snprintf(expected, sizeof expected, "%.*g", digits, number);
        if ((single ? strtof(expected, NULL) : strtod(expected, NULL)) == number)
            break;
    }
    NumberText buffer;
    const char *found = real_format(number, single, &buffer);
    if (!g_str_equal(found, expected))
        ck_abort_msg("%s should be %s", found, expected);
}

START_TEST(reals_are_spelt_as_printf_spells_them)
{
    GRand *random = g_rand_new_with_seed(1);

    for (int i = 0; i < 10000; i++) {
        double power_of_ten = pow(10, g_rand_int_range(random, -32, 39));
        double power_of_two = ldexp(1, g_rand_int_range(random, -105, 127));
        const double numbers[] = {
            g_rand_double_range(random, -1, 1) * power_of_ten,
            g_rand_int_range(random, 0, 100000) / 1e5 * power_of_ten,
            nextafter(power_of_ten, i % 3 * power_of_ten),
            nextafter(power_of_two, i % 3 * power_of_two),
        };
        for (size_t j = 0; j < G_N_ELEMENTS(numbers); j++) {
            check_real_against_printf(numbers[j], false);
            check_real_against_printf((float)numbers[j], true);
        }
    }
    g_rand_free(random);
}
END_TEST

START_TEST(a_json_tree_gives_members_by_name_and_kind)
{
    g_autoptr(Arena) arena = arena_new();
    const JsonNode *tree = json_tree_parse(
        span_of("{\"a\\u0062\": \"x\\ny\", \"n\": -7, \"t\": true, \"list\": [1, {\"n\": 1.5}]}"),
        arena);

    ck_assert_str_eq(json_find_text(tree, "ab"), "x\ny");
    ck_assert_int_eq(json_find_integer(tree, "n"), -7);
    ck_assert(json_find_boolean(tree, "t"));
    ck_assert_uint_eq(json_find_length(tree, "list"), 2);
    ck_assert_int_eq(json_find_integer(json_find_item(tree, "list", 1), "n"), 0);
    ck_assert_ptr_null(json_find_text(tree, "n"));
    ck_assert_ptr_null(json_find(json_find(tree, "absent"), "n"));
    ck_assert_ptr_null(json_tree_parse(span_of("{} x"), arena));
    ck_assert_ptr_null(json_tree_parse(span_of("\"\xFF\""), arena));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, utf8_may_hold_nul_and_stops_at_a_bad_byte);
    tcase_add_loop_test(tests, base64_is_checked_by_its_mode, 0, G_N_ELEMENTS(base64));
    tcase_add_test(tests, reals_have_the_fewest_digits_that_read_back);
    tcase_add_test(tests, reals_are_spelt_as_printf_spells_them);
    tcase_add_test(tests, a_json_tree_gives_members_by_name_and_kind);
}
