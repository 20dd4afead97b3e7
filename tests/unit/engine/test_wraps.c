#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "core/read/wraps.h"
#include "lib/base/clock.h"

#include <cmocka.h>
#include <string.h>

#define LAP (UINT64_C(1) << 32)
#define MS PC_MILLISECOND

static struct pcollect_event event;
static struct pc_wrapping counter;

static void start(unsigned bits, uint64_t wrap_ns, unsigned flags, uint64_t value)
{
    event = (struct pcollect_event){.counter_bits = bits, .wrap_ns = wrap_ns, .flags = flags};
    counter = (struct pc_wrapping){.event = &event, .value = value};
}

/* `doubt` is a word of the reason, or "" for none. */
static struct pc_advance expect(uint64_t ms, uint64_t value, uint64_t count, const char *doubt)
{
    struct pc_advance advance = pc_wrapping_advance(&counter, value, counter.resets,
                                                    (struct pc_lapse){ms * MS, ms * MS + 1000});
    const char *given = advance.doubt ?: "";
    assert_string_equal(*doubt && strstr(given, doubt) ? doubt : given, doubt);
    assert_int_equal(advance.count, count);
    return advance;
}

static void an_undeclared_counter_says_when_it_was_reset_or_may_have_lapped(void **state)
{
    (void)state;
    start(32, 0, 0, 1000000);
    expect(10, 1000100, 100, "");
    expect(10, 100, 100, "reset");
    expect(10, 200, 100, "");
    expect(1100, 300, 100, "unseen");
    start(32, 0, 0, 0);
    expect(600, 5, 5, "unseen");
}

static void a_reset_is_seen_in_an_idle_counter_and_in_a_fast_one(void **state)
{
    (void)state;
    start(32, 0, 0, 1000000);
    expect(10, 1000000, 0, "");
    expect(10, 7, 7, "reset");
    start(32, 0, 0, 0);
    expect(100, 400000000, 400000000, "");
    expect(100, 800000000, 400000000, "");
    expect(100, 1000, 1000, "reset");
    start(0, 0, 0, 5000);
    expect(100, 12, 12, "reset");
    start(0, 0, 0, UINT64_MAX - 4);
    expect(100, 12, 17, "");
}

static void an_undeclared_counter_is_read_by_its_pace(void **state)
{
    (void)state;
    start(32, 0, 0, 0);
    assert_int_equal(pc_wrapping_patience_ns(&counter), MS);
    expect(100, LAP / 2, LAP / 2, "");
    assert_in_range(pc_wrapping_patience_ns(&counter), 25 * MS, 25 * MS + 1000);
    start(32, 0, 0, 0);
    expect(100, 1, 1, "");
    assert_int_equal(pc_wrapping_patience_ns(&counter), 500 * MS);
    start(0, 0, 0, 0);
    assert_int_equal(pc_wrapping_patience_ns(&counter), UINT64_MAX);
}

static void a_declared_counter_is_doubted_only_if_it_had_time_to_lap(void **state)
{
    (void)state;
    start(32, 8000 * MS, PCOLLECT_EVENT_TELLS_RESETS, LAP - 16);
    assert_int_equal(pc_wrapping_patience_ns(&counter), 1000 * MS);
    expect(7000, 16, 32, "");
    expect(8100, 48, 32, "unseen");
    expect(11000, 48 + LAP / 2, LAP / 2, "");
    expect(7000, 48, LAP / 2, "");
    assert_true(expect(100, 48 + LAP / 4, LAP / 4, "faster").misdeclared);
}

static void a_reset_is_told_or_inferred(void **state)
{
    (void)state;
    start(32, 1000 * MS, 0, 1000000);
    assert_false(expect(100, 100, 100, "reset").misdeclared);
    /* It has passed its old value, so only the plugin can know. */
    struct pc_advance advance = pc_wrapping_advance(&counter, 500, 1, (struct pc_lapse){MS, MS});
    assert_int_equal(advance.count, 500);
    assert_string_equal(advance.doubt, "its device was reset");
    expect(1, 600, 100, "");
}

static void a_steady_counter_is_exact_through_any_number_of_unseen_wraps(void **state)
{
    (void)state;
    uint64_t value = 12345;
    start(32, LAP / 4, PCOLLECT_EVENT_STEADY, value);
    for (uint64_t ms = 1; ms < 400000; ms += ms / 7 + 1) {
        uint64_t count = 4 * ms * MS + ms * 200; /* its clock is 50 ppm fast */
        value += count;
        expect(ms, value % LAP, count, "");
    }
    /* After an hour, the drift that is allowed for spans several laps. */
    expect(3600000, (value + 9) % LAP, 9, "unseen");
    start(32, LAP / 4, PCOLLECT_EVENT_STEADY, 0);
    assert_true(expect(500, 1000, 1000, "pace").misdeclared);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_undeclared_counter_says_when_it_was_reset_or_may_have_lapped),
        cmocka_unit_test(a_reset_is_seen_in_an_idle_counter_and_in_a_fast_one),
        cmocka_unit_test(an_undeclared_counter_is_read_by_its_pace),
        cmocka_unit_test(a_declared_counter_is_doubted_only_if_it_had_time_to_lap),
        cmocka_unit_test(a_reset_is_told_or_inferred),
        cmocka_unit_test(a_steady_counter_is_exact_through_any_number_of_unseen_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
