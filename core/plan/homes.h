/* What each kernel group is opened on, and whether CPU by CPU. */
#ifndef CORE_PLAN_HOMES_H
#define CORE_PLAN_HOMES_H

#include "core/plan/findings.h"

/* Fills in each kernel group's `home`, `per_cpu` and `pooled`. */
int pc_plan_homes(struct pc_plan *plan, const struct pc_findings *findings,
                  const struct pc_prober *prober, struct pcollect_error *error);

#endif
