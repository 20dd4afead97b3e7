/* The kinds of core of a hybrid CPU. A ratio must not set counts from some against counts from all.
 */
#ifndef CORE_PLAN_KINDS_H
#define CORE_PLAN_KINDS_H

#include "core/plan/resolve.h"

/* It counts on one kind of core, which its PMU stands for. */
bool pc_event_has_kind(const struct pc_event *event);

/* Leaves of a draft what counts on one kind of core. -ENODEV if that is nothing. */
int pc_draft_narrow(struct pc_plan *plan, struct pc_draft *draft, const char *pmu,
                    struct pcollect_error *error);

/* Gives each of the quantity's events a part of its own. Returns 0 or -ENOMEM. */
int pc_plan_split_by_kind(struct pc_plan *plan, const struct pc_quantity *given);

/* Adds a metric to the plan. If its operands count on different cores, it adds NAME@PMU instead,
 * for each kind of core that all of them count on. */
int pc_plan_add_metric(struct pc_plan *plan, struct pc_metric metric, struct pcollect_error *error);

/* Adds it as NAME@PMU, with what its operands count on that kind of core. */
int pc_plan_add_metric_for_kind(struct pc_plan *plan, struct pc_metric metric, const char *pmu,
                                struct pcollect_error *error);

#endif
