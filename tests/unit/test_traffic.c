#include "src/tenant/traffic.h"
#include "tests/unit/unit.h"

#define SECONDS(count) ((count)*G_TIME_SPAN_SECOND)

START_TEST(covers_two_periods_and_then_forgets)
{
    Traffic traffic = { 0 };

    traffic_add_request(&traffic, 10, 1000, SECONDS(101));
    traffic_add_request(&traffic, 20, 5000, SECONDS(109));
    traffic_add_request(&traffic, 60, 3000, SECONDS(112));
    TrafficSummary summary = traffic_summary(&traffic, SECONDS(115));
    ck_assert_double_eq_tol(summary.requests_per_second, 0.2, 1e-9);
    ck_assert_double_eq(summary.records_per_second, 6);
    ck_assert_double_eq(summary.mean_ms, 3);
    ck_assert_double_eq(summary.max_ms, 5);

    ck_assert_double_eq(traffic_summary(&traffic, SECONDS(120)).max_ms, 3);
    ck_assert_double_eq(traffic_summary(&traffic, SECONDS(130)).mean_ms, 0);
}
END_TEST

START_TEST(forgets_all_after_a_long_silence)
{
    Traffic traffic = { 0 };

    traffic_add_request(&traffic, 1, 1000, SECONDS(101));
    ck_assert_double_eq(traffic_summary(&traffic, SECONDS(120)).requests_per_second, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, covers_two_periods_and_then_forgets);
    tcase_add_test(tests, forgets_all_after_a_long_silence);
}
