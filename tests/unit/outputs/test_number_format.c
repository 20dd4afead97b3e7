#include "lib/base/format.h"

#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static char out[PC_NUMBER_SIZE];

static const char *ended(char *end)
{
    *end = '\0';
    return out;
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return *seed ^ *seed >> 32;
}

static void check_integer(uint64_t number)
{
    char expected[PC_NUMBER_SIZE];
    snprintf(expected, sizeof(expected), "%" PRIu64, number);
    assert_string_equal(ended(pc_format_u64(out, number)), expected);
}

static void integers_agree_with_printf(void **state)
{
    uint64_t seed = 1, power = 1;
    (void)state;
    for (int i = 0; i < 20; i++, power *= 10) {
        check_integer(power - 1);
        check_integer(power);
    }
    check_integer(UINT64_MAX);
    for (int i = 0; i < 100000; i++)
        check_integer(next_random(&seed) >> i % 64);
    assert_string_equal(ended(pc_format_i64(out, INT64_MIN)), "-9223372036854775808");
    assert_string_equal(ended(pc_format_hex(out, 0)), "0");
    assert_string_equal(ended(pc_format_hex(out, 0xffffffff8100a0b0)), "ffffffff8100a0b0");
}

static void wide_numbers_and_times(void **state)
{
    (void)state;
    assert_string_equal(ended(pc_format_wide(out, (struct pcollect_wide){0, 1})),
                        "18446744073709551616");
    assert_string_equal(ended(pc_format_wide(out, (struct pcollect_wide){UINT64_MAX, -1})), "-1");
    assert_string_equal(ended(pc_format_wide(out, (struct pcollect_wide){UINT64_MAX, INT64_MAX})),
                        "170141183460469231731687303715884105727");
    assert_string_equal(
        ended(pc_format_thousands(out, pc_format_wide(out, (struct pcollect_wide){0, INT64_MIN}))),
        "-170,141,183,460,469,231,731,687,303,715,884,105,728");
    assert_string_equal(ended(pc_format_time(out, 999)), "999 ns");
    assert_string_equal(ended(pc_format_time(out, 999600)), "1.00 ms");
    assert_string_equal(ended(pc_format_time(out, 12345)), "12.3 us");
    assert_string_equal(ended(pc_format_time(out, 4e12)), "4,000 s");
}

static void check_double(double number)
{
    char expected[PC_NUMBER_SIZE];
    snprintf(expected, sizeof(expected),
             number == floor(number) && number < 0x1p64 ? "%.0f" : "%.15g", number);
    if (strtod(ended(pc_format_double(out, number)), NULL) != strtod(expected, NULL))
        fail_msg("%s is not %s", out, expected);
}

static void doubles_round_like_printf(void **state)
{
    uint64_t seed = 2;
    (void)state;
    for (int exponent = -30; exponent < 30; exponent++) {
        check_double(nextafter(pow(10, exponent), 0));
        check_double(pow(10, exponent));
        check_double(nextafter(pow(10, exponent), INFINITY));
    }
    check_double(DBL_TRUE_MIN);
    for (int i = 0; i < 50000; i++)
        check_double(ldexp((double)(next_random(&seed) >> i % 61), i % 128 - 100));
}

static const char *for_people(double number, int decimals)
{
    return ended(pc_format_thousands(out, pc_format_fixed(out, number, decimals)));
}

static void the_locale_changes_nothing(void **state)
{
    (void)state;
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_string_equal(ended(pc_format_double(out, 0.1 + 0.2)), "0.3");
    assert_string_equal(ended(pc_format_double(out, -1234.5)), "-1234.5");
    assert_string_equal(ended(pc_format_double(out, 2.5e-10)), "2.5e-10");
    assert_string_equal(ended(pc_format_double(out, 1e30)), "1e30");
    assert_string_equal(ended(pc_format_double(out, -INFINITY)), "-Inf");
    assert_string_equal(ended(pc_format_seconds(out, 1000012345999, 6)), "1000.012345");
    assert_string_equal(ended(pc_format_seconds(out, 1999999999, 0)), "1");
    assert_string_equal(for_people(-1234567.891, 2), "-1,234,567.89");
    assert_string_equal(for_people(999.999, 2), "1,000.00");
    assert_string_equal(for_people(-0.001, 2), "0.00");
    setlocale(LC_NUMERIC, "C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_agree_with_printf), cmocka_unit_test(wide_numbers_and_times),
        cmocka_unit_test(doubles_round_like_printf), cmocka_unit_test(the_locale_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
