/* A group's metrics: those that it names, and its own [metric] sections. */
#ifndef CORE_PLAN_METRICS_H
#define CORE_PLAN_METRICS_H

#include "core/plan/plan.h"

/* Once the group's own events are resolved. It may add quantities and events. */
int pc_plan_metrics(struct pc_plan *plan, const struct pc_prober *prober,
                    struct pcollect_error *error);

#endif
