/* The input is a directory of JSON event tables with its mapfile, and events to find in them. */
#include "tests/fuzz/machine.h"

const struct fuzz_file fuzz_files[] = {
    {"tables/mapfile.csv", NULL},
    {"tables/top.json", NULL},
    {"tables/model/a.json", NULL},
    {"tables/model/sys/b.json", NULL},
    {"devices/system/cpu/cpu0/regs/identification/midr_el1", NULL},
    {"cpuid", "GenuineIntel-6-8F-4"},
    {"devices/system/cpu/online", "0"},
    {DEVICES "cpu/type", "4"},
    {DEVICES "cpu/format/event", "config:0-7"},
    {DEVICES "cpu/format/umask", "config:8-15"},
    {DEVICES "cpu/format/cmask", "config:24-31"},
    {DEVICES "cpu/format/offcore_rsp", "config1:0-63"},
    {DEVICES "uncore_imc_0/type", "10"},
    {DEVICES "uncore_imc_0/cpumask", "0"},
    {DEVICES "uncore_imc_0/identifier", "v1"},
    {DEVICES "uncore_imc_0/format/event", "config:0-7"},
    {DEVICES "uncore_imc_0/format/umask", "config:8-15,32-55"},
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_machine(data, size);
    return 0;
}
