/* Which CPU the machine has, spelt as the mapfiles of event tables do. */
#ifndef PLUGINS_SHARED_CPU_MODEL_H
#define PLUGINS_SHARED_CPU_MODEL_H

#include "lib/base/cpuid.h"
#include "plugins/shared/pmu.h"

/* The id of the first CPU of an Arm core PMU. False on any other. */
bool pc_read_midr(struct pc_pmus *pmus, const char *core, char id[PC_LONGEST_CPU_ID]);

/* That of the first CPU, or "" if it is not known. Gives 0 or -ENOMEM. */
int pc_read_cpu_model(struct pc_pmus *pmus, char id[PC_LONGEST_CPU_ID]);

#endif
