#include "core/open/registers.h"

#include <limits.h>
#include <stdio.h>

void pc_registers_ask_for_access(struct pc_sysfs *sysfs, const char *pmu,
                                 struct perf_event_attr *attr)
{
#if defined(__aarch64__)
    enum { LONG_COUNTER = 1 << 0, USER_ACCESS = 1 << 1 };

    char path[PATH_MAX], format[32];
    snprintf(path, sizeof(path), PC_PMU_DIRECTORY "/%s/format/rdpmc", pmu ?: "");
    bool core_pmu = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
                    attr->type == PERF_TYPE_RAW ||
                    pc_sysfs_read_text(sysfs, path, format, sizeof(format)) > 0;
    /* A long counter may be two chained ones, for which the kernel refuses access. */
    if (core_pmu && !(attr->config1 & LONG_COUNTER))
        attr->config1 |= USER_ACCESS;
#else
    (void)sysfs;
    (void)pmu;
    (void)attr;
#endif
}
