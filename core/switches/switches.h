/*
 * The method that counts by task or cgroup with no descriptor for each.
 *
 * Events are opened on whole CPUs. At each context switch the kernel writes their values into a
 * ring, with the task that is leaving and its cgroup. What they advanced by since the switch before
 * is that task's.
 */
#ifndef CORE_SWITCHES_SWITCHES_H
#define CORE_SWITCHES_SWITCHES_H

#include "core/series/method.h"

extern const struct pc_method_kind pc_switches_method;

/* For the planner: 0 if this method can serve the group here, or else -EACCES or -ENODEV and why.
 */
int pc_switches_try(const struct pc_plan *plan, struct pcollect_error *error);

#endif
