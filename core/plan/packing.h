/* Fitting one PMU's events into as few kernel groups as its counters allow. */
#ifndef CORE_PLAN_PACKING_H
#define CORE_PLAN_PACKING_H

#include "core/plan/findings.h"

/* Reorders the events so that each kernel group is a run of them, and gives the index of each
 * run's first event in `starts`, which has room for `count`. Returns the number of runs. */
int pc_pack_events(struct pc_findings *findings, const struct pc_prober *prober,
                   const struct pc_event **events, size_t count, size_t *starts,
                   struct pcollect_error *error);

#endif
