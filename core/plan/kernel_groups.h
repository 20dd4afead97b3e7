/* Which events share a kernel group. */
#ifndef CORE_PLAN_KERNEL_GROUPS_H
#define CORE_PLAN_KERNEL_GROUPS_H

#include "core/plan/findings.h"

/* One read serves this many software events. The kernel's cost of building a group grows with the
 * square of its size, so larger ones would cost more to open than they save. */
enum { PC_SOFTWARE_GROUP_SIZE = 256 };

int pc_plan_kernel_groups(struct pc_plan *plan, struct pc_findings *findings,
                          const struct pc_prober *prober, struct pcollect_error *error);

/* A kernel group of these events, which it does not copy. It has no home yet. */
struct pc_kernel_group pc_kernel_group_of(const struct pc_event **events, size_t count);

#endif
