/* The input is a machine's sysfs and tracefs files, with events and a filter to plan there. */
#include "tests/fuzz/machine.h"

#define CPUS "devices/system/cpu/"

const struct fuzz_file fuzz_files[] = {
    {CPUS "online", "0-1"},
    {CPUS "cpu0/topology/core_id", "0"},
    {CPUS "cpu0/topology/die_id", NULL},
    {CPUS "cpu0/topology/physical_package_id", "0"},
    {CPUS "cpu1/topology/core_id", "0"},
    {CPUS "cpu1/topology/physical_package_id", "1"},
    {CPUS "cpu1/cache/index3/id", NULL},
    {"devices/system/node/node0/cpulist", NULL},
    {DEVICES "cpu/type", "4"},
    {DEVICES "cpu/cpus", NULL},
    {DEVICES "cpu/format/event", "config:0-7"},
    {DEVICES "cpu/format/umask", NULL},
    {DEVICES "cpu/events/a", NULL},
    {DEVICES "cpu/events/a.scale", NULL},
    {DEVICES "cpu/events/a.unit", NULL},
    {DEVICES "cpu/events/a.per-pkg", NULL},
    {DEVICES "cpu/events/a.snapshot", NULL},
    {DEVICES "cpu/events/slots", NULL},
    {DEVICES "cpu/event_descs/a", NULL},
    {DEVICES "cpu_atom/type", NULL},
    {DEVICES "cpu_atom/cpus", NULL},
    {DEVICES "uncore_x_0/type", "10"},
    {DEVICES "uncore_x_0/alias", NULL},
    {DEVICES "uncore_x_0/cpumask", "0"},
    {DEVICES "uncore_x_0/format/event", "config:0-7"},
    {DEVICES "uncore_x_0/events/b", NULL},
    {DEVICES "uncore_x_1/type", "11"},
    {DEVICES "uncore_x_1/cpumask", "1"},
    {DEVICES "uncore_x_1/format/event", "config:0-7"},
    {"kernel/tracing/events/s/e/id", NULL},
    {"kernel/tracing/events/s/e/format", NULL},
    {"kernel/tracing/events/syscalls/e/id", NULL},
    {"kernel/tracing/events/syscalls/e/format", NULL},
    {"kernel/tracing/events/ftrace/function/id", "1"},
    {"kernel/tracing/available_filter_functions", NULL},
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_machine(data, size);
    return 0;
}
