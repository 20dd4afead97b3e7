#include "plugins/shared/cpu_model.h"

#include <stdio.h>
#include <stdlib.h>

static bool read_id(struct pc_pmus *pmus, const char *path, char id[PC_LONGEST_CPU_ID])
{
    int result = pmus->host->read_file(pmus->host, path, id, PC_LONGEST_CPU_ID);
    /* A file that is too long holds no id. */
    if (result != -EFBIG)
        pc_pmus_note_failure(pmus, result, path);
    return result > 0;
}

bool pc_read_midr(struct pc_pmus *pmus, const char *core, char id[PC_LONGEST_CPU_ID])
{
    char path[96];
    snprintf(path, sizeof(path), "devices/system/cpu/cpu%lu/regs/identification/midr_el1",
             strtoul(pc_pmu_file(pmus, core, "cpus") ?: "0", NULL, 10));
    return read_id(pmus, path, id);
}

int pc_read_cpu_model(struct pc_pmus *pmus, char id[PC_LONGEST_CPU_ID])
{
    if (pc_read_midr(pmus, "cpu", id) || read_id(pmus, PC_CPU_ID_FILE, id))
        return 0;
    *id = '\0';
    return pmus->host->live ? pc_cpu_id(id) : 0;
}
