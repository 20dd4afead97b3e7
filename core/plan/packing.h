/* Fitting one PMU's events into as few kernel groups as its counters allow. */
#ifndef CORE_PLAN_PACKING_H
#define CORE_PLAN_PACKING_H

#include "core/plan/plan.h"

/* Reorders the counters so that each kernel group is a run of them, and gives the index of each
 * run's first counter in `starts`, which has room for `count`. Returns the number of runs. */
int pc_pack_counters(struct pc_plan *plan, const struct pc_prober *prober,
                     struct pc_counter **counters, size_t count, size_t *starts,
                     struct pcollect_error *error);

#endif
