/* From a group's items to its quantities and their events. */
#ifndef CORE_PLAN_RESOLVE_H
#define CORE_PLAN_RESOLVE_H

#include "core/plan/plan.h"

int pc_plan_resolve(struct pc_plan *plan, const struct pc_prober *prober,
                    struct pcollect_error *error);

#endif
