#include <glib.h>

#include "src/write/exec/bisect.h"
#include "tests/unit/unit.h"

enum {
    RECORDS = 100000,
    BATCH = 4000,
};

typedef enum {
    BLAMES_NONE,
    BLAMES_FIRST_BAD,
    BLAMES_LAST_SENT,
    BLAME_STYLES,
} BlameStyle;

typedef struct {
    size_t found;
    size_t groups;
    size_t records_sent;
} Cost;

static size_t first_bad(const bool *bad, size_t size)
{
    size_t position = 0;
    while (position < size && !bad[position])
        position++;
    return position;
}

static Cost bisect_all(const bool *bad, BlameStyle style)
{
    Bisect bisect = { 0 };
    Cost cost = { 0 };
    for (size_t next = 0; next < RECORDS; cost.groups++) {
        size_t size = MIN(bisect_next_size(&bisect), BATCH - next % BATCH);
        size_t culprit = first_bad(bad + next, size);
        const size_t suspects[] = { size, culprit, size - 1 };
        cost.records_sent += size;
        if (culprit == size) {
            bisect_passed(&bisect, size);
            next += size;
        } else if (size == 1) {
            bisect_found(&bisect);
            cost.found++;
            next++;
        } else {
            bisect_failed(&bisect, size, suspects[style]);
        }
    }
    return cost;
}

START_TEST(good_records_go_in_whole_batches)
{
    g_autofree bool *bad = g_new0(bool, RECORDS);
    ck_assert_uint_eq(bisect_all(bad, BLAMES_NONE).groups, RECORDS / BATCH);
}
END_TEST

START_TEST(cost_is_linear_however_many_are_bad)
{
    static const int one_in[] = { 1, 3, 100, 5000 };
    g_autofree bool *bad = g_new(bool, RECORDS);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t rate = 0; rate < G_N_ELEMENTS(one_in); rate++) {
        size_t planted = 0;
        for (size_t i = 0; i < RECORDS; i++)
            planted += bad[i] = g_rand_int_range(random, 0, one_in[rate]) == 0;

        Cost cost = bisect_all(bad, (BlameStyle)_i);
        ck_assert_uint_eq(cost.found, planted);
        ck_assert_uint_le(cost.records_sent, 4 * RECORDS);
        ck_assert_uint_le(cost.groups, 20 * planted + RECORDS / BATCH);
    }
}
END_TEST

START_TEST(groups_grow_again_after_trouble)
{
    g_autofree bool *bad = g_new0(bool, RECORDS);
    bad[0] = true;
    ck_assert_uint_le(bisect_all(bad, BLAMES_NONE).groups, RECORDS / BATCH + 30);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, good_records_go_in_whole_batches);
    tcase_add_loop_test(tests, cost_is_linear_however_many_are_bad, 0, BLAME_STYLES);
    tcase_add_test(tests, groups_grow_again_after_trouble);
}
