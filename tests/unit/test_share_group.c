/* Pools that use each other's connections. */
#include "tests/unit/fake_pools.h"
#include "tests/unit/unit.h"

static FakePool *member(const char *settings)
{
    return fake_sharing_pool("db", "app", settings);
}

/* Borrows and gives back, and returns the number of the connection. */
static int use(FakePool *pool)
{
    Borrower *borrower = fake_borrow(pool);
    int number = borrower->line->number;

    fake_give_back(borrower);
    return number;
}

static PoolStats stats(const FakePool *pool)
{
    return pool_stats(pool->pool);
}

START_TEST(forty_pools_in_turn_need_one_connection)
{
    for (int i = 0; i < 40; i++) {
        FakePool *pool = member("");
        ck_assert_int_eq(use(pool), 1);
        ck_assert_int_eq(stats(pool).borrowed, 1);
        ck_assert_int_eq(stats(pool).idle, 1);
    }
    ck_assert_int_eq(budget_stats(fake.budget).idle, 1);
}
END_TEST

START_TEST(forty_pools_at_once_are_served_in_order_by_sixteen)
{
    for (int i = 0; i < 40; i++)
        fake_borrow(member(""));
    for (guint i = 0; i < 40; i++) {
        ck_assert_int_eq(budget_stats(fake.budget).active, MIN(16, 40 - i));
        fake_give_back(fake.borrowers->pdata[i]);
    }
    ck_assert_int_eq(fake.opens, 16);
}
END_TEST

START_TEST(only_equal_keys_servers_and_bounds_share)
{
    use(member(""));
    ck_assert_int_eq(use(fake_sharing_pool("db", "other", "")), 2);
    ck_assert_int_eq(use(fake_sharing_pool("other", "app", "")), 3);
    ck_assert_int_eq(use(member("max_shared=3")), 4);
    ck_assert_int_eq(use(fake_pool("db", "")), 5);
    ck_assert_int_eq(use(member("max_total=1")), 1);
}
END_TEST

START_TEST(a_pool_gets_its_own_connection_back)
{
    FakePool *first = member("");
    Borrower *one = fake_borrow(first);
    Borrower *other = fake_borrow(member(""));

    fake_give_back(one);
    fake_run_for(MS);
    fake_give_back(other);
    ck_assert_int_eq(use(first), 1);
}
END_TEST

START_TEST(max_total_stays_each_pools_own)
{
    FakePool *wide = member("");
    FakePool *narrow = member("max_total=1 max_wait=1ms");

    fake_flood(wide, 3);
    for (int i = 0; i < 3; i++)
        fake_give_one_back(wide);
    ck_assert(fake_borrow(narrow)->line);
    Borrower *second = fake_borrow(narrow);
    fake_run_for(MS);
    ck_assert(strstr(second->fault->hint, "max_total "));
    ck_assert_int_eq(stats(narrow).timeouts, 1);
    ck_assert_int_eq(stats(wide).timeouts, 0);
}
END_TEST

START_TEST(a_quarter_of_the_group_is_kept_for_pools_that_use_none)
{
    FakePool *stuck = member("max_shared=4");

    fake_flood(stuck, 8);
    ck_assert_int_eq(stats(stuck).active, 3);
    ck_assert(fake_borrow(member("max_shared=4"))->line);

    Borrower *late = fake_borrow(member("max_shared=4 max_wait=1ms"));
    fake_run_for(MS);
    ck_assert(strstr(late->fault->hint, "max_shared "));
}
END_TEST

START_TEST(a_flood_yields_at_the_next_return)
{
    FakePool *flooding = member("max_shared=2");

    fake_flood(flooding, 100);
    Borrower *quiet = fake_borrow(member("max_shared=2"));
    fake_give_one_back(flooding);
    ck_assert(quiet->line);
    ck_assert_int_eq(fake.opens, 2);
}
END_TEST

START_TEST(a_busy_group_has_one_share_of_the_budget)
{
    budget_set_limits(fake.budget, 16, NO_LIMIT);
    for (int i = 0; i < 40; i++)
        fake_flood(member(""), 5);
    FakePool *lone = fake_pool("db", "max_total=-1");
    fake_flood(lone, 100);
    for (int i = 0; i < 100; i++)
        fake_give_one_back(NULL);
    ck_assert_int_eq(stats(lone).active, 6);
    ck_assert_int_eq(budget_stats(fake.budget).active, 12);
    ck_assert_int_le(fake.opens, 12 + 6);
}
END_TEST

START_TEST(a_stuck_group_may_use_the_last_quarter_of_the_budget)
{
    budget_set_limits(fake.budget, 4, NO_LIMIT);
    fake_flood(member(""), 8);
    Borrower *other = fake_borrow(member(""));
    ck_assert(other->waiting);
    fake_run_for(100 * MS);
    ck_assert(other->line);
}
END_TEST

START_TEST(a_waiter_does_not_wait_for_a_hung_login)
{
    Borrower *first = fake_borrow(member(""));
    FakePool *unlucky = member("");

    unlucky->hung = true;
    Borrower *second = fake_borrow(unlucky);
    fake_give_back(first);
    ck_assert_int_eq(second->line->number, 1);
}
END_TEST

START_TEST(a_paused_or_draining_pool_leaves_its_connection_to_the_others)
{
    FakePool *staying = member("");
    FakePool *leaving = member("");
    Borrower *borrower = fake_borrow(leaving);

    if (_i)
        pool_drain(leaving->pool);
    else
        pool_set_paused(leaving->pool, true);
    fake_return(borrower, RETURN_HEALTHY, false);
    ck_assert(pool_is_empty(leaving->pool));
    ck_assert_int_eq(use(staying), 1);

    pool_set_paused(staying->pool, true);
    fake_serve();
    ck_assert_int_eq(fake_count(NULL, NULL), 0);
}
END_TEST

START_TEST(a_lost_server_or_a_reconnect_replaces_the_groups_connections)
{
    FakePool *pools[] = { member(""), member(""), member("") };
    Borrower *idle = fake_borrow(pools[0]);
    Borrower *busy = fake_borrow(pools[1]);
    Borrower *cause = fake_borrow(pools[2]);

    fake_give_back(idle);
    if (_i)
        pool_reconnect(pools[2]->pool);
    fake_return(cause, _i ? RETURN_HEALTHY : RETURN_SERVER_LOST, false);
    fake_give_back(busy);
    ck_assert_int_eq(fake_count(NULL, NULL), 0);
}
END_TEST

START_TEST(a_pool_that_moves_takes_no_connection_along_and_disturbs_none)
{
    FakePool *staying = member("");
    FakePool *moving = member("");
    Borrower *own = fake_borrow(staying);
    Borrower *borrower = fake_borrow(moving);

    fake_give_back(own);
    moving->share_key = "new";
    pool_configure(moving->pool, &moving->settings, "db", "new", true);
    fake_give_back(borrower);
    ck_assert_int_eq(use(moving), 3);
    ck_assert_int_eq(use(staying), 1);
}
END_TEST

START_TEST(one_failed_login_answers_the_whole_group_and_holds_back_the_next)
{
    for (int i = 0; i < 40; i++) {
        FakePool *pool = member("max_shared=1");
        pool->down = true;
        fake_ask(pool, NO_LIMIT);
    }
    fake_serve();
    ck_assert_int_eq(budget_stats(fake.budget).waiting, 0);

    Borrower *newcomer = fake_borrow(member("max_shared=1"));
    ck_assert_int_eq(fake.opens, 1);
    fake_run_for(50 * MS);
    ck_assert(newcomer->line);
    ck_assert(!pool_failure(((FakePool *)fake.pools->pdata[0])->pool));
}
END_TEST

START_TEST(a_full_server_leaves_waiters_to_the_groups_connections)
{
    Borrower *first = fake_borrow(member(""));
    FakePool *late = member("");

    late->down = true;
    Borrower *second = fake_borrow(late);
    ck_assert(second->waiting);
    fake_give_back(first);
    ck_assert(second->line);
}
END_TEST

START_TEST(spares_stay_within_the_groups_bound)
{
    for (int i = 0; i < 40; i++)
        member("min_idle=1");
    fake_serve();
    for (guint i = 0; i < fake.pools->len; i++)
        use(fake.pools->pdata[i]);
    ck_assert_int_eq(fake.opens, 12);
}
END_TEST

START_TEST(a_connection_is_evicted_or_too_old_by_the_settings_of_its_taker)
{
    use(member(""));
    fake_run_for(10 * SECONDS);
    ck_assert_int_eq(use(member("max_lifetime=5s")), 2);
    ck_assert_int_eq(use(member("min_evictable_idle=60s")), 2);
    fake_run_for(59 * SECONDS);
    ck_assert_int_eq(fake_count(NULL, NULL), 1);
    fake_run_for(2 * SECONDS);
    ck_assert_int_eq(fake_count(NULL, NULL), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, fake_start, fake_stop);
    tcase_add_test(tests, forty_pools_in_turn_need_one_connection);
    tcase_add_test(tests, forty_pools_at_once_are_served_in_order_by_sixteen);
    tcase_add_test(tests, only_equal_keys_servers_and_bounds_share);
    tcase_add_test(tests, a_pool_gets_its_own_connection_back);
    tcase_add_test(tests, max_total_stays_each_pools_own);
    tcase_add_test(tests, a_quarter_of_the_group_is_kept_for_pools_that_use_none);
    tcase_add_test(tests, a_flood_yields_at_the_next_return);
    tcase_add_test(tests, a_busy_group_has_one_share_of_the_budget);
    tcase_add_test(tests, a_stuck_group_may_use_the_last_quarter_of_the_budget);
    tcase_add_test(tests, a_waiter_does_not_wait_for_a_hung_login);
    tcase_add_loop_test(tests, a_paused_or_draining_pool_leaves_its_connection_to_the_others, 0, 2);
    tcase_add_loop_test(tests, a_lost_server_or_a_reconnect_replaces_the_groups_connections, 0, 2);
    tcase_add_test(tests, a_pool_that_moves_takes_no_connection_along_and_disturbs_none);
    tcase_add_test(tests, one_failed_login_answers_the_whole_group_and_holds_back_the_next);
    tcase_add_test(tests, a_full_server_leaves_waiters_to_the_groups_connections);
    tcase_add_test(tests, spares_stay_within_the_groups_bound);
    tcase_add_test(tests, a_connection_is_evicted_or_too_old_by_the_settings_of_its_taker);
}
