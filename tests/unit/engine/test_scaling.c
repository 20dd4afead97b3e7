#include "tests/unit/engine/rig.h"

#include "core/engine/engine.h"
#include "core/engine/group.h"
#include "core/read/collect.h"

#define ON_CORE(config) (UINT64_C(4) << 32 | (config))
#define ON_ATOM(config) (UINT64_C(8) << 32 | (config))

static struct scripted_event *start_one_raw_event(void)
{
    rig.with_command = true;
    rig_start("[group g]\nevents = r1\n");
    return scripted_event(PERF_TYPE_RAW, 1, -1);
}

static void each_interval_is_scaled_by_its_own_times(void **state)
{
    (void)state;
    struct scripted_event *event = start_one_raw_event();
    scripted_set(event, 1000, 100, 50);
    rig_tick();
    rig_expect("r1", 2000, PCOLLECT_STATUS_SCALED);
    scripted_set(event, 1010, 200, 150);
    rig_tick();
    rig_expect("r1", 10, PCOLLECT_STATUS_OK);
    scripted_set(event, 1010, 300, 150);
    rig_tick();
    rig_expect("r1", 0, PCOLLECT_STATUS_NOT_COUNTED);
    assert_int_equal(rig_reading("r1")->total_count, 2010);
}

static void large_counts_do_not_overflow(void **state)
{
    (void)state;
    assert_int_equal(pc_scale(300000000000000, 86400000000000, 43200000000000), 600000000000000);
    assert_int_equal(pc_scale(UINT64_MAX - 1, 5, 5), UINT64_MAX - 1);
    assert_int_equal(pc_scale(UINT64_MAX - 1, 6, 5), UINT64_MAX);
}

static void a_sleeping_task_counts_a_true_zero(void **state)
{
    (void)state;
    scripted_set(start_one_raw_event(), 7, 100, 100);
    rig_tick();
    rig_tick();
    rig_expect("r1", 0, PCOLLECT_STATUS_OK);
}

static void each_cpu_is_scaled_before_the_sum(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = r1\ncpus = 0-1\n");
    scripted_set(scripted_event(PERF_TYPE_RAW, 1, 0), 100, 100, 10);
    scripted_set(scripted_event(PERF_TYPE_RAW, 1, 1), 100, 100, 100);
    rig_tick();
    rig_expect("r1", 1100, PCOLLECT_STATUS_SCALED);
    scripted_set(scripted_event(PERF_TYPE_RAW, 1, 0), 100, 200, 10);
    scripted_set(scripted_event(PERF_TYPE_RAW, 1, 1), 105, 200, 200);
    rig_tick();
    rig_expect("r1", 5, PCOLLECT_STATUS_PARTIAL);
}

static void moving_between_kinds_of_core_is_not_multiplexing(void **state)
{
    (void)state;
    rig_make_hybrid();
    rig.with_command = true;
    rig_start("[group g]\nevents = cycles\n");
    struct scripted_event *core = scripted_event(PERF_TYPE_HARDWARE, ON_CORE(0), -1);
    struct scripted_event *atom = scripted_event(PERF_TYPE_HARDWARE, ON_ATOM(0), -1);
    scripted_set(core, 900, 100, 90);
    scripted_set(atom, 50, 100, 10);
    rig_tick();
    rig_expect("cycles", 950, PCOLLECT_STATUS_OK);
    scripted_set(core, 1000, 200, 130);
    scripted_set(atom, 70, 200, 20);
    rig_tick();
    rig_expect("cycles", 240, PCOLLECT_STATUS_SCALED);
}

static void time_on_other_cpus_is_not_multiplexing(void **state)
{
    (void)state;
    rig.with_command = true;
    rig_start("[group g]\nevents = r1\ncpus = 2\ntarget = command\n");
    struct scripted_event *event = scripted_event(PERF_TYPE_RAW, 1, 2);
    struct scripted_event *reference = scripted_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 2);
    scripted_set(event, 300, 100, 30);
    scripted_set(reference, 0, 100, 30);
    rig_tick();
    rig_expect("r1", 300, PCOLLECT_STATUS_OK);
    scripted_set(event, 400, 200, 40);
    scripted_set(reference, 0, 200, 50);
    rig_tick();
    rig_expect("r1", 200, PCOLLECT_STATUS_SCALED);
}

static void a_pinned_event_whose_clock_stopped_in_a_child_is_not_whole(void **state)
{
    (void)state;
    rig.with_command = true;
    rig_start("[group g]\nevents = r1:D\n");
    struct scripted_event *event = scripted_event(PERF_TYPE_RAW, 1, -1);
    struct scripted_event *reference = scripted_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, -1);
    scripted_set(event, 300, 1000, 1000);
    scripted_set(reference, 0, 1002, 1002);
    rig_tick();
    rig_expect("r1:D", 300, PCOLLECT_STATUS_OK);
    scripted_set(event, 400, 1500, 1500);
    scripted_set(reference, 0, 2000, 2000);
    rig_tick();
    rig_expect("r1:D", 100, PCOLLECT_STATUS_PARTIAL);
    scripted_set(reference, 0, 3000, 3000);
    rig_tick();
    rig_expect("r1:D", 0, PCOLLECT_STATUS_NOT_COUNTED);
    rig_tick();
    rig_expect("r1:D", 0, PCOLLECT_STATUS_OK);
}

static void a_narrow_device_counter_wraps(void **state)
{
    (void)state;
    rig.device_value = 0xfffffff0;
    rig_start("[group g]\nevents = device32\n");
    rig.device_value = 0x10;
    rig_tick();
    rig_expect("device32", 32, PCOLLECT_STATUS_OK);
    rig.device_result = -EIO;
    rig_tick();
    rig_expect("device32", 0, PCOLLECT_STATUS_NOT_COUNTED);
    rig.device_result = 0;
    rig.device_value = 0x15;
    rig_tick();
    rig_expect("device32", 5, PCOLLECT_STATUS_PARTIAL);
}

static void a_kernel_counter_goes_on_through_a_wrap_of_64_bits(void **state)
{
    (void)state;
    struct scripted_event *event = start_one_raw_event();
    uint64_t step = UINT64_C(5) << 60;
    for (uint64_t i = 1; i <= 8; i++) {
        scripted_set(event, i * step, i, i);
        rig_tick();
        rig_expect("r1", step, PCOLLECT_STATUS_OK);
        assert_true(rig_reading("r1")->total == (double)i * (double)step);
    }
}

static void a_counter_that_falls_with_no_child_to_blame_is_partial_and_goes_on(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = r1\ncpus = 0\n");
    struct scripted_event *event = scripted_event(PERF_TYPE_RAW, 1, 0);
    const uint64_t values[] = {1000, 10, 17}, counts[] = {1000, 0, 7};
    for (uint64_t i = 0; i < 3; i++) {
        scripted_set(event, values[i], i + 1, i + 1);
        rig_tick();
        rig_expect("r1", counts[i], i == 1 ? PCOLLECT_STATUS_PARTIAL : PCOLLECT_STATUS_OK);
    }
}

static void a_command_that_ran_much_longer_than_it_was_counted_is_partial(void **state)
{
    (void)state;
    struct scripted_event *event = start_one_raw_event();
    scripted_set(event, 5, 100, 100);
    scripted_set(scripted_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, -1), 0, 100000000,
                 100000000);
    pcollect_engine_command_ended(rig.engine, 240000000, 900000000);
    rig_tick();
    rig_expect("r1", 5, PCOLLECT_STATUS_OK);
    pcollect_engine_command_ended(rig.engine, 260000000, 0);
    rig_tick();
    rig_expect("r1", 0, PCOLLECT_STATUS_PARTIAL);
}

static void a_group_that_fell_apart_keeps_its_last_counts(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = faults, cs\ncpus = 0\n");
    struct scripted_event *member =
        scripted_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 0);
    scripted_set(member, 500, 100, 100);
    member->leader->value = 7;
    member->detached = true;
    rig_tick();
    rig_expect("faults", 7, PCOLLECT_STATUS_PARTIAL);
    rig_expect("cs", 500, PCOLLECT_STATUS_PARTIAL);
}

static void a_group_that_is_busy_forking_is_read_again(void **state)
{
    (void)state;
    struct scripted_event *event = start_one_raw_event();
    scripted_set(event, 42, 10, 10);
    event->busy_reads = 25;
    rig_tick();
    rig_expect("r1", 42, PCOLLECT_STATUS_OK);
}

static void lose_the_counter_once(struct scripted_event *event)
{
    event->in_error = true;
    rig_tick();
    rig_expect("r1", 0, PCOLLECT_STATUS_NOT_COUNTED);
    scripted_set(event, 5, 10, 10);
    rig_tick();
    rig_expect("r1", 5, PCOLLECT_STATUS_PARTIAL);
    scripted_set(event, 8, 20, 20);
    rig_tick();
}

static void a_pinned_event_that_lost_its_counter_is_tried_again(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = r1\ncpus = 0\n");
    lose_the_counter_once(scripted_event(PERF_TYPE_RAW, 1, 0));
    rig_expect("r1", 3, PCOLLECT_STATUS_OK);
}

static void trying_again_on_a_command_counts_the_host_too(void **state)
{
    (void)state;
    lose_the_counter_once(start_one_raw_event());
    rig_expect("r1", 3, PCOLLECT_STATUS_PARTIAL);
}

static void sysfs_scales_apply_and_snapshots_are_levels(void **state)
{
    (void)state;
    rig_pmu("power", "type", "11");
    rig_pmu("power", "cpumask", "0");
    rig_pmu("power", "format/event", "config:0-7");
    rig_pmu("power", "events/energy", "event=2");
    rig_pmu("power", "events/energy.scale", "2.3283064365386962890625e-10");
    rig_pmu("power", "events/heat", "event=3");
    rig_pmu("power", "events/heat.snapshot", "1");
    rig_start("[group g]\nevents = power/energy/, power/heat/\n");
    scripted_set(scripted_event(11, 2, 0), UINT64_C(1) << 32, 10, 10);
    scripted_set(scripted_event(11, 3, 0), 60, 10, 10);
    rig_tick();
    assert_true(rig_reading("power/energy/")->value == 1.0);
    scripted_set(scripted_event(11, 3, 0), 55, 20, 20);
    rig_tick();
    rig_expect("power/heat/", 55, PCOLLECT_STATUS_OK);
}

static void a_metric_is_no_better_than_its_operands(void **state)
{
    (void)state;
    rig.with_command = true;
    rig_start("[group g]\nevents = r1:D, r2\n[metric ratio]\nexpr = r2 / r1:D\n");
    struct scripted_event *divisor = scripted_event(PERF_TYPE_RAW, 1, -1);
    struct scripted_event *dividend = scripted_event(PERF_TYPE_RAW, 2, -1);
    scripted_set(divisor, 100, 10, 10);
    scripted_set(dividend, 150, 10, 5);
    rig_tick();
    assert_true(rig_reading("ratio")->value == 3.0);
    assert_int_equal(rig_reading("ratio")->status, PCOLLECT_STATUS_SCALED);
    scripted_set(divisor, 200, 20, 20);
    scripted_set(dividend, 150, 20, 5);
    rig_tick();
    assert_int_equal(rig_reading("ratio")->status, PCOLLECT_STATUS_NOT_COUNTED);
    scripted_set(divisor, 200, 30, 30);
    scripted_set(dividend, 160, 30, 15);
    rig_tick();
    assert_int_equal(rig_reading("ratio")->status, PCOLLECT_STATUS_NOT_COUNTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_interval_is_scaled_by_its_own_times),
        RIG_TEST(large_counts_do_not_overflow),
        RIG_TEST(a_sleeping_task_counts_a_true_zero),
        RIG_TEST(a_command_that_ran_much_longer_than_it_was_counted_is_partial),
        RIG_TEST(each_cpu_is_scaled_before_the_sum),
        RIG_TEST(moving_between_kinds_of_core_is_not_multiplexing),
        RIG_TEST(time_on_other_cpus_is_not_multiplexing),
        RIG_TEST(a_pinned_event_whose_clock_stopped_in_a_child_is_not_whole),
        RIG_TEST(a_narrow_device_counter_wraps),
        RIG_TEST(a_kernel_counter_goes_on_through_a_wrap_of_64_bits),
        RIG_TEST(a_counter_that_falls_with_no_child_to_blame_is_partial_and_goes_on),
        RIG_TEST(a_group_that_fell_apart_keeps_its_last_counts),
        RIG_TEST(a_group_that_is_busy_forking_is_read_again),
        RIG_TEST(a_pinned_event_that_lost_its_counter_is_tried_again),
        RIG_TEST(trying_again_on_a_command_counts_the_host_too),
        RIG_TEST(sysfs_scales_apply_and_snapshots_are_levels),
        RIG_TEST(a_metric_is_no_better_than_its_operands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
