#include "plugins/shared/cpu_model.h"

#include <stdio.h>
#include <stdlib.h>

bool pc_read_midr(struct pc_pmus *pmus, const char *core, char id[PC_LONGEST_CPU_ID])
{
    char path[96];
    snprintf(path, sizeof(path), "devices/system/cpu/cpu%lu/regs/identification/midr_el1",
             strtoul(pc_pmu_file(pmus, core, "cpus") ?: "0", NULL, 10));
    return pmus->host->read_file(pmus->host, path, id, PC_LONGEST_CPU_ID) > 0;
}

int pc_read_cpu_model(struct pc_pmus *pmus, char id[PC_LONGEST_CPU_ID])
{
    const struct pcollect_host *host = pmus->host;
    if (pc_read_midr(pmus, "cpu", id) ||
        host->read_file(host, PC_CPU_ID_FILE, id, PC_LONGEST_CPU_ID) > 0)
        return 0;
    *id = '\0';
    return host->live ? pc_cpu_id(id) : 0;
}
