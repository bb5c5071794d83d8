/* How pools share a limit. Each test runs against the overall limit, then against one server's. */
#include "tests/unit/fake_pools.h"
#include "tests/unit/unit.h"

static void limit(int per_server, int64_t most)
{
    budget_set_limits(fake.budget, per_server ? NO_LIMIT : most, per_server ? most : NO_LIMIT);
}

/* Under the overall limit, each pool has a server of its own. */
static FakePool *new_pool(int per_server, const char *settings)
{
    g_autofree char *own = g_strdup_printf("db%u", fake.pools->len);
    return fake_pool(per_server ? "db" : g_intern_string(own), settings);
}

START_TEST(a_quarter_is_kept_for_pools_that_hold_nothing)
{
    limit(_i, 8);
    FakePool *stuck = new_pool(_i, "max_total=-1");
    fake_flood(stuck, 20);
    ck_assert_int_eq(fake_count(stuck, NULL), 6);
    ck_assert(fake_borrow(new_pool(_i, ""))->line);
    ck_assert(fake_borrow(new_pool(_i, ""))->line);

    Borrower *late = fake_borrow(new_pool(_i, "max_wait=1ms"));
    fake_run_for(MS);
    ck_assert(strstr(late->fault->hint, _i ? "max_connections_per_host " : "max_connections "));
}
END_TEST

START_TEST(the_longest_idle_gives_way_and_closes_first)
{
    limit(_i, 2);
    FakePool *older = new_pool(_i, "");
    FakePool *newer = new_pool(_i, "");
    fake_give_back(fake_borrow(older));
    fake_run_for(MS);
    fake_give_back(fake_borrow(newer));

    Borrower *borrower = fake_ask(new_pool(_i, ""), 0);
    fake_pass_time(MS);
    ck_assert_int_eq(fake.opens, 2);
    fake_serve();
    ck_assert(borrower->line);
    ck_assert_int_eq(fake_count(older, NULL), 0);
    ck_assert_int_eq(fake_count(newer, NULL), 1);
}
END_TEST

START_TEST(the_next_returned_gives_way)
{
    limit(_i, 3);
    FakePool *greedy = new_pool(_i, "");
    fake_flood(greedy, 10);
    Borrower *other = fake_borrow(new_pool(_i, ""));
    ck_assert(other->waiting);
    fake_give_one_back(greedy);
    ck_assert(other->line);
}
END_TEST

START_TEST(busy_pools_come_to_equal_shares)
{
    limit(_i, 16);
    FakePool *first = new_pool(_i, "max_total=-1");
    FakePool *second = new_pool(_i, "max_total=-1");
    fake_flood(first, 100);
    fake_flood(second, 100);
    for (int i = 0; i < 40; i++)
        fake_give_one_back(i % 2 ? first : second);
    ck_assert_int_eq(fake_count(first, NULL), 6);
    ck_assert_int_eq(fake_count(second, NULL), 6);
    ck_assert_int_le(fake.opens, 12 + 7);
}
END_TEST

START_TEST(pools_take_turns_at_one_connection)
{
    limit(_i, 1);
    FakePool *pools[3];
    for (int i = 0; i < 3; i++)
        fake_flood(pools[i] = new_pool(_i, "max_wait=-1"), 10);
    for (int turn = 0; turn < 9; turn++) {
        fake_run_for(SECONDS - MS);
        fake_give_one_back(pools[turn % 3]);
        ck_assert_int_eq(fake.opens, turn + 1);
        fake_run_for(MS);
        fake_give_one_back(pools[turn % 3]);
        ck_assert_int_eq(fake_count(pools[(turn + 1) % 3], NULL), 1);
    }
}
END_TEST

/* Its one borrower has a connection whose login took 10 ms. */
static FakePool *pool_after_login(int per_server)
{
    limit(per_server, 1);
    FakePool *pool = new_pool(per_server, "");
    fake_ask(pool, NO_LIMIT);
    fake_pass_time(10 * MS);
    fake_serve();
    return pool;
}

START_TEST(a_turn_lasts_for_eight_logins_with_short_gaps_between_requests)
{
    FakePool *steady = pool_after_login(_i);
    Borrower *rival = fake_borrow(new_pool(_i, ""));
    for (int i = 0; i < 10; i++) {
        fake_give_one_back(steady);
        fake_run_for(8 * MS);
        ck_assert(fake_borrow(steady)->line);
    }
    fake_give_one_back(steady);
    ck_assert(rival->line);
}
END_TEST

START_TEST(an_idle_connection_lingers_no_longer_than_its_login_took)
{
    FakePool *pool = pool_after_login(_i);
    Borrower *rival = fake_borrow(new_pool(_i, ""));
    fake_give_one_back(pool);
    fake_run_for(10 * MS);
    ck_assert(rival->line);
}
END_TEST

START_TEST(a_turn_ends_early_for_a_waiter_that_is_short_of_time)
{
    FakePool *pool = pool_after_login(_i);
    fake_flood(pool, 5);
    Borrower *rival = fake_borrow(new_pool(_i, "max_wait=200ms"));
    fake_run_for(50 * MS);
    fake_give_one_back(pool);
    ck_assert(rival->line);
}
END_TEST

/* Three pools fill the part of a limit that pools with a connection may use. One is idle. */
static FakePool *busy_pool_beside_an_idle_one(int per_server, const char *settings)
{
    FakePool *idle = pool_after_login(per_server);
    limit(per_server, 4);
    FakePool *busy = new_pool(per_server, settings);
    fake_borrow(busy);
    fake_borrow(new_pool(per_server, ""));
    fake_give_one_back(idle);
    return busy;
}

START_TEST(a_second_connection_costs_another_pool_its_own_after_eight_logins)
{
    Borrower *second = fake_borrow(busy_pool_beside_an_idle_one(_i, ""));
    fake_run_for(79 * MS);
    ck_assert(second->waiting);
    fake_run_for(MS);
    ck_assert(second->line);
}
END_TEST

START_TEST(a_second_connection_comes_sooner_to_a_waiter_that_is_short_of_time)
{
    Borrower *second = fake_borrow(busy_pool_beside_an_idle_one(_i, "max_wait=40ms"));
    fake_run_for(9 * MS);
    ck_assert(second->waiting);
    fake_run_for(MS);
    ck_assert(second->line);
}
END_TEST

START_TEST(a_spare_evicts_nobody_and_waits_for_room)
{
    limit(_i, 1);
    FakePool *eager = new_pool(_i, "min_idle=1 min_evictable_idle=-1");
    FakePool *other = new_pool(_i, "min_evictable_idle=60s");
    fake_serve();
    fake_give_back(fake_borrow(other));
    fake_run_for(59 * SECONDS);
    ck_assert_int_eq(fake_count(eager, NULL), 0);
    fake_run_for(2 * SECONDS);
    ck_assert_int_eq(fake_count(eager, NULL), 1);
    ck_assert_int_eq(fake.opens, 3);
}
END_TEST

START_TEST(a_lower_limit_takes_the_idle_then_the_returned)
{
    FakePool *pool = new_pool(_i, "");
    fake_flood(pool, 4);
    fake_give_one_back(pool);
    limit(_i, 2);
    fake_serve();
    ck_assert_int_eq(fake_count(pool, NULL), 3);
    for (int i = 0; i < 3; i++)
        fake_give_one_back(pool);
    ck_assert_int_eq(fake_count(pool, NULL), 2);
}
END_TEST

START_TEST(a_hung_server_takes_only_its_own_share)
{
    budget_set_limits(fake.budget, 16, 4);
    for (int i = 0; i < 50; i++) {
        FakePool *pool = fake_pool("hung", "");
        pool->hung = true;
        fake_flood(pool, 2);
    }
    FakePool *sound = fake_pool("sound", "");
    fake_flood(sound, 3);
    ck_assert_int_eq(fake_count(NULL, "hung"), 4);
    ck_assert_int_eq(pool_stats(sound->pool).active, 3);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, fake_start, fake_stop);
    tcase_add_loop_test(tests, a_quarter_is_kept_for_pools_that_hold_nothing, 0, 2);
    tcase_add_loop_test(tests, the_longest_idle_gives_way_and_closes_first, 0, 2);
    tcase_add_loop_test(tests, the_next_returned_gives_way, 0, 2);
    tcase_add_loop_test(tests, busy_pools_come_to_equal_shares, 0, 2);
    tcase_add_loop_test(tests, pools_take_turns_at_one_connection, 0, 2);
    tcase_add_loop_test(tests, a_turn_lasts_for_eight_logins_with_short_gaps_between_requests, 0,
                        2);
    tcase_add_loop_test(tests, an_idle_connection_lingers_no_longer_than_its_login_took, 0, 2);
    tcase_add_loop_test(tests, a_turn_ends_early_for_a_waiter_that_is_short_of_time, 0, 2);
    tcase_add_loop_test(tests, a_second_connection_costs_another_pool_its_own_after_eight_logins, 0,
                        2);
    tcase_add_loop_test(tests, a_second_connection_comes_sooner_to_a_waiter_that_is_short_of_time,
                        0, 2);
    tcase_add_loop_test(tests, a_spare_evicts_nobody_and_waits_for_room, 0, 2);
    tcase_add_loop_test(tests, a_lower_limit_takes_the_idle_then_the_returned, 0, 2);
    tcase_add_test(tests, a_hung_server_takes_only_its_own_share);
}
