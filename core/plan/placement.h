/* The CPUs on which each of a plan's kernel groups is opened, which change as CPUs come and go. */
#ifndef CORE_PLAN_PLACEMENT_H
#define CORE_PLAN_PLACEMENT_H

#include "core/plan/plan.h"

struct pc_placed_group {
    const struct pc_kernel_group *planned;
    struct pc_cpuset cpus; /* empty unless it is opened CPU by CPU */
    bool stays_closed;     /* its method has another way to hear its events */
};

/* How many times it is opened on each subject. */
static inline size_t pc_instances_of(const struct pc_placed_group *placed)
{
    if (placed->stays_closed)
        return 0;
    return placed->planned->per_cpu ? pc_cpuset_count(&placed->cpus) : 1;
}

struct pc_placement {
    const struct pc_plan *plan;
    struct pc_arena arena;
    PC_VECTOR(struct pc_placed_group *) groups; /* like the plan's, until one is split */
};

/* Call pc_placement_free even after a failure, or on a zeroed placement. */
int pc_placement_init(struct pc_placement *placement, const struct pc_plan *plan,
                      struct pcollect_error *error);
void pc_placement_free(struct pc_placement *placement);

/* After CPUs have come or gone, with the topology up to date. */
int pc_placement_follow_cpus(struct pc_placement *placement, struct pcollect_error *error);

/* Replaces a kernel group by one for each of its events. Returns 0 or -ENOMEM. */
int pc_placement_split(struct pc_placement *placement, const struct pc_placed_group *whole);

/* Fails if `cpus` or `packages` names nothing that this machine has. */
int pc_check_wanted_cpus(const struct pc_plan *plan, struct pcollect_error *error);

/* The online CPUs that the group's `cpus` and `packages` leave. Returns 0 or a negative errno. */
int pc_wanted_cpus(const struct pc_plan *plan, struct pc_cpuset *wanted);

/* The offline CPUs on which a group that takes records of tasks opens its events all the same,
 * because children could not be given them later. The topology must be loaded. */
void pc_standby_cpus(const struct pc_plan *plan, struct pc_cpuset *standby);

/* How much two CPUs share: more for a smaller unit, 0 for nothing, or a negative errno. */
int pc_cpu_closeness(struct pc_topology *topology, int a, int b);

/* The message for a failure to read the topology. */
int pc_fail_topology(int code, struct pcollect_error *error);

#endif
