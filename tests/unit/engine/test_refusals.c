#include "tests/unit/engine/rig.h"

#include "core/machine/permissions.h"

static int deny_the_kernel(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->exclude_kernel ? 0 : EACCES;
}

static int lack_hw1(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->type == PERF_TYPE_RAW && attr->config == 1 ? ENOENT : 0;
}

static int lack_instructions_on_atom(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->config == (8ull << 32 | PERF_COUNT_HW_INSTRUCTIONS) ? ENOENT : 0;
}

static int demand_exclude_guest(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->exclude_guest ? 0 : EOPNOTSUPP;
}

static int refuse_exclude_idle(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->exclude_idle ? EOPNOTSUPP : 0;
}

static void a_level_that_the_user_asked_for_is_never_given_up(void **state)
{
    (void)state;
    rig.with_command = true;
    kernel.refuse = deny_the_kernel;
    assert_int_equal(rig_try_start("[group g]\nevents = hw1:uk\n"), -EACCES);
}

static void a_bit_that_the_user_asked_for_is_never_given_up(void **state)
{
    (void)state;
    rig.with_command = true;
    kernel.refuse = refuse_exclude_idle;
    assert_int_equal(rig_try_start("[group g]\nevents = hw1:I\n"), -ENODEV);
    assert_contains(rig.error.message, "its modifiers");
}

static void a_pmu_that_cannot_count_guests_is_spared_them(void **state)
{
    (void)state;
    rig.with_command = true;
    kernel.refuse = demand_exclude_guest;
    rig_start("[group g]\nevents = hw1\n");
    assert_true(scripted_event(PERF_TYPE_RAW, 1, -1)->attr.exclude_guest);
}

static void guests_are_counted_unless_a_modifier_leaves_them_out(void **state)
{
    (void)state;
    rig.with_command = true;
    rig_start("[group g]\nevents = hw1, hw2:u, hw3:H\n");
    assert_false(scripted_event(PERF_TYPE_RAW, 1, -1)->attr.exclude_guest);
    assert_false(scripted_event(PERF_TYPE_RAW, 2, -1)->attr.exclude_guest);
    assert_true(scripted_event(PERF_TYPE_RAW, 3, -1)->attr.exclude_guest);
}

static void a_refused_filter_closes_the_event(void **state)
{
    (void)state;
    rig_file("kernel/tracing/events/a/b/id", "7");
    kernel.filter_result = -EINVAL;
    assert_int_equal(rig_try_start("[group g]\nevents = e\noptional = yes\n"
                                   "[event e]\nspec = a:b\nfilter = x == 1\n"),
                     -EINVAL);
    assert_contains(rig.error.message, ":6: e: ");
    assert_int_equal(scripted_open_count(PERF_TYPE_TRACEPOINT), 0);
}

static void an_optional_group_goes_on_without_its_first_event(void **state)
{
    (void)state;
    kernel.refuse = lack_hw1;
    rig_start("[group g]\nevents = hw1, hw2, nosuchpmu/x/\noptional = yes\ncpus = 0\n");
    scripted_set(scripted_event(PERF_TYPE_RAW, 2, 0), 6, 10, 10);
    rig_tick();
    rig_expect("hw1", 0, PCOLLECT_STATUS_UNSUPPORTED);
    rig_expect("hw2", 6, PCOLLECT_STATUS_OK);
    rig_expect("nosuchpmu/x/", 0, PCOLLECT_STATUS_UNSUPPORTED);
}

static void an_event_that_one_kind_of_core_lacks_is_partial(void **state)
{
    (void)state;
    rig_make_hybrid();
    kernel.refuse = lack_instructions_on_atom;
    rig_start("[group g]\nevents = instructions\noptional = yes\n");
    scripted_set(scripted_event(PERF_TYPE_HARDWARE, 4ull << 32 | PERF_COUNT_HW_INSTRUCTIONS, 0), 6,
                 10, 10);
    rig_tick();
    rig_expect("instructions", 6, PCOLLECT_STATUS_PARTIAL);
}

static void by_pmu_only_the_kind_of_core_that_lacks_it_is_marked(void **state)
{
    (void)state;
    rig_make_hybrid();
    kernel.refuse = lack_instructions_on_atom;
    rig_start("[group g]\nevents = instructions\noptional = yes\nper = pmu\n");
    rig_tick();
    assert_int_equal(rig.count, 2);
    assert_string_equal(rig.readings[0].scope.pmu, "cpu_atom");
    assert_int_equal(rig.readings[0].reading.status, PCOLLECT_STATUS_UNSUPPORTED);
    assert_int_equal(rig.readings[1].reading.status, PCOLLECT_STATUS_OK);
}

static void the_first_spec_that_opens_is_chosen(void **state)
{
    (void)state;
    rig.probing = rig.with_command = true;
    kernel.refuse = lack_hw1;
    rig_start("[group g]\nevents = e\n[event e]\nspec = nosuch/x/\nspec = hw1\nspec = hw2\n"
              "spec = hw3\n");
    assert_int_equal(scripted_open_count(PERF_TYPE_RAW), 1);
    assert_true(scripted_event(PERF_TYPE_RAW, 2, -1)->open);
}

static void each_denial_has_its_own_cause_and_fix(void **state)
{
    static const struct {
        struct pc_permissions permissions;
        enum pc_access access;
        int task, code;
        const char *expected;
    } cases[] = {
        {{.paranoid = 2}, PC_ACCESS_CPUS, 0, -EACCES, "perf_event_paranoid=0'"},
        {{.paranoid = 2}, PC_ACCESS_KERNEL, 0, -EACCES, "CAP_PERFMON, or run 'sysctl"},
        {{.paranoid = 2, .root = true}, PC_ACCESS_KERNEL, 0, -EACCES, "--cap-add PERFMON"},
        {{.paranoid = 3, .root = true}, PC_ACCESS_KERNEL, 0, -EACCES, "--cap-add SYS_ADMIN"},
        {{.paranoid = 3}, PC_ACCESS_USER, 0, -EACCES, "is 3, which forbids counting even"},
        {{.paranoid = 4}, PC_ACCESS_USER, 0, -EACCES, "perf_event_paranoid=2'"},
        {{.paranoid = 4, .perfmon = true}, PC_ACCESS_CPUS, 0, -EACCES, "wants CAP_SYS_ADMIN"},
        {{.paranoid = 2, .seccomp = true}, PC_ACCESS_CPUS, 0, -EPERM, "seccomp"},
        {{.paranoid = 2, .seccomp = true}, PC_ACCESS_USER, 0, -ENOSYS, "seccomp"},
        {{.paranoid = 2}, PC_ACCESS_USER, 0, -ENOSYS, "CONFIG_PERF_EVENTS"},
        {{.paranoid = 2}, PC_ACCESS_USER, 77, -EACCES, "task 77 is another user's"},
        {{.paranoid = 2, .user_namespace = true}, PC_ACCESS_CPUS, 0, -EACCES, "user namespace"},
        {{2, true, true, .lockdown = true}, PC_ACCESS_KERNEL, 0, -EPERM, "lockdown"},
    };
    (void)state;
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        pc_permissions_explain(&cases[i].permissions, cases[i].access, cases[i].task, cases[i].code,
                               &rig.error);
        assert_contains(rig.error.message, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_level_that_the_user_asked_for_is_never_given_up),
        RIG_TEST(a_bit_that_the_user_asked_for_is_never_given_up),
        RIG_TEST(a_pmu_that_cannot_count_guests_is_spared_them),
        RIG_TEST(guests_are_counted_unless_a_modifier_leaves_them_out),
        RIG_TEST(a_refused_filter_closes_the_event),
        RIG_TEST(an_optional_group_goes_on_without_its_first_event),
        RIG_TEST(an_event_that_one_kind_of_core_lacks_is_partial),
        RIG_TEST(by_pmu_only_the_kind_of_core_that_lacks_it_is_marked),
        RIG_TEST(the_first_spec_that_opens_is_chosen),
        RIG_TEST(each_denial_has_its_own_cause_and_fix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
