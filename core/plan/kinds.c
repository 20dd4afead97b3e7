#include "core/plan/kinds.h"

#include "core/plan/constants.h"
#include "core/plan/placement.h"
#include "lib/base/error.h"

#include <stdlib.h>

/* It counts what CPUs run, and not a unit or a device beside them. */
static bool is_of_cpus(const struct pc_event *event)
{
    return event->source.attr &&
           !(event->source.flags & (PCOLLECT_EVENT_SHARED_UNIT | PCOLLECT_EVENT_PER_PACKAGE));
}

bool pc_event_has_kind(const struct pc_event *event)
{
    return is_of_cpus(event) && event->pmu_cpus && event->source.pmu &&
           !(event->source.flags & PCOLLECT_EVENT_SOFTWARE);
}

static const char *name_on(struct pc_plan *plan, const char *name, const char *pmu)
{
    size_t length = strlen(pmu);
    return strncmp(name, pmu, length) == 0 && name[length] == '/'
               ? name
               : pc_arena_printf(&plan->arena, "%s@%s", name, pmu);
}

/* For an event that could count on any CPU, such as a clock. */
static int confine(struct pc_plan *plan, struct pc_event *event, const struct pc_cpuset *cpus)
{
    struct pc_buffer text = {0};
    pc_cpuset_format(cpus, &text);
    event->source.cpus = pc_buffer_string(&text) ? pc_arena_strdup(&plan->arena, text.data) : NULL;
    event->pmu_cpus = pc_arena_copy(&plan->arena, cpus, sizeof(*cpus));
    pc_buffer_free(&text);
    return event->source.cpus && event->pmu_cpus ? 0 : -ENOMEM;
}

int pc_draft_narrow(struct pc_plan *plan, struct pc_draft *draft, const char *pmu,
                    struct pcollect_error *error)
{
    struct pc_cpuset cpus;
    size_t kept = 0;
    if (!is_of_cpus(draft->events))
        return 0;
    int result = pc_cpus_of_kind(plan, pmu, &cpus);
    if (result < 0)
        return result == -ENOENT ? pc_fail(error, -ENODEV, "this machine has no %s cores", pmu)
                                 : pc_fail_topology(result, error);
    for (size_t i = 0; i < draft->count; i++) {
        struct pc_event event = draft->events[i];
        if (pc_event_has_kind(&event) && strcmp(event.source.pmu, pmu) != 0)
            continue;
        if (!event.pmu_cpus && confine(plan, &event, &cpus) < 0)
            return pc_no_memory(error);
        draft->events[kept++] = event;
    }
    if (!kept)
        return pc_fail(error, -ENODEV, "it does not count on the cores of %s", pmu);
    draft->count = kept;
    draft->narrowed = true;
    draft->quantity.planned.name = name_on(plan, draft->quantity.planned.name, pmu);
    return draft->quantity.planned.name ? 0 : pc_no_memory(error);
}

int pc_plan_split_by_kind(struct pc_plan *plan, const struct pc_quantity *given)
{
    struct pc_quantity *whole = plan->quantities.items[given->index];
    struct pc_quantity model = *whole;
    model.whole = whole;
    whole->first_part = plan->quantities.count;
    plan->has_parts = true;
    for (size_t i = whole->first_event; i < whole->end_event; i++) {
        struct pc_event *event = plan->events.items[i];
        if (event->quantity != whole)
            continue;
        model.planned.name = name_on(plan, whole->planned.name, event->source.pmu ?: "");
        struct pc_quantity *part = pc_plan_add_quantity(plan, &model, NULL, 0);
        if (!part)
            return -ENOMEM;
        part->event_count = 1;
        part->first_event = i;
        part->end_event = i + 1;
        event->quantity = part;
        whole->part_count++;
    }
    return 0;
}

/* ---- Metrics whose operands count on different cores ---- */

static bool adds_to(const struct pc_event *event, const struct pc_quantity *quantity)
{
    return event->quantity == quantity || event->quantity->whole == quantity;
}

/* Which of the wanted CPUs a quantity counts on. False if it is not about CPUs. */
static bool find_cpus(const struct pc_plan *plan, const struct pc_quantity *quantity,
                      const struct pc_cpuset *wanted, struct pc_cpuset *cpus)
{
    bool any = false;
    *cpus = (struct pc_cpuset){{0}};
    for (size_t i = quantity->first_event; i < quantity->end_event; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (adds_to(event, quantity) && is_of_cpus(event)) {
            pc_cpuset_unite(cpus, event->pmu_cpus ?: wanted);
            any = true;
        }
    }
    pc_cpuset_intersect(cpus, wanted);
    return any;
}

/* As in "cpu_core/cycles/ / cycles", which asks for one kind's share of all. */
static bool asks_for_a_share(const struct pc_plan *plan, const struct pc_expression *expression)
{
    for (size_t i = 0; i < expression->operand_count; i++) {
        const char *name = pc_operand_quantity(plan, expression->operands[i])->planned.name;
        const char *inside = strchr(name, '/');
        const struct pc_quantity *whole =
            inside ? pc_map_get(&plan->names, inside + 1, strcspn(inside + 1, "/")) : NULL;
        for (size_t j = 0; whole && j < expression->operand_count; j++)
            if (pc_operand_quantity(plan, expression->operands[j]) == whole)
                return true;
    }
    return false;
}

/* Leaves in `common` the CPUs that all operands count on, if some count on more. Else none. With no
 * CPU in common, the metric sets one kind against another on purpose. */
static int find_mixture(const struct pc_plan *plan, const struct pc_expression *expression,
                        struct pc_cpuset *common)
{
    struct pc_cpuset wanted, cpus, all = {{0}};
    int result = pc_wanted_cpus(plan, &wanted);
    *common = wanted;
    for (size_t i = 0; i < expression->operand_count; i++) {
        if (find_cpus(plan, pc_operand_quantity(plan, expression->operands[i]), &wanted, &cpus)) {
            pc_cpuset_intersect(common, &cpus);
            pc_cpuset_unite(&all, &cpus);
        }
    }
    if (pc_cpuset_count(&all) <= pc_cpuset_count(common) || asks_for_a_share(plan, expression))
        *common = (struct pc_cpuset){{0}};
    return result;
}

/* Counts it once more, on one kind of core. That is free for what needs no counter. */
static int copy_for_kind(struct pc_plan *plan, const struct pc_event *original,
                         const struct pc_event *kind, const struct pc_quantity **copy)
{
    struct pc_quantity model = *original->quantity;
    struct pc_event event = *original;
    if (!(model.planned.name = name_on(plan, model.planned.name, kind->source.pmu)))
        return -ENOMEM;
    if ((*copy = pc_map_get_text(&plan->names, model.planned.name)))
        return 0;
    return confine(plan, &event, kind->pmu_cpus)
               ?: (*copy = pc_plan_add_quantity(plan, &model, &event, 1)) ? 0
                                                                          : -ENOMEM;
}

/* Sets *share to what the quantity counts on the cores that `kind` does. -ENODEV if it cannot. */
static int find_share(struct pc_plan *plan, const struct pc_quantity *quantity,
                      const struct pc_event *kind, const struct pc_quantity **share)
{
    *share = quantity;
    for (size_t i = quantity->first_event; i < quantity->end_event; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (!adds_to(event, quantity) || !is_of_cpus(event))
            continue;
        if (quantity->breakdown || (!event->pmu_cpus && quantity->event_count > 1))
            return -ENODEV;
        if (!event->pmu_cpus)
            return copy_for_kind(plan, event, kind, share);
        if (strcmp(event->source.cpus, kind->source.cpus) != 0)
            continue;
        int result = event->quantity->event_count > 1 ? pc_plan_split_by_kind(plan, quantity) : 0;
        *share = event->quantity;
        return result;
    }
    return 0;
}

static int narrow_expression(struct pc_plan *plan, const struct pc_event *kind,
                             struct pc_expression *expression)
{
    struct pc_replacement *replacements = calloc(plan->quantities.count, sizeof(*replacements));
    int result = replacements ? 0 : -ENOMEM;
    for (size_t i = 0; result == 0 && i < expression->operand_count; i++) {
        const struct pc_quantity *share;
        size_t operand = expression->operands[i];
        if ((result = find_share(plan, pc_operand_quantity(plan, operand), kind, &share)) == 0)
            replacements[operand] = (struct pc_replacement){share->index, 1};
    }
    if (result == 0 && expression->operand_count)
        result = pc_expression_replace(&plan->arena, expression, replacements);
    free(replacements);
    return result;
}

/* An event on that kind of core, or NULL. */
static const struct pc_event *find_kind(const struct pc_plan *plan, const char *pmu)
{
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (pc_event_has_kind(event) && strcmp(event->source.pmu, pmu) == 0)
            return event;
    }
    return NULL;
}

int pc_plan_add_metric_for_kind(struct pc_plan *plan, struct pc_metric metric, const char *pmu,
                                struct pcollect_error *error)
{
    const struct pc_event *kind = find_kind(plan, pmu);
    metric.pmu = pmu;
    metric.only_beside_operands = true;
    metric.quantity.name = pc_arena_printf(&plan->arena, "%s@%s", metric.quantity.name, pmu);
    int result = !kind ? 0
                       : narrow_expression(plan, kind, &metric.expression)
                             ?: narrow_expression(plan, kind, &metric.threshold);
    if (result == -ENODEV)
        pc_metric_give_up(&metric, PCOLLECT_STATUS_UNSUPPORTED,
                          "some of its events count on one kind of core, and another cannot be "
                          "kept to that; choose those CPUs with 'cpus' (-C)");
    if (result == -ENOMEM || !metric.quantity.name || PC_PUSH(&plan->metrics, metric) < 0)
        return pc_no_memory(error);
    return 0;
}

int pc_plan_add_metric(struct pc_plan *plan, struct pc_metric metric, struct pcollect_error *error)
{
    struct pc_cpuset left = {{0}};
    size_t before = plan->metrics.count;
    /* These keys give each kind of core rows of its own. */
    bool parted = plan->per & (PCOLLECT_PER_CPU | PCOLLECT_PER_CORE | PCOLLECT_PER_PMU);
    int result = !parted && !metric.pmu && plan->has_kinds
                     ? find_mixture(plan, &metric.expression, &left)
                     : 0;
    if (result < 0)
        return pc_fail_topology(result, error);
    for (size_t i = 0; result == 0 && pc_cpuset_count(&left) && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        size_t count = pc_cpuset_count(&left);
        if (pc_event_has_kind(event))
            pc_cpuset_subtract(&left, event->pmu_cpus);
        if (pc_cpuset_count(&left) < count)
            result = pc_plan_add_metric_for_kind(plan, metric, event->source.pmu, error);
    }
    if (result == 0 && plan->metrics.count == before)
        result = PC_PUSH(&plan->metrics, metric);
    return result < 0 ? pc_no_memory(error) : 0;
}
