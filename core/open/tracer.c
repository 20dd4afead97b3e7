#include "core/open/tracer.h"

#include "core/kernel/calls.h"

static bool is_filtered_tracer(const struct pc_findings *findings, const struct pc_event *event)
{
    return event->source.flags & PCOLLECT_EVENT_TAKES_FUNCTIONS && event->source.attr &&
           event->source.data && !pc_is_refused(findings, event);
}

static struct pc_tracer_hold hold_like(const struct pc_event *tracer)
{
    struct pc_tracer_hold hold = {{-1, -1}};
    for (size_t i = 0; tracer && i < PC_COUNT(hold.fds); i++) {
        struct perf_event_attr attr = {.size = sizeof(attr),
                                       .type = tracer->attr.fields.type,
                                       .config = tracer->attr.fields.config,
                                       .disabled = 1};
        hold.fds[i] = pc_perf_open(&attr, 0, -1, -1, 0);
    }
    return hold;
}

struct pc_tracer_hold pc_tracer_hold_for_subject(const struct pc_findings *findings,
                                                 const struct pc_subject *subject)
{
    const struct pc_event *tracer = NULL;
    size_t opens = 0;
    for (size_t i = 0; i < subject->instances.count; i++) {
        const struct pc_instance *instance = subject->instances.items[i];
        for (size_t j = 0; !instance->open && j < instance->kernel_group->count; j++) {
            if (is_filtered_tracer(findings, instance->kernel_group->events[j])) {
                tracer = instance->kernel_group->events[j];
                opens++;
            }
        }
    }
    return hold_like(opens > PC_TRACERS_HELD ? tracer : NULL);
}

struct pc_tracer_hold pc_tracer_hold_for_cgroups(const struct pc_findings *findings)
{
    const struct pc_plan *plan = findings->plan;
    enum pc_target target = plan->settings->target;
    bool by_cgroup = target == PC_TARGET_COMMAND || target == PC_TARGET_CGROUPS;
    for (size_t i = 0; by_cgroup && i < plan->events.count; i++)
        if (is_filtered_tracer(findings, plan->events.items[i]))
            return hold_like(plan->events.items[i]);
    return hold_like(NULL);
}

void pc_tracer_release(struct pc_tracer_hold hold)
{
    for (size_t i = 0; i < PC_COUNT(hold.fds); i++)
        if (hold.fds[i] >= 0)
            pc_perf_close(hold.fds[i]);
}
