#include "core/plan/plan.h"

#include "core/plan/attribution.h"
#include "core/plan/breakdowns.h"
#include "core/plan/homes.h"
#include "core/plan/kernel_groups.h"
#include "core/plan/metrics.h"
#include "core/plan/modifiers.h"
#include "core/plan/placement.h"
#include "core/plan/resolve.h"
#include "lib/base/error.h"
#include "lib/base/namespaces.h"

#include <stdlib.h>

/* Why no right count exists for this event on the group's target, or NULL. */
static const char *obstacle(const struct pc_plan *plan, const struct pc_event *event)
{
    unsigned flags = event->source.flags;
    enum pc_target target = plan->settings->target;
    if (!event->source.attr && plan->needs.takes_records)
        return "it is a device that can be read but not sampled";
    if ((flags & (PCOLLECT_EVENT_SHARED_UNIT | PCOLLECT_EVENT_PER_PACKAGE)) &&
        target != PC_TARGET_SYSTEM)
        return "it counts an uncore unit that many CPUs share, which cannot tell one task or "
               "cgroup from another; measure the whole system with -a (target = system)";
    if ((flags & PCOLLECT_EVENT_NO_INHERIT) && target == PC_TARGET_PROCESSES &&
        plan->attribution != PC_METHOD_SWITCHES)
        return "the kernel cannot hand it on intact to the threads and children that a process "
               "starts, so the count would be wrong; watch the process's cgroup (-G) or single "
               "threads (-t)";
    return NULL;
}

static int refuse_misfits(struct pc_findings *findings, struct pcollect_error *error)
{
    const struct pc_plan *plan = findings->plan;
    int result = 0;
    for (size_t i = 0; result == 0 && i < plan->events.count; i++) {
        const char *reason = obstacle(plan, plan->events.items[i]);
        if (reason) {
            pc_fail(error, -ENODEV, "%s", reason);
            result = pc_findings_refuse(findings, plan->events.items[i], error);
        }
    }
    return result;
}

/* CPUs are few, and cgroups are those that the config chose. */
static bool has_open_ended_keys(const struct pc_plan *plan)
{
    for (size_t i = 0; i < plan->quantities.count; i++)
        if (plan->quantities.items[i]->planned.by_count)
            return true;
    return plan->per & PC_PER_TASK;
}

/* Tasks that run already are found in /proc: those of the target, and the names in samples. */
static int check_proc(const struct pc_plan *plan, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    bool names_tasks =
        plan->needs.takes_records ||
        (plan->per & (PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM));
    bool needs_proc = settings->id_count || (names_tasks && !pc_plan_follows_tasks(plan));
    if (!needs_proc || !plan->context->sysfs.live || pc_proc_is_ours())
        return 0;
    return pc_fail(error, -ENODEV,
                   "%s: /proc does not show this pid namespace, so its tasks would be mistaken for "
                   "others; mount its own (unshare --mount-proc, nsenter -m -p)",
                   settings->target_origin);
}

int pc_plan_build(struct pc_plan *plan, struct pc_findings *findings,
                  const struct pc_plan_request *request, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = request->settings;
    const struct pc_prober *prober = request->prober;
    bool within_package = settings->per & (PCOLLECT_PER_CORE | PCOLLECT_PER_DIE);
    *findings = (struct pc_findings){0};
    *plan = (struct pc_plan){
        .context = request->registry->context,
        .registry = request->registry,
        .settings = settings,
        .needs = request->needs,
        .interval_ns = request->interval_ns,
        .per = settings->per | (within_package ? PCOLLECT_PER_PACKAGE : 0),
    };
    int result = check_proc(plan, error) ?: pc_check_wanted_cpus(plan, error) ?: pc_plan_resolve(plan, prober, error) ?: pc_plan_breakdowns(plan, request, error);
    if (result < 0 || (result = pc_plan_metrics(plan, prober, error)) < 0)
        return result;
    pc_plan_apply_per_core(plan);
    if (pc_findings_init(findings, plan) < 0)
        return pc_no_memory(error);
    result =
        pc_plan_attribution(plan, findings, request, error) ?: refuse_misfits(findings, error) ?: pc_plan_check_modifiers(findings, error) ?: pc_plan_kernel_groups(plan, findings, prober, error);
    pc_plan_attribute_kernel_groups(plan);
    for (size_t i = 0; i < plan->kernel_groups.count; i++)
        plan->methods |= 1u << plan->kernel_groups.items[i].method;
    plan->max_series = settings->max_series
                           ?: has_open_ended_keys(plan) ? PC_DEFAULT_MAX_SERIES
                                                        : SIZE_MAX;
    return result ?: pc_plan_homes(plan, findings, prober, error);
}

bool pc_plan_needs_subjects(const struct pc_plan *plan)
{
    for (size_t i = 0; i < plan->kernel_groups.count; i++)
        if (plan->kernel_groups.items[i].home != PC_HOME_CPUS &&
            plan->kernel_groups.items[i].home != PC_HOME_DEVICE)
            return true;
    return (plan->methods & ~(1u << PC_METHOD_READS)) != 1u << PC_METHOD_SWITCHES;
}

void pc_plan_free(struct pc_plan *plan)
{
    while (plan->set_up.count) {
        const struct pc_set_up_event *event = &plan->set_up.items[--plan->set_up.count];
        if (event->plugin->source.tear_down)
            event->plugin->source.tear_down(event->plugin->state, &event->source);
    }
    free(plan->set_up.items);
    pc_map_free(&plan->names);
    free(plan->quantities.items);
    free(plan->events.items);
    free(plan->metrics.items);
    free(plan->kernel_groups.items);
    pc_arena_free(&plan->arena);
}
