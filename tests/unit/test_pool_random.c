/* Seeded sequences of every kind of event, with the invariants checked after each. */
#include "tests/unit/fake_pools.h"
#include "tests/unit/unit.h"

enum {
    SEEDS = 40,
    RUNS_PER_SEED = 8,
    STEPS = 1000,
    MOST_POOLS = 6,
    LONGEST_LINGER = 20 * MS,
};

static const char *const servers[] = { "a", "b" };
static const char *const share_keys[] = { NULL, "x", "x", "y" };
static int64_t most, most_per_server, most_shared;

/* In a run where pools share, an idle connection may pass to another pool unseen. */
static bool sharing;

/* Those that went back to the queue stand ahead of their place of arrival. */
static GHashTable *requeued;

static int below(int bound)
{
    return g_random_int_range(0, bound);
}

#define ONE_OF(...)                                                                                \
    ((const int[]){ __VA_ARGS__ })[below(sizeof(const int[]){ __VA_ARGS__ } / sizeof(int))]

static void *any(const GPtrArray *array)
{
    return array->len ? array->pdata[below((int)array->len)] : NULL;
}

static bool within(int64_t count, int64_t limit)
{
    return limit == NO_LIMIT || count <= limit;
}

static const char *any_share_key(void)
{
    return sharing ? share_keys[below(G_N_ELEMENTS(share_keys))] : NULL;
}

static bool is_in_group_of(const Line *line, const FakePool *pool)
{
    return pool->share_key && line->share_key == pool->share_key && line->server == pool->server;
}

static int count_group(const FakePool *pool, bool (*counts)(const Line *line))
{
    int count = 0;

    for (guint i = 0; i < fake.lines->len; i++)
        count += is_in_group_of(fake.lines->pdata[i], pool) && counts(fake.lines->pdata[i]);
    return count;
}

static bool is_any(const Line *line G_GNUC_UNUSED)
{
    return true;
}

static bool is_idle(const Line *line)
{
    return line->state == LINE_IDLE;
}

static int64_t count_own(const FakePool *pool)
{
    PoolStats stats = pool_stats(pool->pool);

    return stats.opening + stats.testing + stats.closing + stats.idle + stats.active;
}

static char *random_settings(void)
{
    return g_strdup_printf(
        "max_total=%d max_idle=%d min_idle=%d initial_size=%d max_waiters=%d lifo=%d "
        "test_while_idle=%d eviction_interval=%dms min_evictable_idle=%dms "
        "soft_min_evictable_idle=%dms max_lifetime=%dms max_shared=%d",
        ONE_OF(-1, 1, 2, 4), ONE_OF(-1, -1, 0, 1, 3), ONE_OF(0, 0, 1, 3), ONE_OF(0, 1, 5),
        ONE_OF(-1, -1, 0, 1, 4), below(2), below(2), ONE_OF(-1, 0, 100), ONE_OF(-1, 0, 1, 300),
        ONE_OF(-1, 0, 1, 100), ONE_OF(-1, -1, 0, 500), (int)most_shared);
}

static void set_limits(void)
{
    most = ONE_OF(-1, 1, 2, 4, 9);
    most_per_server = ONE_OF(-1, 1, 3, 5);
    budget_set_limits(fake.budget, most, most_per_server);
}

static void no_open_passes_a_limit(const Line *line)
{
    g_assert_true(within(count_own(line->owner), line->owner->settings.max_total));
    g_assert_true(within(count_group(line->owner, is_any), most_shared));
    g_assert_true(within(fake_count(NULL, line->server), most_per_server));
    g_assert_true(within(fake_count(NULL, NULL), most));
    g_assert_false(pool_is_paused(line->owner->pool));
}

static void nobody_overtakes(const Borrower *served)
{
    g_assert_false(pool_is_paused(served->owner->pool));
    g_assert_cmpstr(served->line->server, ==, served->owner->server);
    if (g_hash_table_contains(requeued, served))
        return;
    for (guint i = 0; fake.borrowers->pdata[i] != served; i++) {
        const Borrower *earlier = fake.borrowers->pdata[i];
        g_assert_false(earlier->owner == served->owner && earlier->waiting);
    }
}

/* NULL stands for all pools. */
static void check_figures(PoolStats stats, const FakePool *pool)
{
    int lines[LINE_LENT + 1] = { 0 };
    int waiting = 0;

    for (guint i = 0; i < fake.lines->len; i++) {
        const Line *line = fake.lines->pdata[i];
        lines[line->state] += !pool || line->owner == pool;
    }
    for (guint i = 0; i < fake.borrowers->len; i++) {
        const Borrower *borrower = fake.borrowers->pdata[i];
        waiting += (!pool || borrower->owner == pool) && borrower->waiting;
    }
    g_assert_cmpint(stats.opening, ==, lines[LINE_OPENING]);
    g_assert_cmpint(stats.testing, ==, lines[LINE_TESTING]);
    g_assert_cmpint(stats.closing, ==, lines[LINE_CLOSING]);
    g_assert_true(stats.idle == lines[LINE_IDLE] || (pool && sharing));
    g_assert_cmpint(stats.active, ==, lines[LINE_LENT]);
    g_assert_cmpint(stats.waiting, ==, waiting);
}

/* A pool that has nothing for its waiters is held up only by connections that are in use. */
static void check_held_up(const FakePool *pool)
{
    int here = 0;
    int anywhere = 0;

    for (guint i = 0; i < fake.lines->len; i++) {
        const Line *line = fake.lines->pdata[i];
        bool in_use = line->state != LINE_IDLE || fake.now < line->idle_since + LONGEST_LINGER;
        if (line->state == LINE_CLOSING)
            return;
        anywhere += in_use;
        here += in_use && line->server == pool->server;
    }
    g_assert_cmpint(count_group(pool, is_idle), ==, 0);
    g_assert_true(pool_failure(pool->pool) || count_group(pool, is_any) > 0 ||
                  !within(anywhere + 1, most) || !within(here + 1, most_per_server));
}

static void check_pool(const FakePool *pool)
{
    PoolStats stats = pool_stats(pool->pool);
    bool is_paused = pool_is_paused(pool->pool);

    check_figures(stats, pool);
    g_assert_true(within(stats.idle, pool->settings.max_idle));
    g_assert_true(stats.idle == 0 ||
                  within(count_own(pool) - stats.closing, pool->settings.max_total));
    g_assert_false(stats.idle > 0 && is_paused);
    /* The last quarter of a group is not for a pool that has a connection in use. */
    g_assert_false(stats.idle > 0 && stats.waiting > 0 && (!pool->share_key || most_shared < 4));
    if (stats.waiting > 0 && count_own(pool) == 0 && !is_paused)
        check_held_up(pool);
}

static void act_on_borrower(Borrower *borrower)
{
    if (borrower->line) {
        ReturnReason how = below(3) ? RETURN_HEALTHY : below(RETURN_SERVER_LOST + 1);
        bool again = how >= RETURN_FAILED_TEST && below(2);
        if (again)
            g_hash_table_add(requeued, borrower);
        fake_return(borrower, how, again);
    } else if (borrower->waiting && below(8) == 0) {
        fake_cancel(borrower);
    }
}

static void operate(FakePool *pool)
{
    g_autofree char *settings = random_settings();

    switch (below(6)) {
    case 0:
        pool_set_paused(pool->pool, below(3) == 0);
        break;
    case 1:
        pool_reconnect(pool->pool);
        break;
    case 2:
        fake_change(pool, settings);
        break;
    case 3:
        pool->server = servers[below(2)];
        pool->share_key = any_share_key();
        pool_configure(pool->pool, &pool->settings, pool->server, pool->share_key, true);
        break;
    case 4:
        set_limits();
        break;
    default:
        pool->down = below(3) == 0;
    }
}

static void step(void)
{
    Line *line = any(fake.lines);
    int choice = below(100);

    if (choice < 15)
        fake_ask(any(fake.pools), ONE_OF(NO_LIMIT, 0, 30 * MS, 2 * SECONDS));
    else if (choice < 45 && fake.borrowers->len > 0)
        act_on_borrower(any(fake.borrowers));
    else if (choice < 85 && line && line->state < LINE_IDLE)
        fake_answer(line, !line->owner->down && below(10));
    else if (choice >= 85 && choice < 97)
        fake_pass_time(ONE_OF(0, MS, 60 * MS, 400 * MS));
    else if (choice >= 97)
        operate(any(fake.pools));
}

static void forget_finished_borrowers(void)
{
    for (guint i = fake.borrowers->len; i-- > 0;) {
        Borrower *borrower = fake.borrowers->pdata[i];
        if (!borrower->waiting && !borrower->line) {
            g_hash_table_remove(requeued, borrower);
            g_ptr_array_remove_index(fake.borrowers, i);
        }
    }
}

/* Once all is well again, nobody may be left waiting, with no new borrower to stir things. */
static void everybody_is_answered_in_the_end(void)
{
    for (guint i = 0; i < fake.pools->len; i++) {
        FakePool *pool = fake.pools->pdata[i];
        pool->down = false;
        if (pool_is_paused(pool->pool))
            pool_set_paused(pool->pool, false);
    }
    for (guint rounds = fake.borrowers->len + 2; rounds > 0 && fake.borrowers->len > 0; rounds--) {
        fake_run_for(SECONDS);
        for (guint i = 0; i < fake.borrowers->len; i++) {
            if (((Borrower *)fake.borrowers->pdata[i])->line)
                fake_give_back(fake.borrowers->pdata[i]);
        }
        forget_finished_borrowers();
    }
    ck_assert_uint_eq(fake.borrowers->len, 0);
}

static void run_once(void)
{
    fake_start();
    fake.on_open = no_open_passes_a_limit;
    fake.on_lend = nobody_overtakes;
    most_shared = ONE_OF(-1, 1, 2, 4);
    set_limits();
    for (int count = 1 + below(MOST_POOLS); count > 0; count--) {
        g_autofree char *settings = random_settings();
        fake_sharing_pool(servers[below(sharing ? 3 : 2) % 2], any_share_key(), settings);
    }
    for (int i = 0; i < STEPS; i++) {
        step();
        forget_finished_borrowers();
        check_figures(budget_stats(fake.budget), NULL);
        for (guint j = 0; j < fake.pools->len; j++)
            check_pool(fake.pools->pdata[j]);
    }
    everybody_is_answered_in_the_end();
    fake_stop();
}

START_TEST(invariants_hold_after_every_step)
{
    requeued = g_hash_table_new(NULL, NULL);
    g_random_set_seed(_i);
    for (int run = 0; run < RUNS_PER_SEED; run++) {
        sharing = run % 2;
        run_once();
    }
    g_hash_table_unref(requeued);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, invariants_hold_after_every_step, 0, SEEDS);
}
