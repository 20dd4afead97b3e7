/* The statistics of repeats and of `diff`, on seeded numbers. */
#include "lib/statistics/change.h"
#include "lib/statistics/runs.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { COMPARISONS = 200, MOST_RUNS = 30 };

#define assert_near(value, expected, margin) assert_true(fabs((value) - (expected)) <= (margin))

/* SplitMix64, so that the numbers are the same with every libc. Never 0. */
static double uniform(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return ((double)((bits ^ bits >> 31) >> 11) + 1) * 0x1p-53;
}

/* Each kind of noise has a standard deviation of about 1. */
static double normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(uniform(state)));
    return radius * cos(2 * M_PI * uniform(state));
}

static double skewed(uint64_t *state)
{
    return -log(uniform(state));
}

static double sometimes_disturbed(uint64_t *state)
{
    double usual = normal(state) / 2;
    return uniform(state) < 0.05 ? usual + 4 : usual;
}

struct workload {
    double (*noise)(uint64_t *state);
    size_t runs[2];
    double spreads[2];
};

static const struct workload workloads[] = {{normal, {10, 10}, {0.02, 0.02}},
                                            {normal, {5, 30}, {0.01, 0.03}},
                                            {skewed, {10, 10}, {0.02, 0.02}},
                                            {sometimes_disturbed, {10, 10}, {0.02, 0.02}}};

static struct pc_change compare(const struct workload *workload, double growth, uint64_t *state)
{
    struct pc_estimate estimates[2];
    for (int side = 0; side < 2; side++) {
        double values[MOST_RUNS];
        for (size_t i = 0; i < workload->runs[side]; i++)
            values[i] =
                1e9 * (1 + side * growth) * (1 + workload->spreads[side] * workload->noise(state));
        struct pc_summary summary = pc_summarize(values, workload->runs[side]);
        estimates[side] = pc_estimate_of_runs(&summary);
    }
    return pc_change_between(estimates[0], estimates[1], 1);
}

static int count_alarms(const struct workload *workload, double growth, double limit)
{
    uint64_t state = 1;
    int alarms = 0;
    for (int i = 0; i < COMPARISONS; i++) {
        struct pc_change change = compare(workload, growth, &state);
        alarms += pc_change_exceeds(&change, limit);
    }
    print_message("growth %.0f%%, limit %.0f%%: %d alarms in %d\n", 100 * growth, 100 * limit,
                  alarms, COMPARISONS);
    return alarms;
}

static void a_gate_seldom_fails_a_workload_against_itself(void **unused)
{
    (void)unused;
    for (size_t i = 0; i < PC_COUNT(workloads); i++) {
        assert_in_range(count_alarms(&workloads[i], 0, 0), 0, COMPARISONS * 5 / 100);
        assert_in_range(count_alarms(&workloads[i], 0.05, 0.05), 0, COMPARISONS * 5 / 100);
    }
}

static void a_gate_at_five_percent_catches_ten(void **unused)
{
    (void)unused;
    for (size_t i = 0; i < PC_COUNT(workloads); i++)
        assert_in_range(count_alarms(&workloads[i], 0.1, 0.05), COMPARISONS * 95 / 100,
                        COMPARISONS);
}

static void intervals_hold_the_truth_95_times_in_100(void **unused)
{
    (void)unused;
    const struct workload noisy = {normal, {4, 7}, {0.1, 0.2}};
    uint64_t state = 2;
    int differences = 0, ratios = 0;
    for (int i = 0; i < 4000; i++) {
        struct pc_change change = compare(&noisy, 0.5, &state);
        differences += fabs(change.difference - 0.5e9) <= change.margin;
        ratios += change.relative_low <= 0.5 && 0.5 <= change.relative_high;
        assert_int_equal(pc_change_exceeds(&change, 0.3), change.relative_low > 0.3);
    }
    assert_in_range(differences, 3740, 3880);
    assert_in_range(ratios, 3740, 3880);
}

static void quantiles_are_those_of_the_tables(void **unused)
{
    (void)unused;
    assert_near(pc_student_quantile(0.05, 1), 12.7062, 1e-4);
    assert_near(pc_student_quantile(0.05, 2), 4.3027, 1e-4);
    assert_near(pc_student_quantile(0.05, 9), 2.2622, 1e-4);
    assert_near(pc_student_quantile(0.001, 30), 3.6460, 1e-4);
    assert_near(pc_student_quantile(0.05, 500000), 1.9600, 1e-4);
    assert_near(pc_student_quantile(0.05, 1e9), 1.9600, 1e-4);
}

static void exact_counts_have_no_noise(void **unused)
{
    (void)unused;
    struct pc_summary before = pc_summarize((double[]){1e15, 1e15, 1e15}, 3);
    struct pc_summary after = pc_summarize((double[]){1.1e15, 1.1e15}, 2);
    struct pc_change change =
        pc_change_between(pc_estimate_of_runs(&before), pc_estimate_of_runs(&after), 1);
    assert_true(change.margin == 0);
    assert_true(pc_change_exceeds(&change, 0.0999));
    assert_false(pc_change_exceeds(&change, 0.1));
    after = pc_summarize((double[]){2e15}, 1);
    assert_false(pc_change_between(change.before, pc_estimate_of_runs(&after), 1).has_interval);
}

static void a_negative_value_grows_towards_zero(void **unused)
{
    (void)unused;
    struct pc_change change =
        pc_change_between((struct pc_estimate){-100, 1, 9}, (struct pc_estimate){-80, 1, 9}, 1);
    assert_near(change.relative, 0.2, 1e-9);
    assert_true(0.15 < change.relative_low && change.relative_high < 0.25);
    assert_true(pc_change_exceeds(&change, 0.15) && !pc_change_exceeds(&change, 0.2));
}

static void summaries_have_spread_and_outliers(void **unused)
{
    (void)unused;
    struct pc_summary summary = pc_summarize((double[]){2, 4, 4, 4, 5, 5, 7, 9}, 8);
    assert_near(summary.mean, 5, 1e-12);
    assert_near(summary.deviation, sqrt(32.0 / 7), 1e-12);
    summary = pc_summarize((double[]){300, 100, 101, 99, 102, 98, 104}, 7);
    assert_int_equal(summary.outliers, 1);
    assert_true(pc_is_outlier(&summary, 300) && !pc_is_outlier(&summary, 104));
    assert_int_equal(pc_summarize((double[]){0, 0, 0, 0, 1}, 5).outliers, 0);
}

static struct pc_series_result gather(struct pc_series_name id, enum pcollect_status second)
{
    struct pc_runs runs = {0};
    struct pc_series_result result;
    id.group = id.name = id.keys = id.unit = "";
    struct pc_run_series *series = pc_runs_series(&runs, &id);
    assert_int_equal(pc_runs_add(&runs, series, 1, 10, PCOLLECT_STATUS_OK, NULL), 0);
    assert_int_equal(pc_runs_add(&runs, series, 1, 20, second, "why"), 0);
    assert_int_equal(pc_runs_add(&runs, series, 3, 60, PCOLLECT_STATUS_OK, NULL), 0);
    assert_int_equal(pc_series_summarize(series, 3, &result), 0);
    pc_runs_free(&runs);
    return result;
}

static void readings_become_one_value_for_each_run(void **unused)
{
    (void)unused;
    const struct pc_series_name counter = {.adds_up = true}, level = {0};
    const struct pc_series_name found = {.adds_up = true, .zero_if_absent = true};
    assert_near(gather(counter, PCOLLECT_STATUS_OK).summary.mean, 45, 0);
    assert_near(gather(found, PCOLLECT_STATUS_OK).summary.mean, 30, 0);
    assert_near(gather(level, PCOLLECT_STATUS_OK).summary.mean, 37.5, 0);
    assert_int_equal(gather(counter, PCOLLECT_STATUS_NOT_COUNTED).status, PCOLLECT_STATUS_PARTIAL);
    assert_int_equal(gather(level, PCOLLECT_STATUS_NOT_COUNTED).status, PCOLLECT_STATUS_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gate_seldom_fails_a_workload_against_itself),
        cmocka_unit_test(a_gate_at_five_percent_catches_ten),
        cmocka_unit_test(intervals_hold_the_truth_95_times_in_100),
        cmocka_unit_test(quantiles_are_those_of_the_tables),
        cmocka_unit_test(exact_counts_have_no_noise),
        cmocka_unit_test(a_negative_value_grows_towards_zero),
        cmocka_unit_test(summaries_have_spread_and_outliers),
        cmocka_unit_test(readings_become_one_value_for_each_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
