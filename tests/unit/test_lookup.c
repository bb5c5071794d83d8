#include "lookup/registry.h"
#include "lookup/routing.h"
#include "tests/unit/fake_pools.h"
#include "tests/unit/unit.h"

static DatabaseName name_of(const char *text)
{
    DatabaseName name;

    ck_assert(database_name_parse_pattern(text, &name, NULL));
    return name;
}

START_TEST(names_hold_nothing_that_could_escape)
{
    static const char *const refused[] = {
        "",     ".",   "..", ".a",  "a/b", "a b", "a;b",  "a?b",
        "a%2f", "a@b", "a'", "a\n", "a*",  "é",   "${a}",
    };
    g_autofree char *longest = g_strnfill(LONGEST_DATABASE_NAME, 'a');
    g_autofree char *too_long = g_strnfill(LONGEST_DATABASE_NAME + 1, 'a');
    g_autoptr(Fault) fault = NULL;
    DatabaseName name;

    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        ck_assert_msg(!database_name_parse(refused[i], &name, NULL), "%s", refused[i]);
    ck_assert(database_name_parse(longest, &name, NULL) &&
              !database_name_parse(too_long, &name, NULL));
    ck_assert(!database_name_parse_pattern("a*b*", &name, NULL));
    ck_assert_str_eq(name_of("Acme-EU_1.b").text, "acme-eu_1.b");
    ck_assert(!database_name_parse("mysql://me:secret@db/", &name, &fault));
    ck_assert(!strstr(fault->message, "secret"));
}
END_TEST

START_TEST(a_star_stands_for_a_valid_name)
{
    DatabaseName match;

    ck_assert(database_name_matches("t_*_eu", "t_a.b_eu", &match));
    ck_assert_str_eq(match.text, "a.b");
    ck_assert(database_name_matches("acme", "acme", NULL) &&
              !database_name_matches("acme", "acme2", NULL));
    ck_assert(!database_name_matches("t_*", "t_", NULL) &&
              !database_name_matches("t_*", "t_..", NULL));
    ck_assert(!database_name_matches("ab*ba", "aba", NULL) &&
              !database_name_matches("t_*_eu", "t_a_us", NULL));
}
END_TEST

START_TEST(aliases_then_names_then_the_longest_pattern)
{
    static const char *const routes[] = { "t_*", "t_eu*", "*_x", "t_eu1" };
    static const char *const cases[][2] = {
        { "t_a", "t_*" }, { "t_eu2", "t_eu*" }, { "t_eu1", "t_eu1" }, { "t_a_x", "t_*" },
        { "u_x", "*_x" }, { "t_old", "t_eu1" }, { "other", NULL },
    };
    Routing *routing = routing_new();
    DatabaseName alias = name_of("t_old");
    DatabaseName meant = name_of("t_eu1");

    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        DatabaseName name = name_of(routes[i]);
        ck_assert_ptr_null(routing_add(routing, &name, routes[i]));
        ck_assert_ptr_eq(routing_add(routing, &name, "again"), routes[i]);
    }
    ck_assert(routing_add_alias(routing, &alias, &meant));
    ck_assert(!routing_add_alias(routing, &alias, &meant));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        DatabaseName name = name_of(cases[i][0]);
        routing_follow_alias(routing, &name);
        ck_assert_pstr_eq(routing_find(routing, &name), cases[i][1]);
    }
    routing_free(routing);
}
END_TEST

static int forgotten;

static void forget(RegistryEntry *entry)
{
    forgotten++;
    g_free(entry);
}

static RegistryEntry *add(Registry *registry, const char *text, GTimeSpan keep_for)
{
    RegistryEntry *entry = g_new(RegistryEntry, 1);
    DatabaseName name = name_of(text);

    registry_add(registry, entry, &name);
    entry->keep_for = keep_for;
    return entry;
}

START_TEST(a_registry_entry_lasts_from_its_last_use)
{
    Registry *registry = registry_new(fake.timers, forget);
    DatabaseName name = name_of("a");

    registry_entry_unref(add(registry, "never_used", 0));
    ck_assert_int_eq(forgotten, 1);
    registry_entry_unref(add(registry, "permanent", NO_LIMIT));
    registry_entry_unref(add(registry, "a", 10 * SECONDS));

    fake_pass_time(9 * SECONDS);
    RegistryEntry *entry = registry_lookup(registry, &name);
    fake_pass_time(60 * SECONDS);
    registry_entry_mark_used(entry);
    registry_entry_unref(entry);

    /* Looking is not use. */
    fake_pass_time(9 * SECONDS);
    g_ptr_array_unref(registry_list(registry));
    ck_assert_uint_eq(registry_size(registry), 2);
    fake_pass_time(SECONDS);
    ck_assert_ptr_null(registry_lookup(registry, &name));

    ck_assert_int_eq(forgotten, 2);
    registry_free(registry);
    ck_assert_int_eq(forgotten, 3);
}
END_TEST

START_TEST(a_removed_registry_entry_makes_way_and_outlives_its_holders)
{
    Registry *registry = registry_new(fake.timers, forget);
    RegistryEntry *old = add(registry, "a", NO_LIMIT);

    registry_entry_remove(old);
    RegistryEntry *new = add(registry, "a", 0);
    ck_assert_int_eq(forgotten, 0);
    registry_entry_unref(old);
    ck_assert_int_eq(forgotten, 1);
    ck_assert_ptr_eq(registry_lookup(registry, &new->name), new);
    registry_entry_unref(new);
    registry_entry_unref(new);
    registry_free(registry);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, fake_start, fake_stop);
    tcase_add_test(tests, names_hold_nothing_that_could_escape);
    tcase_add_test(tests, a_star_stands_for_a_valid_name);
    tcase_add_test(tests, aliases_then_names_then_the_longest_pattern);
    tcase_add_test(tests, a_registry_entry_lasts_from_its_last_use);
    tcase_add_test(tests, a_removed_registry_entry_makes_way_and_outlives_its_holders);
}
