/* Which events a thread may read from their registers, and how it asks the kernel for that. */
#ifndef CORE_OPEN_REGISTERS_H
#define CORE_OPEN_REGISTERS_H

#include "core/plan/plan.h"

/* A thread can move to another kind of core between learning of a register and reading it. If that
 * core lacks the register, the read kills the process. */
static inline bool pc_registers_suit(const struct pc_event *event)
{
    return pc_event_is_hardware(event) && !event->pmu_cpus;
}

/* Some PMUs give access only to an event whose attr asks for it. */
void pc_registers_ask_for_access(struct pc_sysfs *sysfs, const char *pmu,
                                 struct perf_event_attr *attr);

#endif
