#include "core/plan/breakdowns.h"

#include "lib/base/error.h"
#include "lib/breakdown/compile.h"
#include "lib/breakdown/keys.h"

#include <limits.h>
#include <stdio.h>

enum { LARGEST_FORMAT = 1 << 20, MOST_COUNTS_IN_KERNEL = 8 };

bool pc_plan_needs_owners(const struct pc_plan *plan)
{
    return plan->settings->target != PC_TARGET_SYSTEM ||
           (plan->per & (PC_PER_TASK | PCOLLECT_PER_CGROUP));
}

/* An event that has hits but no fields gets an empty format. */
static int read_format(struct pc_plan *plan, const struct pcollect_event *source,
                       const struct pc_trace_format **made, struct pcollect_error *error)
{
    struct pc_trace_format *format = PC_NEW(&plan->arena, struct pc_trace_format, 1);
    struct pc_buffer text = {0};
    char path[PATH_MAX];
    const char *colon = source->tracepoint ? strchr(source->tracepoint, ':') : NULL;
    int result = 0;
    if (!(*made = format))
        return pc_no_memory(error);
    format->name = "";
    if (source->format) {
        result = pc_trace_format_parse(&plan->arena, source->format, format);
    } else if (colon) {
        snprintf(path, sizeof(path), PC_TRACING_DIRECTORY "/events/%.*s/%s/format",
                 (int)(colon - source->tracepoint), source->tracepoint, colon + 1);
        result = pc_sysfs_read_file(&plan->context->sysfs, path, &text, LARGEST_FORMAT)
                     ?: pc_trace_format_parse(&plan->arena, text.data, format);
    } else if (!source->attr || !(source->probe || source->config1_text ||
                                  source->attr->type == PERF_TYPE_BREAKPOINT)) {
        return pc_fail(error, -EINVAL,
                       "only tracepoints and probes have the hits and fields that by, sum, "
                       "histogram and spans need; 'per' splits any event");
    }
    pc_buffer_free(&text);
    return result < 0 ? pc_fail_system(error, result, "cannot read the format of its tracepoint")
                      : 0;
}

static int compile(struct pc_plan *plan, struct pc_quantity *quantity,
                   struct pc_event *const *events, struct pcollect_error *error)
{
    struct pc_ingredient *ingredients =
        PC_NEW(&plan->arena, struct pc_ingredient, quantity->event_count);
    struct pc_breakdown *breakdown;
    struct pc_recipe own;
    const struct pc_recipe *recipe = quantity->recipe ?: &own;
    if (!ingredients)
        return pc_no_memory(error);
    int result = quantity->recipe ? 0
                                  : pc_recipe_for(&plan->arena, quantity->item, quantity->chosen,
                                                  false, &own, error);
    for (size_t i = 0; result == 0 && i < quantity->event_count; i++) {
        const struct pcollect_event *source = &events[i]->source;
        ingredients[i] = (struct pc_ingredient){
            events[i]->part, source->name ?: events[i]->alternative->text, source, NULL};
        events[i]->tap = i;
        if ((result = read_format(plan, source, &ingredients[i].format, error)) < 0)
            pc_fail_at(error, result, "%s: %.200s", events[i]->alternative->origin,
                       ingredients[i].name);
    }
    result = result
                 ?: pc_breakdown_compile(&plan->arena, recipe, ingredients, quantity->event_count,
                                         &breakdown, error);
    if (result != 0)
        return result;
    breakdown->name = quantity->planned.name;
    quantity->breakdown = breakdown;
    return pc_breakdown_shape_quantity(&plan->arena, breakdown, &quantity->planned) < 0
               ? pc_no_memory(error)
               : 0;
}

/* A config that says where to add up hits also means those that are only counted. */
static bool is_added_up(const struct pc_plan *plan, const struct pc_quantity *quantity,
                        const struct pc_event *first)
{
    return quantity->recipe || quantity->item->breakdown ||
           (plan->settings->aggregate != PC_AGGREGATE_AUTO &&
            (first->source.flags & PCOLLECT_EVENT_ADDS_ONE));
}

static int compile_wanted(struct pc_plan *plan, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    bool any = settings->has_breakdowns;
    if (!any && settings->aggregate == PC_AGGREGATE_AUTO)
        return 0;
    /* The events of a tracepoint or a probe follow each other. */
    for (size_t i = 0; i < plan->events.count;) {
        struct pc_quantity *quantity =
            plan->quantities.items[plan->events.items[i]->quantity->index];
        bool wanted = is_added_up(plan, quantity, plan->events.items[i]);
        int result = wanted ? compile(plan, quantity, &plan->events.items[i], error) : 0;
        if (result < 0)
            return result;
        any |= wanted;
        i += wanted ? quantity->event_count : 1;
    }
    return any || settings->optional
               ? 0
               : pc_fail(error, -EINVAL,
                         "%s: 'aggregate' is for a group with by, sum, histogram or a span",
                         settings->aggregate_origin);
}

static bool is_plain_tracepoint(const struct pc_event *event)
{
    return (event->source.flags & PCOLLECT_EVENT_ADDS_ONE) && !event->source.probe &&
           event->quantity->event_count == 1 && !event->quantity->item->brace;
}

/*
 * Counts by process or name are otherwise taken at context switches, which makes each switch on the
 * machine about a microsecond slower. The kernel's way spares that only if it takes all of them.
 * Its tables and programs are for one event each, so many events are left to the switches.
 */
static bool gains_from_kernel(const struct pc_plan *plan)
{
    size_t counts = 0;
    if (!plan->needs.gives_readings || plan->settings->aggregate != PC_AGGREGATE_AUTO ||
        !(plan->per & (PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM)))
        return false;
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (!event->quantity->breakdown &&
            (!is_plain_tracepoint(event) || ++counts > MOST_COUNTS_IN_KERNEL))
            return false;
    }
    return true;
}

static int move_counts_to_kernel(struct pc_plan *plan, const struct pc_plan_request *request,
                                 struct pcollect_error *error)
{
    struct pc_quantity *moved[MOST_COUNTS_IN_KERNEL];
    size_t count = 0;
    bool suits = true;
    for (size_t i = 0; suits && i < plan->events.count; i++) {
        struct pc_quantity *quantity =
            plan->quantities.items[plan->events.items[i]->quantity->index];
        if (quantity->breakdown)
            continue;
        int result = compile(plan, quantity, &plan->events.items[i], error);
        if (result == -ENOMEM)
            return result;
        moved[count++] = quantity;
        suits =
            result == 0 && request->suits_kernel(plan, quantity->breakdown, plan->quantities.count);
    }
    while (!suits && count)
        moved[--count]->breakdown = NULL;
    return 0;
}

int pc_plan_breakdowns(struct pc_plan *plan, const struct pc_plan_request *request,
                       struct pcollect_error *error)
{
    int result = compile_wanted(plan, error);
    return result == 0 && request->suits_kernel && gains_from_kernel(plan)
               ? move_counts_to_kernel(plan, request, error)
               : result;
}
