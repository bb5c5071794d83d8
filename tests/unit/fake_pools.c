#include "tests/unit/fake_pools.h"

#include <check.h>

Fake fake;

static gint64 now(void)
{
    return fake.now;
}

static void wake_at(gint64 time, void *unused G_GNUC_UNUSED)
{
    fake.wake_time = time;
}

static void open_line(void *owner, Slot *slot)
{
    FakePool *pool = owner;
    Line *line = g_new(Line, 1);

    *line = (Line){ slot, pool, pool->server, pool->share_key, LINE_OPENING, ++fake.opens };
    g_ptr_array_add(fake.lines, line);
    if (fake.on_open)
        fake.on_open(line);
}

static Line *take_idle_line(FakePool *owner, Slot *slot, LineState state)
{
    Line *line = slot_connection(slot);

    g_assert_cmpint(line->state, ==, LINE_IDLE);
    g_assert_true(line->owner == owner || line->share_key);
    line->owner = owner;
    line->state = state;
    return line;
}

static void test_line(void *owner, Slot *slot)
{
    take_idle_line(owner, slot, LINE_TESTING);
}

static void close_line(void *owner, Slot *slot)
{
    take_idle_line(owner, slot, LINE_CLOSING);
}

static Borrower *answer(Waiter *waiter)
{
    Borrower *borrower = (Borrower *)waiter;

    g_assert_true(borrower->waiting);
    borrower->waiting = false;
    borrower->answered_at = fake.now;
    return borrower;
}

static void lend(Waiter *waiter, Slot *slot)
{
    Borrower *borrower = answer(waiter);

    borrower->line = take_idle_line(borrower->owner, slot, LINE_LENT);
    g_assert_cmpstr(borrower->line->share_key, ==, borrower->owner->share_key);
    if (fake.on_lend)
        fake.on_lend(borrower);
}

static void refuse(Waiter *waiter, Fault *taken)
{
    answer(waiter)->fault = taken;
}

static void pool_destroy(void *data)
{
    FakePool *pool = data;

    pool_free(pool->pool);
    g_free(pool->name);
    g_free(pool);
}

static void borrower_destroy(void *borrower)
{
    fault_free(((Borrower *)borrower)->fault);
    g_free(borrower);
}

void fake_start(void)
{
    static const PoolHooks hooks = { open_line, test_line, close_line, lend, refuse };

    fake = (Fake){
        .now = G_TIME_SPAN_DAY,
        .wake_time = NEVER,
        .timers = timers_new((Clock){ now, wake_at }),
        .pools = g_ptr_array_new_with_free_func(pool_destroy),
        .lines = g_ptr_array_new_with_free_func(g_free),
        .borrowers = g_ptr_array_new_with_free_func(borrower_destroy),
    };
    fake.budget = budget_new(&hooks, fake.timers);
}

void fake_stop(void)
{
    for (guint i = 0; i < fake.borrowers->len; i++) {
        if (((Borrower *)fake.borrowers->pdata[i])->waiting)
            fake_cancel(fake.borrowers->pdata[i]);
    }
    for (guint i = 0; i < fake.pools->len; i++) {
        FakePool *pool = fake.pools->pdata[i];
        pool->hung = false;
        pool_drain(pool->pool);
    }
    for (guint i = 0; i < fake.borrowers->len; i++) {
        if (((Borrower *)fake.borrowers->pdata[i])->line)
            fake_return(fake.borrowers->pdata[i], RETURN_HEALTHY, false);
    }
    fake_serve();

    PoolStats totals = budget_stats(fake.budget);
    ck_assert_uint_eq(fake.lines->len, 0);
    ck_assert_int_eq(totals.opened, totals.closed);
    ck_assert_int_eq(totals.opened + totals.failed_opens, fake.opens);
    g_ptr_array_unref(fake.borrowers);
    g_ptr_array_unref(fake.lines);
    g_ptr_array_unref(fake.pools);
    budget_free(fake.budget);
    timers_free(fake.timers);
}

void fake_change(FakePool *pool, const char *settings)
{
    g_auto(GStrv) words = g_strsplit_set(settings, " =", -1);

    for (char **word = words; *word; word += 2)
        g_assert_true(
            option_set(option_find(pool_options, word[0]), &pool->settings, word[1], NULL));
    pool_configure(pool->pool, &pool->settings, pool->server, pool->share_key, false);
}

FakePool *fake_sharing_pool(const char *server, const char *share_key, const char *settings)
{
    FakePool *pool = g_new0(FakePool, 1);

    pool->name = g_strdup_printf("p%u", fake.pools->len + 1);
    pool->server = server;
    pool->share_key = share_key;
    pool->pool = pool_new(fake.budget, pool->name, pool);
    g_ptr_array_add(fake.pools, pool);
    options_init(pool_options, &pool->settings);
    fake_change(pool, settings);
    return pool;
}

FakePool *fake_pool(const char *server, const char *settings)
{
    return fake_sharing_pool(server, NULL, settings);
}

Borrower *fake_ask(FakePool *pool, GTimeSpan max_wait)
{
    Borrower *borrower = g_new(Borrower, 1);

    *borrower = (Borrower){ .owner = pool, .waiting = true };
    g_ptr_array_add(fake.borrowers, borrower);
    pool_borrow(pool->pool, &borrower->waiter, max_wait);
    return borrower;
}

void fake_return(Borrower *borrower, ReturnReason how, bool again)
{
    Line *line = g_steal_pointer(&borrower->line);

    line->state = LINE_IDLE;
    line->idle_since = fake.now;
    borrower->waiting = again;
    slot_return(line->slot, how, again ? &borrower->waiter : NULL);
}

Borrower *fake_borrow(FakePool *pool)
{
    Borrower *borrower = fake_ask(pool, pool->settings.max_wait);

    fake_serve();
    return borrower;
}

void fake_give_back(Borrower *borrower)
{
    fake_return(borrower, RETURN_HEALTHY, false);
    fake_serve();
}

void fake_flood(FakePool *pool, int borrowers)
{
    while (borrowers-- > 0)
        fake_borrow(pool);
}

void fake_give_one_back(const FakePool *pool)
{
    for (guint i = 0; i < fake.borrowers->len; i++) {
        Borrower *borrower = fake.borrowers->pdata[i];
        if (borrower->line && (!pool || borrower->owner == pool)) {
            fake_give_back(borrower);
            return;
        }
    }
    ck_abort_msg("no connection is lent");
}

void fake_cancel(Borrower *borrower)
{
    borrower->waiting = false;
    pool_cancel(&borrower->waiter);
}

void fake_answer(Line *line, bool succeeds)
{
    Slot *slot = line->slot;
    LineState asked = line->state;

    line->state = LINE_IDLE;
    line->idle_since = fake.now;
    if (asked == LINE_TESTING) {
        slot_tested(slot, succeeds);
    } else if (asked == LINE_OPENING && succeeds) {
        slot_opened(slot, line);
    } else {
        g_ptr_array_remove(fake.lines, line);
        if (asked == LINE_CLOSING)
            slot_closed(slot);
        else
            slot_not_opened(slot, fault_new(FAULT_UNAVAILABLE, "connection refused"));
    }
}

void fake_serve(void)
{
    for (guint i = 0; i < fake.lines->len;) {
        Line *line = fake.lines->pdata[i++];
        if (line->state < LINE_IDLE && !line->owner->hung) {
            fake_answer(line, !line->owner->down);
            i = 0;
        }
    }
}

static void move_clock(GTimeSpan span, bool serving)
{
    gint64 end = fake.now + span;

    while (fake.wake_time <= end) {
        fake.now = MAX(fake.now, fake.wake_time);
        fake.wake_time = NEVER;
        timers_run_due(fake.timers);
        if (serving)
            fake_serve();
    }
    fake.now = end;
}

void fake_pass_time(GTimeSpan span)
{
    move_clock(span, false);
}

void fake_run_for(GTimeSpan span)
{
    fake_serve();
    move_clock(span, true);
}

int fake_count(const FakePool *pool, const char *server)
{
    int count = 0;

    for (guint i = 0; i < fake.lines->len; i++) {
        const Line *line = fake.lines->pdata[i];
        count += (!pool || line->owner == pool) && (!server || g_str_equal(line->server, server));
    }
    return count;
}
