/* The machine's constants that expressions name, such as #num_packages. */
#ifndef CORE_PLAN_CONSTANTS_H
#define CORE_PLAN_CONSTANTS_H

#include "core/plan/plan.h"

/* The CPUs that a constant is about. */
struct pc_extent {
    const char *pmu; /* one kind of core, or NULL */
    /* Those of one of the group's scopes, not of the machine. A vendor's formula divides a sum by
     * the number of things that went into it, which is right only if both are of the same scope. */
    bool of_scope;
};

/* `name` is without its "#". -EINVAL if there is no such constant, -ENODEV if it has no value. */
int pc_plan_constant(const struct pc_plan *plan, const char *name, struct pc_extent extent,
                     double *value, struct pcollect_error *error);

/* The CPUs of one kind of core. Failures are negative errnos. */
int pc_cpus_of_kind(const struct pc_plan *plan, const char *pmu, struct pc_cpuset *cpus);

/* Into how many scopes the `per` keys part the group's CPUs, or a negative errno. */
int pc_count_place_scopes(const struct pc_plan *plan);

#endif
