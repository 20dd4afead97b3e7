#include "tests/unit/outputs/readings.h"
#include "tests/unit/outputs/rig.h"

#define GROUP "[group g]\nevents = e\ninterval = 1s\n"
#define JSON "{\"time\":1700000000.012345,\"group\":\"g\","
#define CSV "1700000000.012345,g,"

static size_t allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for wrapped functions */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
void *__wrap_reallocarray(void *old, size_t count, size_t size);
void *__real_mmap64(void *place, size_t size, int access, int flags, int fd, off_t offset);
void *__wrap_mmap64(void *place, size_t size, int access, int flags, int fd, off_t offset);

void *__wrap_mmap64(void *place, size_t size, int access, int flags, int fd, off_t offset)
{
    allocations++;
    return __real_mmap64(place, size, access, flags, fd, offset);
}

void *__wrap_malloc(size_t size)
{
    allocations++;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    allocations++;
    return __real_calloc(count, size);
}

void *__wrap_reallocarray(void *old, size_t count, size_t size)
{
    allocations++;
    return __real_reallocarray(old, count, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static const char *render(const char *config, const char *format,
                          const struct pcollect_reading *readings, size_t count)
{
    rig_start("%s[output o]\npath = out\nappend = no\nformat = %s\n", config, format);
    rig_deliver(readings, count, true);
    assert_int_equal(rig_stop(), 0);
    return rig_read("out");
}

static void every_kind_of_row(void **state)
{
    (void)state;
    assert_string_equal(
        render(GROUP, "jsonl", every_kind, PC_COUNT(every_kind)),
        JSON "\"event\":\"writes\",\"value\":10000,\"total\":18446744073709551615,\"unit\":\"\","
             "\"raw\":10000,\"enabled_ns\":8,\"running_ns\":8,\"status\":\"ok\",\"total_status\":"
             "\"ok\"}\n" //
        JSON "\"event\":\"busy\",\"value\":1000000000,\"total\":1000000000,\"unit\":\"ns\","
             "\"raw\":500000000,\"enabled_ns\":8,\"running_ns\":4,\"status\":\"scaled\",\"total_"
             "status\":\"scaled\"}\n" //
        JSON "\"event\":\"energy\",\"value\":1.5,\"total\":2.5,\"unit\":\"J\","
             "\"raw\":3,\"enabled_ns\":8,\"running_ns\":8,\"status\":\"partial\",\"reason\":\"a "
             "CPU left\",\"total_status\":\"partial\"}\n" //
        JSON "\"event\":\"heat\",\"value\":45,\"unit\":\"C\","
             "\"raw\":45,\"enabled_ns\":8,\"running_ns\":8,\"status\":\"ok\"}\n" //
        JSON "\"event\":\"writes\",\"value\":null,\"total\":7,\"unit\":\"\","
             "\"raw\":null,\"enabled_ns\":8,\"running_ns\":0,\"status\":\"not_counted\",\"reason\":"
             "\"no counter\",\"total_status\":\"partial\"}\n" //
        JSON "\"event\":\"cycles\",\"value\":null,\"total\":null,\"unit\":\"\",\"raw\":null,"
             "\"enabled_ns\":0,\"running_ns\":0,\"status\":\"unsupported\",\"reason\":\"no "
             "PMU\",\"total_status\":null}\n" //
        JSON "\"event\":\"misses\",\"value\":null,\"total\":null,\"unit\":\"\",\"raw\":null,"
             "\"enabled_ns\":0,\"running_ns\":0,\"status\":\"unsupported\",\"reason\":\"no "
             "PMU\",\"total_status\":null}\n" //
        JSON "\"metric\":\"ratio\",\"value\":0.00125,\"unit\":\"\",\"status\":\"ok\"}\n");
    assert_string_equal(render(GROUP, "csv", every_kind, PC_COUNT(every_kind)),
                        "time,group,event,metric,value,total,unit,raw,enabled_ns,running_ns,status,"
                        "reason,total_status\n"                                             //
                        CSV "writes,,10000,18446744073709551615,,10000,8,8,ok,,ok\n"        //
                        CSV "busy,,1000000000,1000000000,ns,500000000,8,4,scaled,,scaled\n" //
                        CSV "energy,,1.5,2.5,J,3,8,8,partial,a CPU left,partial\n"          //
                        CSV "heat,,45,,C,45,8,8,ok,,\n"                                     //
                        CSV "writes,,,7,,,8,0,not_counted,no counter,partial\n"             //
                        CSV "cycles,,,,,,0,0,unsupported,no PMU,\n"                         //
                        CSV "misses,,,,,,0,0,unsupported,no PMU,\n"                         //
                        CSV ",ratio,0.00125,,,,,,ok,,\n");
}

static void scopes_and_labels(void **state)
{
    static const char config[] = GROUP "target = cgroup:*\nper = cgroup\n[labels]\nrack = r,1\n"
                                       "[group h]\nevents = e\nper = cpu\n";
    const struct pcollect_label unit = {"unit", "a.service"};
    const struct pcollect_scope scope = {
        .keys = PCOLLECT_PER_CGROUP, .cgroup = "/a\"", .labels = &unit, .label_count = 1};
    const struct pcollect_reading reading = {.quantity = &ratio, .scope = &scope, .value = 2};
    (void)state;
    assert_string_equal(
        render(config, "jsonl", &reading, 1),
        JSON "\"metric\":\"ratio\",\"cgroup\":\"/a\\\"\",\"value\":2,\"unit\":\"\","
             "\"status\":\"ok\",\"labels\":{\"rack\":\"r,1\",\"unit\":\"a.service\"}}\n");
    assert_string_equal(
        render(config, "csv", &reading, 1),
        "time,group,event,metric,cpu,cgroup,value,total,unit,raw,enabled_ns,running_ns,status,"
        "reason,labels.rack,labels.unit,labels.container_id,labels.pod_uid,labels.namespace,"
        "labels.pod,labels.container,total_status\n" //
        CSV ",ratio,,\"/a\"\"\",2,,,,,,ok,,\"r,1\",a.service,,,,,,\n");
}

static void a_new_layout_brings_new_text(void **state)
{
    (void)state;
    rig_start(GROUP "[output o]\npath = out.csv\n");
    rig_deliver(&every_kind[0], 1, false);
    rig.context.layouts++;
    rig_deliver(&every_kind[2], 2, false);
    assert_contains(rig_read("out.csv"), "ok,,ok\n" CSV "energy,,1.5,");
}

static void an_interval_allocates_nothing(void **state)
{
    (void)state;
    rig_start(GROUP "[output a]\npath = a.csv\n[output b]\npath = b.jsonl\n[output c]\npath = c\n");
    assert_true(allocations > 0);
    for (int i = 0; i < 200; i++) {
        if (i == 4)
            allocations = 0;
        rig_deliver(every_kind, PC_COUNT(every_kind), false);
    }
    assert_int_equal(allocations, 0);
    assert_int_equal(rig_occurrences(rig_read("b.jsonl"), "\n"), 200 * PC_COUNT(every_kind));
}

int main(void)
{
    const struct CMUnitTest tests[] = {RIG_TEST(every_kind_of_row), RIG_TEST(scopes_and_labels),
                                       RIG_TEST(a_new_layout_brings_new_text),
                                       RIG_TEST(an_interval_allocates_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
