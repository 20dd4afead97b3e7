#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/clock.h"
#include "lib/flight/schedule.h"

#include <cmocka.h>
#include <string.h>

#define AT(seconds) ((1000 + (uint64_t)(seconds)) * PC_SECOND)

/* The number of dumps when the trigger turns true that often, for that long. */
static int dumps_of(struct pc_schedule *schedule, int from, int until, int every)
{
    int dumps = 0;
    for (int second = from; second < until; second += every) {
        if (!pc_schedule_turn(schedule, "x", AT(second)))
            continue;
        pc_schedule_remove_first(schedule);
        dumps++;
    }
    return dumps;
}

static void a_day_of_flapping_gives_a_few_dozen_dumps(void **state)
{
    struct pc_schedule schedule = {.keep_ns = 10 * PC_SECOND};
    (void)state;
    /* Two at once, nine as the pause doubles from 10 s, and then one in each hour. */
    assert_int_equal(dumps_of(&schedule, 0, 86400, 2), 2 + 9 + 22);
    assert_true(pc_schedule_turn(&schedule, "after a calm", AT(86420)));
    assert_true(schedule.waiting[0].passed_over > 0);
}

static void spikes_that_are_a_stretch_apart_are_all_dumped(void **state)
{
    struct pc_schedule schedule = {.keep_ns = 10 * PC_SECOND, .after_ns = PC_SECOND};
    (void)state;
    assert_int_equal(dumps_of(&schedule, 0, 1100, 11), 100);
}

static void a_waiting_dump_keeps_its_start_and_takes_in_later_turns(void **state)
{
    struct pc_schedule schedule = {.keep_ns = 10 * PC_SECOND, .after_ns = 5 * PC_SECOND};
    (void)state;
    assert_true(pc_schedule_turn(&schedule, "x", AT(20)));
    assert_false(pc_schedule_turn(&schedule, "x", AT(24)));
    assert_int_equal(schedule.waiting[0].end_ns, AT(25));
    assert_int_equal(pc_schedule_horizon(&schedule, AT(26)), AT(10));
    pc_schedule_remove_first(&schedule);
    assert_int_equal(pc_schedule_horizon(&schedule, AT(26)), AT(16));
}

static void requests_are_bounded_in_number_and_length(void **state)
{
    struct pc_schedule schedule = {.keep_ns = PC_SECOND};
    char cause[2 * PC_LONGEST_CAUSE + 1] = "";
    (void)state;
    for (size_t i = 0; i < PC_LONGEST_CAUSE; i++)
        memcpy(cause + 2 * i, "é", sizeof("é"));
    for (int i = 0; i < PC_MOST_WAITING_DUMPS; i++)
        assert_true(pc_schedule_request(&schedule, cause, AT(i)));
    assert_false(pc_schedule_request(&schedule, cause, AT(99)));
    assert_int_equal(strlen(schedule.waiting[0].cause), PC_LONGEST_CAUSE - 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_day_of_flapping_gives_a_few_dozen_dumps),
        cmocka_unit_test(spikes_that_are_a_stretch_apart_are_all_dumped),
        cmocka_unit_test(a_waiting_dump_keeps_its_start_and_takes_in_later_turns),
        cmocka_unit_test(requests_are_bounded_in_number_and_length)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
