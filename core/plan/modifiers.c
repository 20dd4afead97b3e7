#include "core/plan/modifiers.h"

#include "lib/base/error.h"

static bool is_clock(const struct pc_event *event)
{
    const struct perf_event_attr *attr = &event->attr.fields;
    return event->source.attr && attr->type == PERF_TYPE_SOFTWARE &&
           attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* With the modifier S in its braces, it is read at each of the leader's samples. */
static bool is_carried(const struct pc_plan *plan, const struct pc_event *event)
{
    int brace = event->quantity->item->brace;
    size_t first = event->index;
    while (brace && first > 0 && plan->events.items[first - 1]->quantity->item->brace == brace)
        first--;
    /* On a hybrid CPU, the first in the braces leads on each kind of core. */
    bool leads = first == event->index || plan->events.items[first]->quantity == event->quantity;
    for (size_t i = first;
         !leads && i < plan->events.count && plan->events.items[i]->quantity->item->brace == brace;
         i++)
        if (plan->events.items[i]->modifiers.flags & PC_MODIFIER_SAMPLE_READ)
            return true;
    return false;
}

bool pc_event_is_sampled(const struct pc_plan *plan, const struct pc_event *event)
{
    return !plan->needs.gives_readings && !is_carried(plan, event);
}

bool pc_event_is_read_clock(const struct pc_plan *plan, const struct pc_event *event)
{
    return is_clock(event) && !pc_event_is_sampled(plan, event);
}

static const char *misapplied_levels(const struct pc_plan *plan, const struct pc_event *event)
{
    const unsigned both = PC_MODIFIER_USER | PC_MODIFIER_KERNEL;
    const struct pcollect_event *source = &event->source;
    unsigned levels = event->modifiers.flags & PC_MODIFIER_LEVELS;
    if (!levels || (levels & both) == both)
        return NULL;
    if (pc_event_is_read_clock(plan, event))
        return "the kernel counts a clock in user space and the kernel alike, whatever u, k "
               "or h say; leave the modifier out, which needs no privilege";
    if ((source->flags & PCOLLECT_EVENT_KERNEL_ONLY) && !(levels & PC_MODIFIER_KERNEL))
        return "it fires only in the kernel, so with u or h alone it would always be 0";
    if (levels == PC_MODIFIER_HYPERVISOR && (source->flags & PCOLLECT_EVENT_SOFTWARE))
        return "only a hardware PMU can count in the hypervisor (h)";
    bool traced = event->attr.fields.type == PERF_TYPE_TRACEPOINT || source->config1_text;
    if (traced && !(source->flags & PCOLLECT_EVENT_KERNEL_ONLY) && !(levels & PC_MODIFIER_USER))
        return "its hits belong to user space, and the kernel counts them in spite of k";
    return NULL;
}

/* The idle task belongs to no process, and to the root cgroup. */
static bool may_include_idle(const struct pc_group_settings *settings)
{
    for (size_t i = 0; i < settings->cgroup_count; i++)
        if (!settings->cgroups[i][0] || strcmp(settings->cgroups[i], "**") == 0)
            return true;
    return settings->target == PC_TARGET_SYSTEM;
}

/* Why the event would not count what its modifiers say, or NULL. */
static const char *misapplied(const struct pc_plan *plan, const struct pc_event *event)
{
    const unsigned sides = PC_MODIFIER_GUEST | PC_MODIFIER_HOST;
    unsigned flags = event->modifiers.flags;
    if (!event->source.attr)
        return flags & (PC_MODIFIER_LEVELS | sides | PC_MODIFIER_NOT_IDLE)
                   ? "it is a device, which counts the same whatever u, k, h, G, H or I say"
                   : NULL;
    if ((event->source.flags & PCOLLECT_EVENT_SOFTWARE) &&
        ((flags & sides) == PC_MODIFIER_GUEST ||
         (is_clock(event) && (flags & sides) == PC_MODIFIER_HOST)))
        return "only a hardware PMU can tell guests (G) from the host (H)";
    if ((flags & PC_MODIFIER_NOT_IDLE) && may_include_idle(plan->settings) &&
        (!is_clock(event) || pc_event_is_read_clock(plan, event)))
        return "the kernel leaves out idle time (I) only when it samples cpu-clock or task-clock";
    return misapplied_levels(plan, event);
}

/* The modifier or term that has nothing to act on, or NULL. */
static const char *needless(const struct pc_plan *plan, const struct pc_event *event)
{
    const struct pc_modifiers *modifiers = &event->modifiers;
    bool counts = plan->needs.gives_readings;
    if (event->has_own_rate && !pc_event_is_sampled(plan, event))
        return "period= or freq=";
    if (event->has_own_stack && !pc_event_is_sampled(plan, event))
        return "call-graph=";
    if (counts && (modifiers->precise || (modifiers->flags & PC_MODIFIER_MOST_PRECISE)))
        return "p or P";
    return counts && (modifiers->flags & PC_MODIFIER_SAMPLE_READ) ? "S" : NULL;
}

int pc_plan_check_modifiers(struct pc_findings *findings, struct pcollect_error *error)
{
    const struct pc_plan *plan = findings->plan;
    const struct pc_item none = {0}, *warned_of = &none;
    int result = 0;
    for (size_t i = 0; result == 0 && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        const struct pc_item *item = event->quantity->item;
        if (pc_is_refused(findings, event))
            continue;
        const char *reason = misapplied(plan, event), *extra = needless(plan, event);
        if (reason) {
            pc_fail(error, -ENODEV, "%s", reason);
            result = plan->needs.gives_readings ? pc_findings_go_without(findings, event, error)
                                                : pc_findings_refuse(findings, event, error);
        } else if (extra && item != warned_of) {
            pc_log(plan->context, PCOLLECT_LOG_WARNING,
                   "%s: %s is counted and not sampled, so its %s has no effect", item->origin,
                   event->quantity->planned.name, extra);
            warned_of = item;
        } else if (!plan->needs.gives_readings && item != warned_of &&
                   (item->unit || item->scale != 0)) {
            pc_log(plan->context, PCOLLECT_LOG_WARNING,
                   "%s: %s is sampled and not counted, so its unit and scale have no effect",
                   item->origin, event->quantity->planned.name);
            warned_of = item;
        } else if (event->per_core && !(plan->per & PCOLLECT_PER_CORE) && item != warned_of) {
            pc_log(plan->context, PCOLLECT_LOG_WARNING,
                   "%s: %s is not counted per CPU (-A), so its percore has no effect", item->origin,
                   event->quantity->planned.name);
            warned_of = item;
        }
    }
    return result;
}

void pc_plan_apply_per_core(struct pc_plan *plan)
{
    for (size_t i = 0; (plan->per & PCOLLECT_PER_CPU) && i < plan->events.count; i++) {
        const struct pc_quantity *quantity = plan->events.items[i]->quantity;
        if (!plan->events.items[i]->per_core)
            continue;
        plan->quantities.items[quantity->index]->per_core = true;
        plan->per |= PCOLLECT_PER_CORE | PCOLLECT_PER_PACKAGE;
    }
}
