/* On what, and on which CPUs, each batch is opened. */
#ifndef CORE_PLAN_PLACEMENT_H
#define CORE_PLAN_PLACEMENT_H

#include "core/plan/plan.h"

/* Fails if `cpus` or `packages` names what this machine does not have. */
int pc_check_wanted_cpus(const struct pc_plan *plan, struct pcollect_error *error);

/* The online CPUs that the group's `cpus` and `packages` leave. Returns 0 or a negative errno. */
int pc_wanted_cpus(const struct pc_plan *plan, struct pc_cpuset *wanted);

/* Fills in each batch's home, pooled, per_cpu and sites. Call it again when CPUs come or go. */
int pc_plan_sites(struct pc_plan *plan, struct pcollect_error *error);

/* A PMU lists only CPUs that are online, and picks another when one leaves. */
void pc_plan_reread_pmu_cpus(struct pc_plan *plan);

/* How much two CPUs share: more for a smaller unit, 0 for nothing, or a negative errno. */
int pc_cpu_closeness(struct pc_topology *topology, int a, int b);

/* A hardware event bound to one CPU of a task also waits while the task runs elsewhere, and a
 * pinned one that loses its counter in a child just stops its clock. A software event opened beside
 * it tells how long it really went without a counter. */
bool pc_batch_needs_reference(const struct pc_plan *plan, const struct pc_batch *batch);

#endif
