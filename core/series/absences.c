/* Where only some PMUs or instances of a quantity are absent: which of its series lack what. */
#include "core/series/internal.h"

#include <errno.h>

static bool has_cpu(const struct pc_series_table *table, const struct pcollect_scope *scope,
                    int cpu)
{
    const struct {
        unsigned key;
        enum pc_level level;
        int id;
    } levels[] = {
        {PCOLLECT_PER_CORE, PC_LEVEL_CORE, scope->core},
        {PCOLLECT_PER_DIE, PC_LEVEL_DIE, scope->die},
        {PCOLLECT_PER_PACKAGE, PC_LEVEL_PACKAGE, scope->package},
        {PCOLLECT_PER_NODE, PC_LEVEL_NODE, scope->node},
    };
    for (size_t i = 0; i < PC_COUNT(levels); i++)
        if ((scope->keys & levels[i].key) &&
            pc_topology_id(&table->plan->context->topology, cpu, levels[i].level) != levels[i].id)
            return false;
    return !(scope->keys & PCOLLECT_PER_CPU) || scope->cpu == cpu;
}

/* What goes into one series. */
struct sources {
    const struct pc_absence *absent; /* the first */
    bool present;
};

static void add_source(struct sources *sources, const struct pc_absence *absence)
{
    sources->absent = sources->absent ?: absence;
    sources->present |= !absence;
}

static void add_event(const struct pc_series_table *table, const struct pcollect_scope *scope,
                      const struct pc_event *event, struct sources *sources)
{
    if ((scope->keys & PCOLLECT_PER_PMU) && !scope->other &&
        strcmp(scope->pmu, pc_pmu_of(event)) != 0)
        return;
    if (!event->pmu_cpus) {
        add_source(sources, pc_absence_of(table->findings, event, -1));
        return;
    }
    PC_EACH_CPU (cpu, event->pmu_cpus)
        if (scope->other || has_cpu(table, scope, cpu))
            add_source(sources, pc_absence_of(table->findings, event, cpu));
}

void pc_series_find_absence(const struct pc_series_table *table, const struct pc_row *row,
                            struct pc_series *series)
{
    const struct pc_quantity *quantity = table->plan->quantities.items[series->quantity];
    struct sources sources = {0};
    for (size_t i = quantity->first_event; i < quantity->end_event; i++)
        if (table->plan->events.items[i]->quantity == quantity)
            add_event(table, &row->scope, table->plan->events.items[i], &sources);
    series->absence = sources.absent;
    series->is_absent = sources.absent && !sources.present;
}

static bool has_row(const struct pc_series_table *table, const struct pc_event *event)
{
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct pc_row *row = table->rows.items[i];
        const struct pc_series *series = row->series[event->quantity->index];
        if (series && series->fed && !row->dormant_since && row->scope.pmu &&
            strcmp(row->scope.pmu, pc_pmu_of(event)) == 0)
            return true;
    }
    return false;
}

int pc_series_add_absent_pmus(struct pc_series_table *table)
{
    const struct pc_plan *plan = table->plan;
    for (size_t i = 0; (plan->per & PCOLLECT_PER_PMU) && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (!pc_is_refused(table->findings, event) ||
            table->findings->quantities[event->quantity->index].status != PCOLLECT_STATUS_OK ||
            has_row(table, event))
            continue;
        struct pc_row *row = pc_row_for(
            table, &(struct pcollect_scope){.keys = PCOLLECT_PER_PMU, .pmu = pc_pmu_of(event)});
        if (!row || !pc_series_hold(table, row, event->quantity))
            return -ENOMEM;
    }
    return 0;
}
