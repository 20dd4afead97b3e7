/* Gives each quantity whose hits are added up one by one its compiled description. */
#ifndef CORE_PLAN_BREAKDOWNS_H
#define CORE_PLAN_BREAKDOWNS_H

#include "core/plan/plan.h"

/* Whether the target or `per` has to know which task each hit or span is for. */
bool pc_plan_needs_owners(const struct pc_plan *plan);

/* Once the quantities have their events and their names. */
int pc_plan_breakdowns(struct pc_plan *plan, const struct pc_plan_request *request,
                       struct pcollect_error *error);

#endif
