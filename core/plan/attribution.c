#include "core/plan/attribution.h"

#include "core/plan/placement.h"
#include "lib/base/error.h"

#include <stdlib.h>
#include <sys/utsname.h>

enum { MOST_CPUS_FOR_EXITS = 4 };

/* A device, or a unit that CPUs share, counts for the whole machine whatever `per` says. The hits
 * of a breakdown each name their task. */
static bool can_be_traced(const struct pc_event *event)
{
    return event->source.attr && !event->quantity->breakdown &&
           !(event->source.flags & (PCOLLECT_EVENT_SHARED_UNIT | PCOLLECT_EVENT_PER_PACKAGE));
}

static bool is_level(const struct pc_plan *plan, const struct pc_event *event)
{
    (void)plan;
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

/* A probe may have to be opened again during the run, which children would not inherit. */
static bool needs_switches(const struct pc_plan *plan, const struct pc_event *event)
{
    struct pc_cpuset elsewhere = plan->context->topology.online;
    pc_cpuset_subtract(&elsewhere, event->pmu_cpus ?: &plan->context->topology.online);
    bool on_one_kind_of_core = event->quantity->event_count == 1 && pc_cpuset_count(&elsewhere);
    return (event->source.flags & PCOLLECT_EVENT_NO_INHERIT) || event->source.probe ||
           on_one_kind_of_core;
}

/* On one CPU or kind of core, an inherited event cannot tell a task's absence from the want of a
 * counter. */
static bool needs_switches_by_place(const struct pc_plan *plan, const struct pc_event *event)
{
    return needs_switches(plan, event) || pc_event_is_hardware(event);
}

static bool is_hybrid(const struct pc_plan *plan)
{
    for (size_t i = 0; i < plan->events.count; i++)
        if (can_be_traced(plan->events.items[i]) &&
            plan->events.items[i]->quantity->event_count > 1)
            return true;
    return false;
}

bool pc_kernel_reports_exits(void)
{
    struct utsname names;
    char *end;
    if (uname(&names) < 0)
        return false;
    long major = strtol(names.release, &end, 10);
    long version = 1000 * major + strtol(end + (*end == '.'), NULL, 10);
    return version < 5013 || version > 6018;
}

/* A command's tasks have ended when its one total is due, and following only them spares the rest
 * of the machine. But each fork copies each event for each CPU. */
static bool exits_tell_all(const struct pc_plan *plan)
{
    const struct pc_group_settings *settings = plan->settings;
    if (settings->target != PC_TARGET_COMMAND || plan->interval_ns || settings->cpus ||
        settings->packages || plan->registry->settings->duration_ns ||
        pc_settings_may_pause(plan->registry->settings) ||
        (plan->per & ~(unsigned)(PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS)))
        return false;
    if (pc_cpuset_count(&plan->context->topology.online) > MOST_CPUS_FOR_EXITS ||
        !pc_kernel_reports_exits())
        return false;
    for (size_t i = 0; i < plan->events.count; i++)
        if (can_be_traced(plan->events.items[i]) && needs_switches(plan, plan->events.items[i]))
            return false;
    return true;
}

static bool is_any(const struct pc_plan *plan, const struct pc_event *event)
{
    (void)plan, (void)event;
    return true;
}

static int refuse_each(struct pc_findings *findings,
                       bool (*is_affected)(const struct pc_plan *, const struct pc_event *),
                       const struct pcollect_error *cause, struct pcollect_error *error)
{
    const struct pc_plan *plan = findings->plan;
    int result = 0;
    for (size_t i = 0; result == 0 && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (!can_be_traced(event) || !is_affected(plan, event) || pc_is_refused(findings, event))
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
    int result = pc_topology_load(&plan->context->topology);
    if (result < 0)
        return pc_fail_topology(result, error);
    bool may_inherit = pc_plan_follows_tasks(plan) && !(plan->per & PCOLLECT_PER_CGROUP);
    if (!request->try_switches)
        pc_fail(&obstacle, -ENODEV, "it cannot be counted by task or cgroup here");
    else if (!(may_inherit && exits_tell_all(plan)) && request->try_switches(plan, &obstacle) == 0)
        plan->attribution = PC_METHOD_SWITCHES;
    else if (may_inherit)
        plan->attribution = PC_METHOD_EXITS;
    if (reads_will_do)
        return 0;
    if (plan->attribution == PC_METHOD_READS)
        return refuse_each(findings, is_any, &obstacle, error);
    if (plan->attribution == PC_METHOD_EXITS) {
        bool by_place = plan->settings->cpus || plan->settings->packages ||
                        (plan->per & PC_PER_PLACE) ||
                        ((plan->per & PCOLLECT_PER_PMU) && is_hybrid(plan));
        result = refuse_each(findings, by_place ? needs_switches_by_place : needs_switches,
                             &obstacle, error);
        if (result < 0)
            return result;
    }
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
            traced &=
                can_be_traced(kernel_group->events[j]) && !is_level(plan, kernel_group->events[j]);
        if (traced)
            kernel_group->method = plan->attribution;
    }
}
