#include "core/plan/breakdowns.h"

#include "lib/base/error.h"
#include "lib/breakdown/compile.h"
#include "lib/breakdown/keys.h"

#include <limits.h>
#include <stdio.h>

enum { LARGEST_FORMAT = 1 << 20 };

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

int pc_plan_breakdowns(struct pc_plan *plan, struct pcollect_error *error)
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
