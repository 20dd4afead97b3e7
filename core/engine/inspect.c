/* Looking without running: check, list and describe. */
#include "core/engine/control.h"
#include "core/engine/engine.h"
#include "core/engine/group.h"
#include "core/machine/describe.h"
#include "core/open/trial.h"
#include "core/plan/named_metrics.h"
#include "core/plugin/list.h"
#include "lib/base/error.h"

#include <stdlib.h>

struct survey {
    struct pc_arena *arena;
    PC_VECTOR(const struct pcollect_planned_event *) events;
    PC_VECTOR(const struct pcollect_planned_metric *) metrics;
    struct pc_map events_by_pmu;
    struct pcollect_plan *plan;
};

struct cpu_list {
    int *cpus;
    size_t count;
};

static int list_cpus(struct pc_arena *arena, const struct pc_placed_group *placed,
                     struct cpu_list *list)
{
    if (!placed->planned->per_cpu)
        return 0;
    if (!(list->cpus = PC_NEW(arena, int, pc_cpuset_count(&placed->cpus))))
        return -ENOMEM;
    PC_EACH_CPU (cpu, &placed->cpus)
        list->cpus[list->count++] = cpu;
    return 0;
}

static struct pcollect_planned_event *add_entry(struct survey *survey,
                                                const struct pc_findings *findings,
                                                const struct pc_quantity *quantity)
{
    const struct pc_quantity_findings *found = &findings->quantities[quantity->index];
    struct pcollect_planned_event *entry = PC_NEW(survey->arena, struct pcollect_planned_event, 1);
    if (!entry || PC_PUSH(&survey->events, entry) < 0)
        return NULL;
    *entry = (struct pcollect_planned_event){
        .group = findings->plan->settings->name,
        .name = found->shown.name,
        .spec = quantity->chosen->text,
        .unit = found->shown.unit,
        .scale = found->shown.scale,
        .filter = quantity->item->filter,
        .functions = quantity->item->functions,
        .kernel_group = -1,
        .status = found->status,
        .reason = found->shown.reason,
    };
    if (found->fatal) {
        entry->status =
            found->fatal == -EACCES ? PCOLLECT_STATUS_DENIED : PCOLLECT_STATUS_UNSUPPORTED;
        entry->reason = "the run would fail here";
    }
    return entry;
}

static int tally_hardware(struct survey *survey, const struct pcollect_event *source)
{
    if (!source->attr || !source->pmu || (source->flags & PCOLLECT_EVENT_SOFTWARE))
        return 0;
    size_t *tally = pc_map_get_text(&survey->events_by_pmu, source->pmu);
    if (!tally && (!(tally = PC_NEW(survey->arena, size_t, 1)) ||
                   pc_map_put_text(&survey->events_by_pmu, source->pmu, tally) < 0))
        return -ENOMEM;
    if (++*tally > survey->plan->hardware_counters)
        survey->plan->hardware_counters = *tally;
    return 0;
}

static int add_event(struct survey *survey, const struct pc_findings *findings,
                     const struct pc_event *event, const struct cpu_list *cpus)
{
    struct pcollect_planned_event *entry = add_entry(survey, findings, event->quantity);
    if (!entry)
        return -ENOMEM;
    const struct pc_breakdown *breakdown = event->quantity->breakdown;
    if (breakdown) {
        entry->span_event = breakdown->span ? event->source.name ?: event->alternative->text : NULL;
        if (breakdown->span && !pc_is_latency_spec(entry->spec))
            entry->spec = event->alternative->text;
        entry->filter = breakdown->taps[event->tap].filter;
        entry->aggregate = findings->quantities[event->quantity->index].way;
        entry->aggregate_reason = findings->quantities[event->quantity->index].why_not_kernel;
    }
    entry->plugin = event->plugin->descriptor.name;
    entry->pmu = event->source.pmu;
    entry->attr = event->source.attr ? &event->attr.fields : NULL;
    const struct pc_absence *absence = findings->events[event->index].absences;
    if (absence && entry->status == PCOLLECT_STATUS_OK) {
        entry->status = absence->status;
        entry->reason = absence->reason;
    }
    if (pc_is_refused(findings, event))
        return 0;
    entry->cpus = cpus[event->kernel_group].cpus;
    entry->cpu_count = cpus[event->kernel_group].count;
    entry->kernel_group = (int)event->kernel_group;
    return tally_hardware(survey, &event->source);
}

/* Adds the quantities before `end` that resolved to nothing, so that all keep the config's order.
 */
static int add_absent(struct survey *survey, const struct pc_findings *findings, size_t *next,
                      size_t end)
{
    for (; *next < end; ++*next) {
        const struct pc_quantity *quantity = findings->plan->quantities.items[*next];
        if (!quantity->event_count && !add_entry(survey, findings, quantity))
            return -ENOMEM;
    }
    return 0;
}

/* A metric lacks whatever one of its events does. */
static int add_metric(struct survey *survey, const struct pc_findings *findings,
                      const struct pc_metric *metric)
{
    const struct pc_expression *expression = &metric->expression;
    struct pcollect_planned_metric *entry =
        PC_NEW(survey->arena, struct pcollect_planned_metric, 1);
    const char **events = PC_NEW(survey->arena, const char *, expression->operand_count);
    if (!entry || !events || PC_PUSH(&survey->metrics, entry) < 0)
        return -ENOMEM;
    *entry = (struct pcollect_planned_metric){
        .group = findings->plan->settings->name,
        .name = metric->quantity.name,
        .unit = metric->quantity.unit,
        .expression = metric->text,
        .description = metric->quantity.description,
        .events = events,
        .event_count = expression->operand_count,
        .status = metric->status,
        .reason = metric->quantity.reason,
    };
    for (size_t i = 0; i < expression->operand_count; i++) {
        const struct pc_quantity_findings *found =
            &findings
                 ->quantities[pc_operand_quantity(findings->plan, expression->operands[i])->index];
        events[i] = found->shown.name;
        if (found->status <= entry->status)
            continue;
        entry->status = found->status;
        entry->reason = pc_arena_printf(survey->arena, "%s: %s", events[i], found->shown.reason);
        if (!entry->reason)
            return -ENOMEM;
    }
    return 0;
}

static int add_group(struct survey *survey, const struct pc_group *group)
{
    const struct pc_plan *plan = &group->plan;
    const struct pc_findings *findings = &group->findings;
    struct cpu_list *cpus = PC_NEW(survey->arena, struct cpu_list, plan->kernel_groups.count);
    size_t next = 0;
    int result = cpus ? 0 : -ENOMEM;
    for (size_t i = 0; result == 0 && i < plan->kernel_groups.count; i++)
        result = list_cpus(survey->arena, group->collection.placement.groups.items[i], &cpus[i]);
    for (size_t i = 0; result == 0 && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        result = add_absent(survey, findings, &next, event->quantity->index)
                     ?: add_event(survey, findings, event, cpus);
    }
    for (size_t i = 0; result == 0 && i < plan->metrics.count; i++)
        result = add_metric(survey, findings, &plan->metrics.items[i]);
    return result ?: add_absent(survey, findings, &next, plan->quantities.count);
}

static const struct pcollect_plan *survey_setup(struct pcollect_engine *engine)
{
    struct survey survey = {.arena = &engine->checked};
    struct pcollect_error ignored;
    struct pcollect_plan *plan = survey.plan = PC_NEW(survey.arena, struct pcollect_plan, 1);
    int result = plan ? 0 : -ENOMEM;
    for (size_t i = 0; result == 0 && i < engine->setup.group_count; i++)
        result = add_group(&survey, engine->setup.groups[i]);
    if (result == 0) {
        struct pc_cost cost;
        pc_setup_cost(&engine->setup, &cost, &ignored);
        plan->descriptors = cost.descriptors;
        plan->locked_bytes = cost.locked_bytes;
        plan->event_count = survey.events.count;
        plan->events =
            pc_arena_copy(survey.arena, survey.events.items, plan->event_count * sizeof(void *));
        plan->metric_count = survey.metrics.count;
        plan->metrics = PC_KEEP(survey.arena, &survey.metrics);
    }
    free(survey.metrics.items);
    free(survey.events.items);
    pc_map_free(&survey.events_by_pmu);
    return result == 0 && plan->events && plan->metrics ? plan : NULL;
}

int pcollect_engine_check(struct pcollect_engine *engine, const struct pcollect_plan **plan,
                          struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    struct pc_setup *setup = &engine->setup;
    *plan = NULL;
    int result = pc_engine_expect(engine, PC_PHASE_PLANNED, PC_PHASE_PLANNED, error);
    if (result < 0)
        return result;
    engine->phase = PC_PHASE_OVER;
    if (engine->context.sysfs.live && setup->group_count)
        result = pc_control_check(&setup->generation->settings.pauses.control, error)
                     ?: pc_setup_open_groups(setup, error);
    if (result == 0)
        result = pc_router_check(setup->router, setup->descriptions, error);
    *plan = survey_setup(engine);
    return *plan ? result : pc_no_memory(error);
}

size_t pcollect_engine_tracepoints(const struct pcollect_engine *engine)
{
    size_t count = 0;
    for (size_t i = 0; i < engine->setup.group_count; i++) {
        const struct pc_plan *plan = &engine->setup.groups[i]->plan;
        /* Those can be torn down only once their descriptors are closed everywhere. */
        if (plan->set_up.count)
            return 0;
        for (size_t j = 0; j < plan->events.count; j++)
            count += engine->setup.groups[i]->findings.events[j].proven &&
                     plan->events.items[j]->source.tracepoint;
    }
    return count;
}

int pcollect_engine_list(struct pcollect_engine *engine, const char *pattern, bool names_only,
                         int (*visit)(void *context, const char *plugin,
                                      const struct pcollect_listing *listing),
                         void *context, struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    return pc_list_events(&engine->setup.generation->registry, pattern, names_only, visit, context,
                          error);
}

int pcollect_engine_list_metrics(struct pcollect_engine *engine, const char *pattern,
                                 int (*visit)(void *context, const char *plugin,
                                              const struct pcollect_metric *metric),
                                 void *context, struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    return pc_list_metrics(&engine->setup.generation->registry,
                           engine->context.sysfs.live ? &pc_kernel_prober : NULL, pattern, visit,
                           context, error);
}

const struct pcollect_plugin *pcollect_engine_plugin(const struct pcollect_engine *engine,
                                                     size_t index)
{
    const struct pc_registry *registry = &engine->setup.generation->registry;
    return index < registry->plugins.count ? &registry->plugins.items[index]->descriptor : NULL;
}

int pcollect_engine_describe(struct pcollect_engine *engine,
                             void (*visit)(void *context, const char *name, const char *value),
                             void *context, struct pcollect_error *error)
{
    int result = pc_describe_machine(&engine->context.topology, visit, context);
    return result < 0 ? pc_fail_system(error, result, "cannot read the CPUs and PMUs in sysfs") : 0;
}
