#include "core/plan/findings.h"

#include "lib/base/error.h"

int pc_findings_init(struct pc_findings *findings, const struct pc_plan *plan)
{
    const struct pc_group_settings *settings = plan->settings;
    size_t counted = plan->quantities.count, count = counted + plan->metrics.count;
    findings->plan = plan;
    findings->events = PC_NEW(&findings->arena, struct pc_event_findings, plan->events.count);
    findings->quantities = PC_NEW(&findings->arena, struct pc_quantity_findings, counted);
    __auto_type shown = PC_NEW(&findings->arena, const struct pcollect_quantity *, count);
    if (!findings->events || !findings->quantities || !shown)
        return -ENOMEM;
    for (size_t i = 0; i < counted; i++) {
        const struct pc_quantity *quantity = plan->quantities.items[i];
        findings->quantities[i] =
            (struct pc_quantity_findings){.shown = quantity->planned,
                                          .status = quantity->status,
                                          .events_left = quantity->event_count};
        shown[i] = &findings->quantities[i].shown;
    }
    for (size_t i = counted; i < count; i++)
        shown[i] = &plan->metrics.items[i - counted].quantity;
    findings->description = (struct pcollect_group){
        .name = settings->name,
        .target = settings->target_text,
        .per = plan->per,
        .interval_ns = plan->interval_ns,
        .sampling = !plan->needs.gives_readings,
        .quantities = shown,
        .quantity_count = count,
    };
    return 0;
}

void pc_findings_free(struct pc_findings *findings)
{
    pc_arena_free(&findings->arena);
}

static int fail_quantity(const struct pc_quantity *quantity, int code, struct pcollect_error *error)
{
    const char *origin = quantity->chosen->origin;
    /* By now only a filter can still be found wrong. */
    if (code == -EINVAL && (quantity->item->filter || quantity->item->functions))
        origin = quantity->item->filter_origin;
    return pc_fail_at(error, code, "%s: %s", origin, quantity->planned.name);
}

void pc_findings_give_up(struct pc_findings *findings, const struct pc_quantity *quantity,
                         enum pcollect_status status, const char *reason)
{
    findings->quantities[quantity->index].status = status;
    findings->quantities[quantity->index].shown.reason = reason;
    findings->revision++;
    if (quantity->whole && --findings->quantities[quantity->whole->index].events_left == 0)
        pc_findings_give_up(findings, quantity->whole, status, reason);
}

static bool group_can_do_without(const struct pc_findings *findings, const struct pc_event *event,
                                 int code)
{
    const struct pc_plan *plan = findings->plan;
    /* A kernel's event that counts elsewhere is not one that this machine lacks. */
    if (findings->events[event->index].proven && event->source.attr)
        return false;
    if (plan->settings->optional || event->quantity->item->for_metric)
        return code == -EACCES || code == -ENODEV;
    /* Falling back to user space leaves these nothing to count, which is no fault of the config. */
    return code == -EACCES && pc_plan_follows_tasks(plan) && plan->needs.gives_readings &&
           (event->source.flags & PCOLLECT_EVENT_KERNEL_ONLY);
}

int pc_findings_refuse(struct pc_findings *findings, const struct pc_event *event,
                       struct pcollect_error *error)
{
    const struct pc_quantity *quantity = event->quantity;
    struct pc_quantity_findings *found = &findings->quantities[quantity->index];
    if (!group_can_do_without(findings, event, error->code))
        return fail_quantity(quantity, found->fatal = error->code, error);
    return pc_findings_go_without(findings, event, error);
}

const struct pc_absence *pc_absence_of(const struct pc_findings *findings,
                                       const struct pc_event *event, int cpu)
{
    const struct pc_absence *absence = findings->events[event->index].absences, *found = NULL;
    for (; absence; absence = absence->next)
        if (absence->cpu == cpu || absence->cpu < 0)
            found = absence;
    return found;
}

/* NULL if memory ran out. */
static const struct pc_absence *add_absence(struct pc_findings *findings,
                                            const struct pc_event *event, int cpu,
                                            const struct pcollect_error *error)
{
    struct pc_quantity_findings *quantity = &findings->quantities[event->quantity->index];
    struct pc_absence made = {
        .cpu = cpu,
        .status = error->code == -EACCES ? PCOLLECT_STATUS_DENIED : PCOLLECT_STATUS_UNSUPPORTED,
        .reason = pc_arena_strdup(&findings->arena, error->message),
        .reason_of_sums = pc_arena_printf(&findings->arena, "it lacks the share of PMU %s: %s",
                                          pc_pmu_of(event), error->message),
        .next = findings->events[event->index].absences};
    const struct pc_absence *absence = made.reason && made.reason_of_sums
                                           ? pc_arena_copy(&findings->arena, &made, sizeof(made))
                                           : NULL;
    if (!absence)
        return NULL;
    findings->events[event->index].absences = absence;
    quantity->incomplete = quantity->incomplete ?: absence;
    findings->revision++;
    return absence;
}

static void warn_of_absence(const struct pc_findings *findings, const struct pc_event *event,
                            const struct pc_absence *absence)
{
    pc_log(findings->plan->context, PCOLLECT_LOG_WARNING, "%s lacks the share of PMU %s: %s",
           event->quantity->planned.name, pc_pmu_of(event), absence->reason);
}

int pc_findings_refuse_on(struct pc_findings *findings, const struct pc_event *event, int cpu,
                          size_t instances, struct pcollect_error *error)
{
    const struct pc_absence *absence = findings->events[event->index].absences;
    for (; absence; absence = absence->next)
        instances--;
    if (instances == 1 || !group_can_do_without(findings, event, error->code))
        return pc_findings_refuse(findings, event, error);
    if (!(absence = add_absence(findings, event, cpu, error)))
        return pc_no_memory(error);
    warn_of_absence(findings, event, absence);
    return 0;
}

int pc_findings_go_without(struct pc_findings *findings, const struct pc_event *event,
                           struct pcollect_error *error)
{
    const struct pc_quantity *quantity = event->quantity;
    struct pc_quantity_findings *found = &findings->quantities[quantity->index];
    const struct pc_absence *absence = add_absence(findings, event, -1, error);
    if (!absence)
        return pc_no_memory(error);
    findings->events[event->index].refused = true;
    /* A span is nothing without one of its ends. */
    for (size_t i = 0; quantity->breakdown && i < quantity->event_count; i++)
        findings->events[event->index - event->tap + i].refused = true;
    found->events_left = quantity->breakdown ? 0 : found->events_left - 1;
    if (found->events_left > 0)
        warn_of_absence(findings, event, absence);
    else
        pc_findings_give_up(findings, quantity, absence->status, absence->reason);
    return 0;
}

int pc_findings_name_user_only(struct pc_findings *findings, const struct pc_quantity *quantity)
{
    struct pc_quantity_findings *found = &findings->quantities[quantity->index];
    if (found->user_only)
        return 0;
    const char *name = pc_arena_printf(&findings->arena, "%s:u", quantity->planned.name);
    for (size_t number = 2; name && pc_map_get_text(&findings->plan->names, name); number++)
        name = pc_arena_printf(&findings->arena, "%s:u#%zu", quantity->planned.name, number);
    if (!name)
        return -ENOMEM;
    found->shown.name = name;
    found->user_only = true;
    findings->revision++;
    return quantity->whole ? pc_findings_name_user_only(findings, quantity->whole) : 0;
}

int pc_findings_check_not_empty(const struct pc_findings *findings, struct pcollect_error *error)
{
    const struct pc_plan *plan = findings->plan;
    for (size_t i = 0; i < plan->quantities.count; i++)
        if (findings->quantities[i].status == PCOLLECT_STATUS_OK)
            return 0;
    if ((plan->settings->optional && !plan->settings->needs_one) || !plan->quantities.count)
        return 0;
    int code = findings->quantities[0].status == PCOLLECT_STATUS_DENIED ? -EACCES : -ENODEV;
    pc_fail(error, code, "%s", findings->quantities[0].shown.reason);
    return fail_quantity(plan->quantities.items[0], code, error);
}
