/*
 * Gives the needs of named metrics their quantities. A *team* is a set of hardware events that fit
 * the counters at once, and each metric finds all of its own in one team. Metrics share an event as
 * long as they fit together; past that, the event is counted again for the next team.
 */
#ifndef CORE_PLAN_TEAMS_H
#define CORE_PLAN_TEAMS_H

#include "core/plan/plan.h"
#include "lib/metrics/binder.h"

/* The expressions and thresholds of the plan's metrics are over the binder's needs before this, and
 * over the plan's quantities afterwards. Each need's `events` is a pc_draft. */
int pc_plan_teams(struct pc_plan *plan, const struct pc_binder *binder,
                  const struct pc_prober *prober, struct pcollect_error *error);

#endif
