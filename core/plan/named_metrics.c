#include "core/plan/named_metrics.h"

#include "core/plan/constants.h"
#include "core/plan/kinds.h"
#include "core/plan/teams.h"
#include "core/plugin/list.h"
#include "core/plugin/metrics.h"
#include "lib/base/error.h"

#include <stdlib.h>

struct naming {
    struct pc_plan *plan;
    const struct pc_prober *prober;
    bool lists;         /* nothing is to be set up on the machine */
    const char *origin; /* of the name that is being looked up */
    struct pc_binder binder;
    struct pc_map names; /* of the group's metrics so far */
};

/* A generic name resolves on every machine, so only the kernel can tell which cores have it. */
static int try_generic(struct naming *naming, struct pc_draft *draft, struct pcollect_error *error)
{
    uint32_t type = draft->events->attr.fields.type;
    const char *pmu = NULL;
    size_t opening = 0;
    if (!naming->prober || !draft->events->source.attr ||
        (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE))
        return 0;
    for (size_t i = 0; i < draft->count; i++) {
        int result = naming->prober->opens(naming->plan, &draft->events[i], error);
        if (result == -ENOMEM)
            return result;
        if (result != -ENODEV && opening++ == 0)
            pmu = draft->events[i].source.pmu;
    }
    if (opening == 1 && draft->count > 1 && pmu)
        return pc_draft_narrow(naming->plan, draft, pmu, error);
    return opening ? 0 : -ENODEV;
}

static int resolve(void *context, struct pc_need *need, struct pcollect_error *error)
{
    struct naming *naming = context;
    struct pc_plan *plan = naming->plan;
    struct pc_draft *draft = need->events = PC_NEW(&plan->arena, struct pc_draft, 1);
    if (!draft)
        return pc_no_memory(error);
    draft->spec = (struct pc_alternative){need->spec, naming->origin};
    int result = pc_plan_draft(plan, draft, naming->lists ? NULL : naming->prober, error);
    if (result == 0 && need->pmu)
        result = pc_draft_narrow(plan, draft, need->pmu, error);
    result = result ?: try_generic(naming, draft, error);
    need->sources = plan->per & PCOLLECT_PER_PMU ? 1 : draft->count;
    return result;
}

static int constant(void *context, const char *name, const char *pmu, double *value,
                    struct pcollect_error *error)
{
    const struct naming *naming = context;
    return pc_plan_constant(naming->plan, name, (struct pc_extent){pmu, true}, value, error);
}

static void start_naming(struct naming *naming, struct pc_plan *plan,
                         const struct pc_prober *prober)
{
    *naming = (struct naming){plan, prober,
                              .binder = {&plan->arena, resolve, constant, .context = naming}};
}

static void end_naming(struct naming *naming)
{
    pc_binder_free(&naming->binder);
    pc_map_free(&naming->names);
}

/* A package's count set against that of one of its CPUs would mean nothing. 1 if the expression
 * does that in the group's scopes, 0 if not, or a negative errno. */
static int mixes_extents(const struct naming *naming, const struct pc_expression *expression)
{
    size_t fewest_units = SIZE_MAX;
    bool of_cpus = false;
    for (size_t i = 0; i < expression->operand_count; i++) {
        const struct pc_draft *draft = pc_need_of(&naming->binder, expression->operands[i])->events;
        struct pc_cpuset readers = {{0}};
        if (!(draft->events->source.flags & PCOLLECT_EVENT_SHARED_UNIT)) {
            of_cpus |= draft->events->source.attr != NULL;
            continue;
        }
        for (size_t box = 0; box < draft->count; box++)
            if (draft->events[box].pmu_cpus)
                pc_cpuset_unite(&readers, draft->events[box].pmu_cpus);
        if (pc_cpuset_count(&readers) < fewest_units)
            fewest_units = pc_cpuset_count(&readers);
    }
    if (!of_cpus || fewest_units == SIZE_MAX)
        return 0;
    int scopes = pc_count_place_scopes(naming->plan);
    return scopes < 0 ? scopes : naming->plan->settings->cpus || (size_t)scopes > fewest_units;
}

static int describe(struct pc_plan *plan, const struct pc_formula *formula,
                    struct pc_metric *metric)
{
    const struct pcollect_metric *given = &formula->metric;
    *metric = pc_metric_named(formula->full_name, given->unit);
    metric->text = given->expression;
    metric->pmu = given->pmu;
    metric->only_beside_operands = true;
    metric->quantity.description = given->description;
    metric->quantity.parent = given->parent;
    if (given->parent && *given->parent && given->pmu &&
        !(metric->quantity.parent =
              pc_arena_printf(&plan->arena, "%s@%s", given->parent, given->pmu)))
        return -ENOMEM;
    return 0;
}

static int add_formula(void *context, const struct pc_plugin *plugin,
                       const struct pc_formula *first, struct pcollect_error *error)
{
    struct naming *naming = context;
    struct pc_plan *plan = naming->plan;
    struct pc_metric metric;
    (void)plugin;
    if (pc_map_get_text(&naming->names, first->full_name))
        return 0;
    const struct pc_bound_metric *bound = pc_bind_metric(&naming->binder, first);
    if (!bound)
        return pc_binder_failure(&naming->binder, error);
    if (describe(plan, bound->formula, &metric) < 0 ||
        pc_map_put_text(&naming->names, first->full_name, naming) < 0)
        return pc_no_memory(error);
    metric.origin = naming->origin;
    metric.expression = bound->expression;
    int result = mixes_extents(naming, &metric.expression);
    if (result < 0)
        return pc_fail_system(error, result, "cannot read the CPUs");
    if (bound->code)
        pc_metric_give_up(
            &metric, bound->code == -EACCES ? PCOLLECT_STATUS_DENIED : PCOLLECT_STATUS_UNSUPPORTED,
            bound->reason);
    else if (result)
        pc_metric_give_up(&metric, PCOLLECT_STATUS_UNSUPPORTED,
                          "it sets a unit that CPUs share against only some of those CPUs; count "
                          "whole packages");
    else
        result = pc_expression_scale(&plan->arena, &metric.expression, bound->formula->metric.scale)
                     ?: pc_bind_threshold(&naming->binder, bound->formula, &metric.threshold);
    return result < 0 || PC_PUSH(&plan->metrics, metric) < 0
               ? pc_binder_failure(&naming->binder, error)
               : 0;
}

static int add_name(struct naming *naming, const struct pc_entry *name,
                    struct pcollect_error *error)
{
    struct pc_plan *plan = naming->plan;
    naming->origin = name->origin;
    if (pc_map_get_text(&naming->names, name->value) == plan)
        return 0;
    int result = pc_find_metrics(plan->registry, name->value, add_formula, naming, error);
    if (result == -ENOENT && plan->settings->optional) {
        struct pc_metric metric = pc_metric_named(name->value, "");
        const char *reason = pc_arena_strdup(&plan->arena, error->message);
        metric.origin = name->origin;
        pc_metric_give_up(&metric, PCOLLECT_STATUS_UNSUPPORTED, reason);
        if (!reason || pc_map_put_text(&naming->names, name->value, plan) < 0)
            return pc_no_memory(error);
        return PC_PUSH(&plan->metrics, metric) < 0 ? pc_no_memory(error) : 0;
    }
    return result < 0 ? pc_fail_at(error, result == -ENOENT ? -EINVAL : result, "%s: %.200s",
                                   name->origin, name->value)
                      : 0;
}

/* A formula for all cores may still use an event that only some have. */
static int part_kinds(struct pc_plan *plan, struct pcollect_error *error)
{
    __auto_type given = plan->metrics;
    int result = 0;
    memset(&plan->metrics, 0, sizeof(plan->metrics));
    for (size_t i = 0; result == 0 && i < given.count; i++)
        result = pc_plan_add_metric(plan, given.items[i], error);
    free(given.items);
    return result;
}

int pc_plan_named_metrics(struct pc_plan *plan, const struct pc_prober *prober,
                          struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    struct naming naming;
    int result = 0;
    start_naming(&naming, plan, prober);
    /* A [metric] stands in for a plugin's of the same name. The plan marks names that are settled
     * without one. */
    for (size_t i = 0; result == 0 && i < settings->metric_count; i++)
        if (pc_map_put_text(&naming.names, settings->metrics[i].name, plan) < 0)
            result = pc_no_memory(error);
    for (size_t i = 0; result == 0 && i < settings->named_metric_count; i++)
        result = add_name(&naming, &settings->named_metrics[i], error);
    result = result ?: pc_plan_teams(plan, &naming.binder, prober, error);
    end_naming(&naming);
    return result ?: part_kinds(plan, error);
}

/* ---- The list ---- */

struct lister {
    struct naming naming;
    const char *pattern;
    int (*visit)(void *context, const char *plugin, const struct pcollect_metric *metric);
    void *context;
};

static int list_formula(void *context, const struct pc_plugin *plugin,
                        const struct pc_formula *first, struct pcollect_error *error)
{
    struct lister *lister = context;
    if (!pc_matches_pattern(lister->pattern, first->full_name) &&
        !pc_formula_answers_to(first, lister->pattern, true))
        return 0;
    const struct pc_bound_metric *bound = pc_bind_metric(&lister->naming.binder, first);
    if (!bound)
        return pc_binder_failure(&lister->naming.binder, error);
    struct pcollect_metric metric = bound->formula->metric;
    metric.reason = bound->reason;
    return lister->visit(lister->context, plugin->descriptor.name, &metric) != 0;
}

int pc_list_metrics(struct pc_registry *registry, const struct pc_prober *prober,
                    const char *pattern,
                    int (*visit)(void *context, const char *plugin,
                                 const struct pcollect_metric *metric),
                    void *context, struct pcollect_error *error)
{
    const struct pc_group_settings whole_machine = {.target = PC_TARGET_SYSTEM};
    struct pc_plan plan = {
        .context = registry->context, .registry = registry, .settings = &whole_machine};
    struct lister lister = {.pattern = pattern, visit, context};
    start_naming(&lister.naming, &plan, prober);
    lister.naming.lists = true;
    int result = pc_visit_metrics(registry, list_formula, &lister, error);
    end_naming(&lister.naming);
    pc_plan_free(&plan);
    return result < 0 ? result : 0;
}
