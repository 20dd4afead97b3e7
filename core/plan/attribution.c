#include "core/plan/attribution.h"

#include "lib/base/error.h"

/* A device, or a unit that CPUs share, counts for the whole machine whatever `per` says. The hits
 * of a breakdown each name their task. */
static bool can_be_traced(const struct pc_event *event)
{
    return event->source.attr && !event->quantity->breakdown &&
           !(event->source.flags & (PCOLLECT_EVENT_SHARED_UNIT | PCOLLECT_EVENT_PER_PACKAGE));
}

static bool is_level(const struct pc_event *event)
{
    return event->quantity->planned.kind == PCOLLECT_KIND_GAUGE;
}

/* Whether counters that are opened on each subject give the series that `per` asks for. */
static bool subjects_are_scopes(const struct pc_plan *plan)
{
    switch (plan->settings->target) {
    case PC_TARGET_CGROUPS:
        return !(plan->per & PC_PER_TASK);
    case PC_TARGET_THREADS:
        return !(plan->per & (PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM | PCOLLECT_PER_CGROUP));
    default:
        return !(plan->per & (PC_PER_TASK | PCOLLECT_PER_CGROUP));
    }
}

static int refuse_each(struct pc_findings *findings, bool (*is_affected)(const struct pc_event *),
                       const struct pcollect_error *cause, struct pcollect_error *error)
{
    const struct pc_plan *plan = findings->plan;
    int result = 0;
    for (size_t i = 0; result == 0 && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (!can_be_traced(event) || !is_affected(event) || pc_is_refused(findings, event))
            continue;
        *error = *cause;
        result = pc_findings_refuse(findings, event, error);
    }
    return result;
}

int pc_plan_attribution(struct pc_plan *plan, struct pc_findings *findings,
                        const struct pc_plan_request *request, struct pcollect_error *error)
{
    struct pcollect_error obstacle = {0}, for_levels;
    bool reads_will_do = subjects_are_scopes(plan);
    if (!plan->needs.gives_readings ||
        (reads_will_do && plan->settings->target != PC_TARGET_CGROUPS))
        return 0;
    if (!request->try_switches)
        pc_fail(&obstacle, -ENODEV, "it cannot be counted by task or cgroup here");
    else if (request->try_switches(plan, &obstacle) == 0)
        plan->attribution = PC_METHOD_SWITCHES;
    if (reads_will_do || (plan->attribution == PC_METHOD_READS && plan->settings->id_count &&
                          (plan->per & (PC_PER_TASK | PCOLLECT_PER_CGROUP)) == PCOLLECT_PER_THREAD))
        return 0;
    if (plan->attribution == PC_METHOD_READS)
        return refuse_each(findings, can_be_traced, &obstacle, error);
    pc_fail(&for_levels, -ENODEV,
            "it is a level, not a count, so it cannot be split by thread, process, comm or cgroup");
    return refuse_each(findings, is_level, &for_levels, error);
}

void pc_plan_attribute_kernel_groups(struct pc_plan *plan)
{
    for (size_t i = 0; i < plan->kernel_groups.count; i++) {
        struct pc_kernel_group *kernel_group = &plan->kernel_groups.items[i];
        bool traced = kernel_group->method == PC_METHOD_READS;
        for (size_t j = 0; j < kernel_group->count; j++)
            traced &= can_be_traced(kernel_group->events[j]) && !is_level(kernel_group->events[j]);
        if (traced)
            kernel_group->method = plan->attribution;
    }
}
