#include "core/plan/packing.h"

#include "lib/base/error.h"

/* A unit is a set of events that stay together. It is known by the index of its first one. */
struct packing {
    const struct pc_findings *findings;
    const struct pc_prober *prober;
    const struct pc_event **events, **trial;
    size_t count;
    size_t *unit;
    bool *chosen; /* by unit */
};

/* 1 if they fit, 0 if not, or a negative errno. */
static int fits(const struct packing *packing, const struct pc_event **events, size_t count,
                bool patient, struct pcollect_error *error)
{
    int result =
        count < 2 ? 0 : packing->prober->fits(packing->findings, events, count, patient, error);
    return result == -ENOSPC ? 0 : result < 0 ? result : 1;
}

static bool is_operand(const struct pc_plan *plan, const struct pc_metric *metric,
                       const struct pc_event *event)
{
    for (size_t i = 0; i < metric->expression.operand_count; i++) {
        const struct pc_quantity *operand =
            pc_operand_quantity(plan, metric->expression.operands[i]);
        if (operand == event->quantity || operand == event->quantity->whole)
            return true;
    }
    return false;
}

/* A ratio is only as good as the overlap of the times at which its operands were counted. */
static int join_operands(struct packing *packing, const struct pc_metric *metric,
                         struct pcollect_error *error)
{
    size_t count = 0, first = 0;
    memset(packing->chosen, 0, packing->count);
    for (size_t i = 0; i < packing->count; i++)
        if (is_operand(packing->findings->plan, metric, packing->events[i]))
            packing->chosen[packing->unit[i]] = true;
    for (size_t i = 0; i < packing->count; i++) {
        if (!packing->chosen[packing->unit[i]])
            continue;
        if (count == 0)
            first = i;
        packing->trial[count++] = packing->events[i];
    }
    int result = fits(packing, packing->trial, count, true, error);
    if (result == 0)
        pc_log(packing->findings->plan->context, PCOLLECT_LOG_WARNING,
               "metric %s: its events do not fit the counters together, so they take turns",
               metric->quantity.name);
    for (size_t i = 0; result > 0 && i < packing->count; i++)
        if (packing->chosen[packing->unit[i]])
            packing->unit[i] = first;
    return result < 0 ? result : 0;
}

/* Adds unit after unit to the current run, and starts a new one at the first that does not fit. */
static int fill_runs(struct packing *packing, size_t *starts, struct pcollect_error *error)
{
    size_t filled = 0, runs = 0;
    for (size_t unit = 0; unit < packing->count; unit++) {
        size_t before = filled;
        if (packing->unit[unit] != unit)
            continue;
        for (size_t i = unit; i < packing->count; i++)
            if (packing->unit[i] == unit)
                packing->trial[filled++] = packing->events[i];
        size_t start = runs ? starts[runs - 1] : 0;
        int result = runs ? fits(packing, packing->trial + start, filled - start, false, error) : 0;
        if (result < 0)
            return result;
        if (result == 0)
            starts[runs++] = before;
    }
    for (size_t i = 0; i < packing->count; i++)
        packing->events[i] = packing->trial[i];
    return (int)runs;
}

int pc_pack_events(struct pc_findings *findings, const struct pc_prober *prober,
                   const struct pc_event **events, size_t count, size_t *starts,
                   struct pcollect_error *error)
{
    const struct pc_plan *plan = findings->plan;
    struct packing packing = {findings, prober, events, .count = count};
    starts[0] = 0;
    int result = prober ? fits(&packing, events, count, false, error) : 1;
    if (result != 0)
        return result;
    packing.trial = PC_NEW(&findings->arena, const struct pc_event *, count);
    packing.unit = PC_NEW(&findings->arena, size_t, count);
    packing.chosen = PC_NEW(&findings->arena, bool, count);
    if (!packing.trial || !packing.unit || !packing.chosen)
        return pc_no_memory(error);
    for (size_t i = 0; i < count; i++)
        packing.unit[i] = i;
    for (size_t i = 0; result == 0 && i < plan->metrics.count; i++)
        result = join_operands(&packing, &plan->metrics.items[i], error);
    return result ?: fill_runs(&packing, starts, error);
}
