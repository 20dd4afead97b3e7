#include "core/plan/homes.h"

#include "core/plan/placement.h"
#include "lib/base/error.h"

#include <stdlib.h>

static bool splits_by_place(const struct pc_plan *plan)
{
    return plan->needs.takes_records || plan->settings->cpus || plan->settings->packages ||
           (plan->per & PC_PER_PLACE);
}

/* Before Linux 6.12, new threads and children cannot inherit records that carry values. */
static int mark_value_carriers(struct pc_plan *plan, const struct pc_prober *prober,
                               struct pcollect_error *error)
{
    enum pc_target target = plan->settings->target;
    if (!prober || !plan->needs.takes_records ||
        (target != PC_TARGET_COMMAND && target != PC_TARGET_PROCESSES))
        return 0;
    for (size_t i = 0; i < plan->kernel_groups.count; i++) {
        struct pc_kernel_group *kernel_group = &plan->kernel_groups.items[i];
        if (!pc_kernel_group_carries_values(kernel_group) || prober->inherits_values())
            continue;
        if (target == PC_TARGET_PROCESSES)
            return pc_fail(error, -ENODEV,
                           "%s: before Linux 6.12 the modifier S cannot follow a process's new "
                           "threads and children; watch its cgroup (-G) or single threads (-t)",
                           kernel_group->events[0]->quantity->item->origin);
        kernel_group->flags |= PCOLLECT_EVENT_NO_INHERIT;
    }
    return 0;
}

/* Each hit says which cgroup it is from, so one descriptor on each CPU serves any number of them.
 */
static bool hears_everyone(const struct pc_plan *plan, const struct pc_breakdown *breakdown)
{
    return breakdown &&
           (plan->settings->target == PC_TARGET_CGROUPS ||
            (pc_plan_follows_tasks(plan) && breakdown->span && breakdown->span->hears_everyone));
}

static void choose_home(const struct pc_plan *plan, struct pc_kernel_group *kernel_group)
{
    const struct pc_breakdown *breakdown = kernel_group->events[0]->quantity->breakdown;
    if (!kernel_group->events[0]->source.attr) {
        kernel_group->home = PC_HOME_DEVICE;
        kernel_group->per_cpu = kernel_group->pmu_cpus != NULL;
    } else if (kernel_group->method == PC_METHOD_SWITCHES || hears_everyone(plan, breakdown)) {
        kernel_group->home = PC_HOME_CPUS;
        kernel_group->per_cpu = true;
    } else if ((kernel_group->flags & PCOLLECT_EVENT_NO_INHERIT) &&
               plan->settings->target == PC_TARGET_COMMAND) {
        kernel_group->home = PC_HOME_COMMAND_CGROUP;
        kernel_group->per_cpu = true;
    } else {
        /* An inherited event can write its records only if it is bound to a CPU. */
        bool reports_exits =
            kernel_group->method == PC_METHOD_EXITS && plan->settings->target != PC_TARGET_THREADS;
        kernel_group->per_cpu =
            breakdown || reports_exits || !pc_plan_follows_tasks(plan) || splits_by_place(plan);
    }
}

/* It follows a task on any CPU, but counts only on one kind of core. */
static bool is_for_one_kind_of_core(const struct pc_kernel_group *kernel_group)
{
    return kernel_group->pmu_cpus && !kernel_group->per_cpu;
}

static bool needs_cpu(const struct pc_kernel_group *kernel_group, const struct pc_prober *prober)
{
    for (size_t i = 0; prober && i < kernel_group->count; i++)
        if (prober->needs_cpu(kernel_group->events[i]))
            return true;
    return false;
}

/* 1 if each quantity has an event for every online CPU, 0 if not, or a negative errno. */
static int covers_every_core(const struct pc_findings *findings)
{
    const struct pc_plan *plan = findings->plan;
    struct pc_topology *topology = &plan->context->topology;
    int result = pc_topology_load(topology);
    size_t *covered = calloc(plan->quantities.count, sizeof(*covered));
    if (result < 0 || !covered) {
        free(covered);
        return result ?: -ENOMEM;
    }
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        struct pc_cpuset cpus = topology->online;
        if (event->pmu_cpus)
            pc_cpuset_intersect(&cpus, event->pmu_cpus);
        if (!pc_is_refused(findings, event))
            covered[event->quantity->index] += pc_cpuset_count(&cpus);
    }
    bool whole = true;
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (event->pmu_cpus && !pc_is_refused(findings, event))
            whole &= covered[event->quantity->index] == pc_cpuset_count(&topology->online);
    }
    free(covered);
    return whole;
}

int pc_plan_homes(struct pc_plan *plan, const struct pc_findings *findings,
                  const struct pc_prober *prober, struct pcollect_error *error)
{
    bool hybrid = false, by_cpu = false;
    int result = mark_value_carriers(plan, prober, error);
    if (result < 0)
        return result;
    for (size_t i = 0; i < plan->kernel_groups.count; i++) {
        choose_home(plan, &plan->kernel_groups.items[i]);
        if (!is_for_one_kind_of_core(&plan->kernel_groups.items[i]))
            continue;
        hybrid = true;
        by_cpu = by_cpu || needs_cpu(&plan->kernel_groups.items[i], prober);
    }
    /* The kinds of core are pooled if together they are all CPUs, and `per` does not part them. */
    int pooled =
        hybrid && !by_cpu && !(plan->per & PCOLLECT_PER_PMU) ? covers_every_core(findings) : 0;
    if (pooled < 0)
        return pc_fail_topology(pooled, error);
    for (size_t i = 0; i < plan->kernel_groups.count; i++) {
        struct pc_kernel_group *kernel_group = &plan->kernel_groups.items[i];
        if (is_for_one_kind_of_core(kernel_group)) {
            kernel_group->pooled = pooled;
            kernel_group->per_cpu = !pooled;
        }
    }
    return 0;
}
