/* Which counters share a kernel group. */
#ifndef CORE_PLAN_KERNEL_GROUPS_H
#define CORE_PLAN_KERNEL_GROUPS_H

#include "core/plan/plan.h"

/* One read serves this many software events. The kernel's cost of building a group grows with the
 * square of its size, so larger ones would cost more to open than they save. */
enum { PC_SOFTWARE_BATCH = 256 };

int pc_plan_batches(struct pc_plan *plan, const struct pc_prober *prober,
                    struct pcollect_error *error);

/* Leaves the batch empty and adds one for each of its counters. Returns 0 or -ENOMEM. */
int pc_plan_split_batch(struct pc_plan *plan, size_t index);

#endif
