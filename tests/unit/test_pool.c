/* One pool's settings, each against a fake database and clock. */
#include "tests/unit/fake_pools.h"
#include "tests/unit/unit.h"

static PoolStats stats(const FakePool *pool)
{
    return pool_stats(pool->pool);
}

/* Opens that many connections, and gives them back a millisecond apart, first to last. */
static void warm(FakePool *pool, int count)
{
    guint first = fake.borrowers->len;

    for (int i = 0; i < count; i++)
        fake_borrow(pool);
    for (int i = 0; i < count; i++) {
        fake_run_for(MS);
        fake_give_back(fake.borrowers->pdata[first + i]);
    }
}

START_TEST(those_beyond_max_total_time_out_on_time)
{
    FakePool *pool = fake_pool("db", "max_total=10 max_wait=500ms");
    gint64 start = fake.now;

    for (int i = 0; i < 20; i++)
        fake_borrow(pool);
    fake_run_for(499 * MS);
    ck_assert_int_eq(stats(pool).waiting, 10);
    ck_assert_int_eq(stats(pool).oldest_wait, 499 * MS);
    ck_assert_int_eq(budget_stats(fake.budget).oldest_wait, 499 * MS);
    fake_run_for(SECONDS);
    for (guint i = 0; i < 20; i++) {
        const Borrower *borrower = fake.borrowers->pdata[i];
        ck_assert((borrower->line != NULL) == (i < 10));
        ck_assert_int_eq(borrower->answered_at - start, i < 10 ? 0 : 500 * MS);
    }
    const Fault *fault = ((Borrower *)fake.borrowers->pdata[10])->fault;
    ck_assert_str_eq(fault->message,
                     "pool \"p1\" had no free connection in 500 ms (10 lent, 10 waiting)");
    ck_assert_int_eq(fault->code, FAULT_POOL_EXHAUSTED);
    ck_assert_int_eq(stats(pool).timeouts, 10);
}
END_TEST

START_TEST(each_waiter_has_its_own_deadline)
{
    FakePool *pool = fake_pool("db", "max_total=1");
    Borrower *holder = fake_borrow(pool);
    Borrower *patient = fake_ask(pool, NO_LIMIT);
    Borrower *hasty = fake_ask(pool, MS);

    fake_run_for(G_TIME_SPAN_DAY);
    ck_assert(hasty->fault && patient->waiting);
    fake_give_back(holder);
    ck_assert(patient->line);
}
END_TEST

START_TEST(max_wait_bounds_the_queue_and_not_the_login)
{
    FakePool *pool = fake_pool("db", "max_total=1");
    Borrower *first = fake_ask(pool, 0);
    Borrower *second = fake_ask(pool, 0);

    fake_pass_time(0);
    ck_assert_int_eq(second->fault->code, FAULT_POOL_EXHAUSTED);
    fake_pass_time(5 * SECONDS);
    fake_serve();
    ck_assert(first->line);
}
END_TEST

START_TEST(max_waiters_turns_the_newcomer_away)
{
    FakePool *pool = fake_pool("db", "max_total=1 max_waiters=1");
    Borrower *opening = fake_ask(pool, NO_LIMIT);
    Borrower *queued = fake_ask(pool, NO_LIMIT);
    Borrower *late = fake_ask(pool, NO_LIMIT);

    ck_assert(opening->waiting && queued->waiting);
    ck_assert(strstr(late->fault->hint, "max_waiters"));
}
END_TEST

START_TEST(a_freed_slot_serves_a_waiter)
{
    FakePool *pool = fake_pool("db", _i == 0 ? "max_total=1 max_idle=0" : "max_total=1");
    Borrower *holder = fake_borrow(pool);
    Borrower *waiter = fake_borrow(pool);

    fake_return(holder, _i == 0 ? RETURN_HEALTHY : RETURN_DISCARD, false);
    ck_assert_int_eq(fake.opens, 1);
    fake_serve();
    ck_assert_int_eq(waiter->line->number, 2);
}
END_TEST

START_TEST(a_connection_passes_on_when_its_waiter_has_left)
{
    FakePool *pool = fake_pool("db", "max_total=1");
    Borrower *first = fake_ask(pool, NO_LIMIT);
    Borrower *second = fake_ask(pool, NO_LIMIT);
    Borrower *third = fake_ask(pool, NO_LIMIT);

    fake_cancel(first);
    fake_serve();
    fake_return(second, RETURN_UNUSED, false);
    ck_assert_int_eq(third->line->number, 1);
}
END_TEST

START_TEST(a_borrower_whose_connection_failed_keeps_its_place)
{
    FakePool *pool = fake_pool("db", "max_total=1");

    warm(pool, 1);
    fake_run_for(MS);
    Borrower *first = fake_borrow(pool);
    Borrower *second = fake_borrow(pool);
    ck_assert(!slot_is_new_to(first->line->slot, &first->waiter));
    fake_return(first, RETURN_FAILED_TEST, true);
    fake_serve();
    ck_assert(slot_is_new_to(first->line->slot, &first->waiter) && second->waiting);
    ck_assert_int_eq(stats(pool).failed_tests, 1);
    fake_give_back(first);
    ck_assert(!slot_is_new_to(second->line->slot, &second->waiter));
}
END_TEST

START_TEST(lifo_lends_the_last_returned)
{
    FakePool *pool = fake_pool("db", _i ? "lifo=true" : "lifo=false");

    warm(pool, 3);
    ck_assert_int_eq(fake_borrow(pool)->line->number, _i ? 3 : 1);
}
END_TEST

START_TEST(spares_are_kept_within_the_limits)
{
    static const struct {
        const char *settings;
        int at_start, with_two_lent;
    } cases[] = {
        { "min_idle=2 eviction_interval=-1", 2, 4 }, { "min_idle=5 max_total=3", 3, 3 },
        { "min_idle=5 max_idle=1", 1, 3 },           { "initial_size=3", 3, 3 },
        { "initial_size=3 max_total=2", 2, 2 },      { "initial_size=3 max_idle=0", 0, 2 },
    };
    FakePool *pool = fake_pool("db", cases[_i].settings);

    fake_serve();
    ck_assert_int_eq(fake.opens, cases[_i].at_start);
    fake_borrow(pool);
    fake_borrow(pool);
    ck_assert_int_eq(fake.opens, cases[_i].with_two_lent);
}
END_TEST

START_TEST(time_closes_idle_connections)
{
    static const struct {
        const char *settings;
        int opened, left;
    } cases[] = {
        { "max_idle=1", 3, 1 },
        { "min_evictable_idle=40s", 3, 0 },
        { "min_evictable_idle=70s", 3, 3 },
        { "min_evictable_idle=0", 3, 3 },
        { "min_evictable_idle=1s eviction_interval=-1", 3, 3 },
        { "min_evictable_idle=1s eviction_interval=0", 3, 3 },
        { "min_evictable_idle=40s min_idle=1 max_total=3", 4, 1 },
        { "soft_min_evictable_idle=40s min_idle=1 max_total=3", 3, 1 },
        { "max_lifetime=60s eviction_interval=-1", 3, 0 },
        { "max_lifetime=0", 3, 3 },
    };
    FakePool *pool = fake_pool("db", cases[_i].settings);

    warm(pool, 3);
    fake_run_for(61 * SECONDS);
    ck_assert_int_eq(fake.opens, cases[_i].opened);
    ck_assert_int_eq(fake_count(pool, NULL), cases[_i].left);
}
END_TEST

START_TEST(lifetimes_differ_and_never_interrupt_work)
{
    FakePool *pool = fake_pool("db", "max_total=-1 max_lifetime=100s");
    Borrower *busy = fake_borrow(pool);

    warm(pool, 100);
    fake_run_for(89 * SECONDS);
    ck_assert_int_eq(stats(pool).idle, 100);
    fake_run_for(6 * SECONDS);
    ck_assert(stats(pool).idle > 0 && stats(pool).idle < 100);
    fake_run_for(6 * SECONDS);
    ck_assert_int_eq(fake_count(pool, NULL), 1);
    fake_give_back(busy);
    ck_assert_int_eq(fake_count(pool, NULL), 0);
}
END_TEST

START_TEST(an_expired_connection_is_not_lent_though_the_timer_is_late)
{
    FakePool *pool = fake_pool("db", "max_lifetime=1s");

    warm(pool, 1);
    fake.now += SECONDS;
    ck_assert_int_eq(fake_borrow(pool)->line->number, 2);
}
END_TEST

START_TEST(an_idle_test_is_not_use)
{
    FakePool *pool = fake_pool("db", "test_while_idle=true min_evictable_idle=50s");

    warm(pool, 3);
    fake_pass_time(31 * SECONDS);
    ck_assert_int_eq(stats(pool).testing, 3);
    fake_answer(fake.lines->pdata[1], true);
    fake_answer(fake.lines->pdata[2], false);
    fake_serve();

    Borrower *borrower = fake_borrow(pool);
    ck_assert_int_eq(borrower->line->number, 2);
    ck_assert(!slot_needs_test(borrower->line->slot));
    fake_run_for(31 * SECONDS);
    ck_assert_int_eq(fake_count(pool, NULL), 1);
}
END_TEST

START_TEST(recent_work_bypasses_the_test)
{
    static const struct {
        const char *settings;
        GTimeSpan idle;
        bool tested;
    } cases[] = {
        { "", 499 * MS, false },
        { "", 500 * MS, true },
        { "validation_bypass=0", 0, true },
        { "validation_bypass=-1", 20 * SECONDS, false },
        { "test_on_borrow=false", 20 * SECONDS, false },
    };
    FakePool *pool = fake_pool("db", cases[_i].settings);

    warm(pool, 1);
    fake_run_for(cases[_i].idle);
    ck_assert(slot_needs_test(fake_borrow(pool)->line->slot) == cases[_i].tested);
}
END_TEST

START_TEST(an_outage_backs_off_and_ends_without_traffic)
{
    FakePool *pool = fake_pool("db", "min_idle=2");

    pool->down = true;
    fake_run_for(60 * SECONDS);
    ck_assert_int_le(fake.opens, 16);

    Borrower *borrower = fake_ask(pool, NO_LIMIT);
    fake_run_for(SECONDS);
    ck_assert_str_eq(borrower->fault->message, "pool \"p1\" cannot connect: connection refused");
    borrower = fake_ask(pool, 0);
    fake_run_for(0);
    ck_assert_int_eq(borrower->fault->code, FAULT_UNAVAILABLE);

    pool->down = false;
    fake_run_for(10 * SECONDS);
    ck_assert_int_eq(stats(pool).idle, 2);
    ck_assert(!pool_failure(pool->pool));
}
END_TEST

START_TEST(a_full_server_leaves_waiters_the_connections_there_are)
{
    FakePool *pool = fake_pool("db", "");
    Borrower *holder = fake_borrow(pool);

    pool->down = true;
    Borrower *hasty = fake_ask(pool, 0);
    Borrower *waiter = fake_borrow(pool);
    ck_assert_int_eq(hasty->fault->code, FAULT_UNAVAILABLE);
    fake_run_for(5 * SECONDS);
    fake_give_back(holder);
    ck_assert_int_eq(waiter->line->number, 1);
}
END_TEST

START_TEST(a_lost_server_replaces_every_connection_once)
{
    FakePool *pool = fake_pool("db", "");

    warm(pool, 4);
    Borrower *first = fake_borrow(pool);
    Borrower *second = fake_borrow(pool);
    Borrower *third = fake_borrow(pool);
    fake_return(first, RETURN_SERVER_LOST, true);
    fake_give_back(second);
    fake_give_back(first);
    fake_return(third, RETURN_SERVER_LOST, false);
    fake_serve();
    ck_assert_int_eq(fake_count(pool, NULL), 1);
    ck_assert_int_eq(fake_borrow(pool)->line->number, 5);
}
END_TEST

START_TEST(reconnecting_discards_a_login_under_way)
{
    FakePool *pool = fake_pool("db", "");
    Borrower *borrower = fake_ask(pool, NO_LIMIT);

    pool_reconnect(pool->pool);
    fake_answer(fake.lines->pdata[0], _i);
    fake_serve();
    ck_assert_int_eq(borrower->line->number, 2);
}
END_TEST

START_TEST(a_paused_pool_holds_its_waiters_and_no_connection)
{
    FakePool *pool = fake_pool("db", "min_idle=1");
    Borrower *holder = fake_borrow(pool);

    pool_set_paused(pool->pool, true);
    Borrower *patient = fake_ask(pool, NO_LIMIT);
    Borrower *hasty = fake_ask(pool, MS);
    fake_give_back(holder);
    fake_run_for(SECONDS);
    ck_assert_int_eq(fake_count(pool, NULL), 0);
    ck_assert_str_eq(hasty->fault->message, "pool \"p1\" is paused");

    if (_i)
        pool_drain(pool->pool);
    pool_set_paused(pool->pool, false);
    fake_serve();
    ck_assert(_i ? patient->fault != NULL : patient->line != NULL);
}
END_TEST

START_TEST(a_draining_pool_serves_its_waiters_first)
{
    FakePool *pool = fake_pool("db", "max_total=1 min_idle=1");
    Borrower *holder = fake_borrow(pool);
    Borrower *waiter = fake_borrow(pool);

    pool_drain(pool->pool);
    fake_give_back(holder);
    ck_assert(!pool_is_empty(pool->pool));
    fake_give_back(waiter);
    ck_assert(pool_is_empty(pool->pool));
    ck_assert_int_eq(fake.opens, 1);
}
END_TEST

START_TEST(new_limits_apply_at_once)
{
    FakePool *pool = fake_pool("db", "max_total=1");
    Borrower *first = fake_borrow(pool);
    Borrower *second = fake_borrow(pool);
    Borrower *third = fake_borrow(pool);

    fake_change(pool, "max_total=2");
    fake_serve();
    ck_assert(second->line);
    fake_change(pool, "max_total=1");
    fake_give_back(first);
    ck_assert(third->waiting);
    fake_give_back(second);
    ck_assert_int_eq(third->line->number, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, fake_start, fake_stop);
    tcase_add_test(tests, those_beyond_max_total_time_out_on_time);
    tcase_add_test(tests, each_waiter_has_its_own_deadline);
    tcase_add_test(tests, max_wait_bounds_the_queue_and_not_the_login);
    tcase_add_test(tests, max_waiters_turns_the_newcomer_away);
    tcase_add_loop_test(tests, a_freed_slot_serves_a_waiter, 0, 2);
    tcase_add_test(tests, a_connection_passes_on_when_its_waiter_has_left);
    tcase_add_test(tests, a_borrower_whose_connection_failed_keeps_its_place);
    tcase_add_loop_test(tests, lifo_lends_the_last_returned, 0, 2);
    tcase_add_loop_test(tests, spares_are_kept_within_the_limits, 0, 6);
    tcase_add_loop_test(tests, time_closes_idle_connections, 0, 10);
    tcase_add_test(tests, lifetimes_differ_and_never_interrupt_work);
    tcase_add_test(tests, an_expired_connection_is_not_lent_though_the_timer_is_late);
    tcase_add_test(tests, an_idle_test_is_not_use);
    tcase_add_loop_test(tests, recent_work_bypasses_the_test, 0, 5);
    tcase_add_test(tests, an_outage_backs_off_and_ends_without_traffic);
    tcase_add_test(tests, a_full_server_leaves_waiters_the_connections_there_are);
    tcase_add_test(tests, a_lost_server_replaces_every_connection_once);
    tcase_add_loop_test(tests, reconnecting_discards_a_login_under_way, 0, 2);
    tcase_add_loop_test(tests, a_paused_pool_holds_its_waiters_and_no_connection, 0, 2);
    tcase_add_test(tests, a_draining_pool_serves_its_waiters_first);
    tcase_add_test(tests, new_limits_apply_at_once);
}
