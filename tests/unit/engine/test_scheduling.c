#include "tests/unit/engine/rig.h"

static const struct scripted_event *leader_of(uint64_t config, int cpu)
{
    return scripted_event(PERF_TYPE_RAW, config, cpu)->leader;
}

static void use_pmu(size_t counters, size_t held)
{
    rig.probing = rig.with_command = true;
    kernel.counters = counters;
    kernel.held_counters = held;
}

static void events_that_fit_share_one_group(void **state)
{
    (void)state;
    use_pmu(4, 0);
    rig_start("[group g]\nevents = hw1, hw2, hw3, hw4\n");
    assert_ptr_equal(leader_of(1, -1), leader_of(4, -1));
}

static void a_counter_that_is_held_elsewhere_makes_groups_smaller(void **state)
{
    (void)state;
    use_pmu(4, 1);
    rig_start("[group g]\nevents = hw1, hw2, hw3, hw4\n");
    assert_ptr_equal(leader_of(1, -1), leader_of(3, -1));
    assert_ptr_not_equal(leader_of(1, -1), leader_of(4, -1));
}

static void operands_of_a_metric_stay_together(void **state)
{
    (void)state;
    use_pmu(2, 0);
    rig_start("[group g]\nevents = hw1, hw2, hw3, hw4, hw5\n"
              "[metric a]\nexpr = hw1 / hw5\n[metric b]\nexpr = hw2 / hw4\n");
    assert_ptr_equal(leader_of(1, -1), leader_of(5, -1));
    assert_ptr_equal(leader_of(2, -1), leader_of(4, -1));
    assert_ptr_not_equal(leader_of(1, -1), leader_of(2, -1));
    assert_string_equal(rig.log, "");
}

static void operands_that_cannot_stay_together_are_named(void **state)
{
    (void)state;
    use_pmu(2, 0);
    rig_start("[group g]\nevents = hw1, hw2, hw3\n[metric sum]\nexpr = hw1 + hw2 + hw3\n");
    assert_contains(rig.log, "metric sum: its events do not fit");
}

static void braces_that_are_too_large_say_so(void **state)
{
    (void)state;
    use_pmu(2, 0);
    assert_int_equal(rig_try_start("[group g]\nevents = {hw1, hw2, hw3}\n"), -ENODEV);
    assert_contains(rig.error.message, "takes 2 of them and refuses hw3");
}

static void braces_that_never_run_say_so(void **state)
{
    (void)state;
    use_pmu(2, 1);
    assert_int_equal(rig_try_start("[group g]\nevents = {hw1, hw2}\n"), -ENODEV);
    assert_contains(rig.error.message, "never runs them");
}

static void weak_braces_are_split(void **state)
{
    (void)state;
    use_pmu(2, 0);
    rig_start("[group g]\nevents = {hw1, hw2, hw3}:W\n");
    assert_ptr_not_equal(leader_of(1, -1), leader_of(3, -1));
}

static void a_follower_opens_in_braces_with_its_leader(void **state)
{
    (void)state;
    use_pmu(4, 0);
    rig_start("[group g]\nevents = {hw1, hw1024, hw32768}\n");
    assert_int_equal(leader_of(1, -1)->attr.config, SCRIPTED_LEADER);
    assert_ptr_equal(leader_of(1, -1), leader_of(SCRIPTED_FOLLOWER, -1));
}

static void a_follower_finds_its_leader_without_braces(void **state)
{
    (void)state;
    use_pmu(2, 0);
    rig_start("[group g]\nevents = part, hw1, hw2, hw1024\n"
              "[event part]\nspec = hw32768\nspec = hw3\n");
    assert_int_equal(leader_of(SCRIPTED_FOLLOWER, -1)->attr.config, SCRIPTED_LEADER);
    assert_ptr_equal(leader_of(1, -1), leader_of(2, -1));
}

static void a_follower_stays_with_its_leader_when_weak_braces_are_split(void **state)
{
    (void)state;
    use_pmu(2, 0);
    rig_start("[group g]\nevents = {hw1024, hw1, hw2, hw32768}:W\n");
    assert_int_equal(leader_of(SCRIPTED_FOLLOWER, -1)->attr.config, SCRIPTED_LEADER);
}

static void a_follower_counts_guests_only_as_its_leader_does(void **state)
{
    (void)state;
    use_pmu(4, 0);
    assert_int_equal(rig_try_start("[group g]\nevents = {hw1024:H, hw32768:G}\n"), -ENODEV);
}

static void a_second_leader_keeps_out_of_the_kernel_group_of_the_first(void **state)
{
    (void)state;
    use_pmu(2, 0);
    rig_start("[group g]\nevents = hw1024, hw1024/name=again/, hw32768\n");
    assert_int_equal(scripted_open_count(PERF_TYPE_RAW), 3);
}

static void a_group_that_starves_later_is_named_and_split(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = hw1, hw2\ncpus = 0\n");
    scripted_set(scripted_event(PERF_TYPE_RAW, 1, 0), 0, 1000000000, 0);
    rig_tick();
    rig_expect("hw1", 0, PCOLLECT_STATUS_NOT_COUNTED);
    assert_contains(rig.log, "{hw1, hw2} gets no counters");
    assert_ptr_not_equal(leader_of(1, 0), leader_of(2, 0));
    scripted_set(scripted_event(PERF_TYPE_RAW, 2, 0), 9, 10, 10);
    rig_tick();
    rig_expect("hw2", 9, PCOLLECT_STATUS_PARTIAL);
}

static void starving_braces_are_named_and_left_whole(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = {hw1, hw2}\ncpus = 0\n");
    scripted_set(scripted_event(PERF_TYPE_RAW, 1, 0), 0, 1000000000, 0);
    rig_tick();
    assert_contains(rig.log, "{hw1, hw2} gets no counters");
    assert_ptr_equal(leader_of(1, 0), leader_of(2, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(events_that_fit_share_one_group),
        RIG_TEST(a_counter_that_is_held_elsewhere_makes_groups_smaller),
        RIG_TEST(operands_of_a_metric_stay_together),
        RIG_TEST(operands_that_cannot_stay_together_are_named),
        RIG_TEST(braces_that_are_too_large_say_so),
        RIG_TEST(braces_that_never_run_say_so),
        RIG_TEST(weak_braces_are_split),
        RIG_TEST(a_follower_opens_in_braces_with_its_leader),
        RIG_TEST(a_follower_finds_its_leader_without_braces),
        RIG_TEST(a_follower_stays_with_its_leader_when_weak_braces_are_split),
        RIG_TEST(a_follower_counts_guests_only_as_its_leader_does),
        RIG_TEST(a_second_leader_keeps_out_of_the_kernel_group_of_the_first),
        RIG_TEST(a_group_that_starves_later_is_named_and_split),
        RIG_TEST(starving_braces_are_named_and_left_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
