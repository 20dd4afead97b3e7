#include "tests/unit/engine/rig.h"

#include <stdio.h>

#include "core/engine/engine.h"

#include <sys/resource.h>

enum { BOX_0 = 20, BOX_1 = 21 };

static void add_two_boxes(void)
{
    rig_pmu("uncore_imc_0", "type", "20");
    rig_pmu("uncore_imc_1", "type", "21");
    rig_pmu("uncore_imc_0", "cpumask", "0,4");
    rig_pmu("uncore_imc_1", "cpumask", "0,4");
}

static void each_box_is_opened_once_for_each_package(void **state)
{
    (void)state;
    add_two_boxes();
    rig_start("[group g]\nevents = uncore_imc/config=5/\n");
    assert_int_equal(scripted_open_count(BOX_0) + scripted_open_count(BOX_1), 4);
    scripted_set(scripted_event(BOX_0, 5, 0), 1, 10, 10);
    scripted_set(scripted_event(BOX_0, 5, 4), 20, 10, 10);
    scripted_set(scripted_event(BOX_1, 5, 0), 300, 10, 10);
    scripted_set(scripted_event(BOX_1, 5, 4), 4000, 10, 10);
    rig_tick();
    rig_expect("uncore_imc/config=5/", 4321, PCOLLECT_STATUS_OK);
}

static void a_cpu_list_measures_its_package_once(void **state)
{
    (void)state;
    add_two_boxes();
    rig_start("[group g]\nevents = uncore_imc_0/config=5/\ncpus = 5-7\n");
    assert_int_equal(scripted_open_count(BOX_0), 1);
    assert_true(scripted_event(BOX_0, 5, 4)->enabled);
}

static void each_kind_of_core_is_opened_on_its_own_cpus(void **state)
{
    (void)state;
    rig_make_hybrid();
    rig_start("[group g]\nevents = cycles\n");
    assert_int_equal(scripted_open_count(PERF_TYPE_HARDWARE), 8);
    for (int cpu = 0; cpu < 8; cpu++)
        assert_true(
            scripted_event(PERF_TYPE_HARDWARE, (cpu < 4 ? 4ull : 8ull) << 32, cpu)->enabled);
}

static void one_event_in_two_groups_is_two_series(void **state)
{
    (void)state;
    rig_start("[group a]\nevents = r1\ncpus = 0\n[group b]\nevents = r1\ncpus = 1\n");
    scripted_set(scripted_event(PERF_TYPE_RAW, 1, 0), 3, 10, 10);
    scripted_set(scripted_event(PERF_TYPE_RAW, 1, 1), 4, 10, 10);
    rig_tick();
    assert_int_equal(rig.count, 2);
    assert_int_equal(rig.readings[0].reading.count, 3);
    assert_int_equal(rig.readings[1].reading.count, 4);
}

static int lose_cpu_100(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)attr, (void)pid;
    if (cpu != 100)
        return 0;
    rig_file("devices/system/cpu/online", "0-63,72-99,101-127");
    return ENODEV;
}

static void sparse_cpus_keep_their_ids_and_one_may_leave_at_the_start(void **state)
{
    (void)state;
    rig_file("devices/system/cpu/online", "0-63,72-127");
    kernel.refuse = lose_cpu_100;
    rig_start("[group g]\nevents = page-faults\nper = cpu\n");
    rig_tick();
    assert_int_equal(rig.count, 120);
    for (size_t i = 0; i < rig.count; i++) {
        int cpu = rig.readings[i].scope.cpu;
        assert_int_equal(cpu, i < 64 ? i : i + 8);
        assert_int_equal(pcollect_status_has_value(rig.readings[i].reading.status), cpu != 100);
    }
}

static void cores_of_different_packages_stay_apart(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = page-faults\nper = core\n");
    rig_tick();
    assert_int_equal(rig.count, 8);
    assert_int_equal(rig.readings[5].scope.package, 1);
    assert_int_equal(rig.readings[5].scope.core, 1);
}

static void software_events_take_one_read_for_each_cpu(void **state)
{
    (void)state;
    rig_start("[group g]\nevents = page-faults, cpu-clock, cs, cpu-migrations\n");
    rig.engine->hotplug.next_look_ns = UINT64_MAX;
    kernel.reads = 0;
    rig_tick();
    assert_int_equal(kernel.reads, 8);
}

static void too_few_descriptors_is_an_error_before_any_open(void **state)
{
    struct rlimit before, low;
    (void)state;
    rig_file("devices/system/cpu/online", "0-63");
    getrlimit(RLIMIT_NOFILE, &before);
    low = (struct rlimit){1024, before.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
    int result = rig_try_start("[group g]\nevents = r1,r2,r3,r4,r5,r6,r7,r8,r9,r10,r11,r12,\n"
                               "  r13,r14,r15,r16,r17,r18,r19,r20,r21,r22,r23,r24\n");
    setrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(result, -EMFILE);
    assert_contains(rig.error.message, "(1536 for its events), and the limit is 1024");
    assert_int_equal(kernel.count, 0);
}

/* As a device tree numbers them. CPU N and CPU N + 4 are threads of one core. */
static void cores_of_different_clusters_are_kept_apart(void **state)
{
    static const char *const files[] = {"physical_package_id", "cluster_id", "core_id"};
    static const char *const ids[][3] = {
        {"0", "0", "0"}, {"0", "0", "1"}, {"0", "1", "0"}, {"0", "1", "2"}};
    (void)state;
    for (int i = 0; i < 8 * 3; i++) {
        char path[128];
        snprintf(path, sizeof(path), "devices/system/cpu/cpu%d/topology/%s", i / 3, files[i % 3]);
        rig_file(path, ids[i / 3 % 4][i % 3]);
    }
    rig_start("[group all]\nevents = hw1\nper = core\n");
    for (int cpu = 0; cpu < 8; cpu++)
        scripted_set(scripted_event(PERF_TYPE_RAW, 1, cpu), 1u << cpu, 10, 10);
    rig_tick();
    assert_int_equal(rig.count, 4);
    for (int core = 0; core < 4; core++) {
        assert_int_equal(rig.readings[core].scope.core, core);
        assert_int_equal(rig.readings[core].reading.count, 0x11 << core);
    }
}

static void a_percore_event_sums_the_threads_of_each_core(void **state)
{
    (void)state;
    rig_file("devices/system/cpu/cpu1/topology/core_id", "0");
    rig_start("[group g]\nevents = hw1/name=a/, hw2/name=b,percore=1/\nper = cpu\ncpus = 0-1\n"
              "[metric twice]\nexpr = 2 * b\n[metric mixed]\nexpr = a / b\n");
    for (int cpu = 0; cpu < 2; cpu++) {
        scripted_set(scripted_event(PERF_TYPE_RAW, 1, cpu), 1 + cpu, 10, 10);
        scripted_set(scripted_event(PERF_TYPE_RAW, 2, cpu), 10 + 10 * cpu, 10, 10);
    }
    rig_tick();
    assert_int_equal(rig.count, 6); /* a and mixed for each CPU, b and twice for the core */
    rig_expect("a", 1, PCOLLECT_STATUS_OK);
    rig_expect("b", 30, PCOLLECT_STATUS_OK);
    assert_true(rig_reading("twice")->value == 60);
    assert_int_equal(rig_reading("mixed")->status, PCOLLECT_STATUS_NOT_COUNTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(cores_of_different_clusters_are_kept_apart),
        RIG_TEST(a_percore_event_sums_the_threads_of_each_core),
        RIG_TEST(each_box_is_opened_once_for_each_package),
        RIG_TEST(a_cpu_list_measures_its_package_once),
        RIG_TEST(each_kind_of_core_is_opened_on_its_own_cpus),
        RIG_TEST(one_event_in_two_groups_is_two_series),
        RIG_TEST(sparse_cpus_keep_their_ids_and_one_may_leave_at_the_start),
        RIG_TEST(cores_of_different_packages_stay_apart),
        RIG_TEST(software_events_take_one_read_for_each_cpu),
        RIG_TEST(too_few_descriptors_is_an_error_before_any_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
