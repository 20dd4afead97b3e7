/* Choosing how a group's counts are traced to threads, processes, names and cgroups. */
#ifndef CORE_PLAN_ATTRIBUTION_H
#define CORE_PLAN_ATTRIBUTION_H

#include "core/plan/findings.h"

/* Sets plan->attribution, and refuses the events for which no method gives a right answer. */
int pc_plan_attribution(struct pc_plan *plan, struct pc_findings *findings,
                        const struct pc_plan_request *request, struct pcollect_error *error);

/* Gives that method to the kernel groups that would otherwise be read. */
void pc_plan_attribute_kernel_groups(struct pc_plan *plan);

/* Linux 5.13 to 6.18 write no record of an inherited event's count when its task ends. */
bool pc_kernel_reports_exits(void);

#endif
