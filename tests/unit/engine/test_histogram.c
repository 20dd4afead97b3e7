/* Buckets and percentiles, against sorted values. */
#include "lib/base/histogram.h"
#include "lib/base/wide.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void each_value_lies_in_its_bucket(void **state)
{
    (void)state;
    for (int index = 1; index <= PC_LAST_BUCKET; index++) {
        assert_int_equal(pc_bucket_index(pc_bucket_upper_bound(index)), index);
        assert_int_equal(pc_bucket_index(pc_bucket_upper_bound(index - 1) + 1), index);
    }
    for (int bit = 0; bit < 64; bit++)
        assert_int_equal(pc_bucket_upper_bound(pc_bucket_index(UINT64_C(1) << bit)), UINT64_C(1)
                                                                                         << bit);
}

static int compare_signed(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void percentiles_are_within_five_percent_and_the_rest_is_exact(void **state)
{
    enum { COUNT = 997 };
    unsigned short seed[3] = {1, 2, 3};
    (void)state;
    for (int round = 0; round < 200; round++) {
        struct pc_histogram halves[2] = {{.summary.is_signed = round % 2},
                                         {.summary.is_signed = round % 2}};
        int64_t values[COUNT], sum = 0;
        for (int i = 0; i < COUNT; i++) {
            values[i] = (int64_t)exp2(erand48(seed) * (1 + round % 50));
            values[i] *= round % 2 && erand48(seed) < 0.7 ? -1 : 1;
            sum += values[i];
            assert_int_equal(pc_histogram_add(&halves[i % 2], (uint64_t)values[i]), 0);
        }
        qsort(values, COUNT, sizeof(*values), compare_signed);
        assert_int_equal(pc_histogram_merge(&halves[0], pc_histogram_finish(&halves[1])), 0);
        const struct pcollect_histogram *all = pc_histogram_finish(&halves[0]);
        assert_int_equal(all->count, COUNT);
        assert_int_equal(all->sum.low, sum);
        assert_true(pc_wide_fits(all->sum, true));
        assert_int_equal(all->min, values[0]);
        assert_int_equal(all->max, values[COUNT - 1]);
        for (unsigned percent = 1; percent <= 100; percent++) {
            int64_t truth = values[(COUNT * percent + 99) / 100 - 1];
            assert_true(llabs((int64_t)pc_histogram_percentile(all, percent) - truth) <=
                        llabs(truth) / 20);
        }
        pc_histogram_free(&halves[0]);
        pc_histogram_free(&halves[1]);
    }
}

static void the_largest_values_keep_their_sum_and_order(void **state)
{
    struct pc_histogram plain = {0}, with_sign = {.summary.is_signed = true};
    (void)state;
    for (int i = 0; i < 3; i++) {
        assert_int_equal(pc_histogram_add(&plain, UINT64_MAX), 0);
        assert_int_equal(pc_histogram_add(&with_sign, i ? (uint64_t)INT64_MIN : INT64_MAX), 0);
    }
    assert_int_equal(pc_histogram_finish(&plain)->p50, UINT64_MAX);
    assert_int_equal(plain.summary.sum.high, 2);
    assert_int_equal(plain.summary.sum.low, UINT64_MAX - 2);
    assert_int_equal(pc_histogram_finish(&with_sign)->buckets[1].upper_bound, INT64_MAX);
    assert_int_equal(with_sign.summary.p99, INT64_MAX);
    assert_int_equal(pc_wide_clamp(with_sign.summary.sum, true), INT64_MIN);
    pc_histogram_free(&plain);
    pc_histogram_free(&with_sign);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_value_lies_in_its_bucket),
        cmocka_unit_test(percentiles_are_within_five_percent_and_the_rest_is_exact),
        cmocka_unit_test(the_largest_values_keep_their_sum_and_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
