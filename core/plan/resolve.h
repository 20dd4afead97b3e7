/* From a group's items to its events and counters. */
#ifndef CORE_PLAN_RESOLVE_H
#define CORE_PLAN_RESOLVE_H

#include "core/plan/plan.h"

int pc_resolve_events(struct pc_plan *plan, const struct pc_prober *prober,
                      struct pcollect_error *error);

/* Gives the event's series this name, or NAME#2, NAME#3 and so on if another in the group has it.
 * The name must last as long as the plan. Returns 0 or -ENOMEM. */
int pc_name_series(struct pc_plan *plan, struct pc_event *event, const char *name);

#endif
