#include "core/series/series.h"

#include "core/series/cgroup_labels.h"

#include <errno.h>
#include <stdlib.h>

int pc_series_init(struct pc_series_table *table, const struct pc_findings *findings)
{
    size_t count = findings->plan->quantities.count + 1;
    *table = (struct pc_series_table){.plan = findings->plan, .findings = findings};
    table->values = calloc(count, sizeof(*table->values));
    table->statuses = calloc(count, sizeof(*table->statuses));
    return table->values && table->statuses ? 0 : -ENOMEM;
}

void pc_series_free(struct pc_series_table *table)
{
    for (size_t i = 0; i < table->rows.count; i++)
        pc_arena_free(&table->rows.items[i]->arena);
    free(table->rows.items);
    free(table->readings.items);
    free(table->values);
    free(table->statuses);
    pc_map_free(&table->by_key);
    pc_buffer_free(&table->key);
}

static int place_scope(struct pc_topology *topology, int cpu, struct pcollect_scope *scope)
{
    const struct {
        unsigned key;
        enum pc_level level;
        int *id;
    } levels[] = {
        {PCOLLECT_PER_CORE, PC_LEVEL_CORE, &scope->core},
        {PCOLLECT_PER_DIE, PC_LEVEL_DIE, &scope->die},
        {PCOLLECT_PER_PACKAGE, PC_LEVEL_PACKAGE, &scope->package},
        {PCOLLECT_PER_NODE, PC_LEVEL_NODE, &scope->node},
    };
    for (size_t i = 0; i < PC_COUNT(levels); i++)
        if ((scope->keys & levels[i].key) &&
            (*levels[i].id = pc_topology_id(topology, cpu, levels[i].level)) < 0)
            return *levels[i].id;
    scope->cpu = scope->keys & PCOLLECT_PER_CPU ? cpu : 0;
    return 0;
}

static int scope_of(const struct pc_series_table *table, const struct pc_origin *origin,
                    struct pcollect_scope *scope)
{
    unsigned known =
        (origin->pmu ? PCOLLECT_PER_PMU : 0) | (origin->thread > 0 ? PCOLLECT_PER_THREAD : 0) |
        (origin->cgroup ? PCOLLECT_PER_CGROUP : 0) | (origin->cpu >= 0 ? PC_PER_PLACE : 0);
    *scope = (struct pcollect_scope){.keys = table->plan->per & known};
    if (scope->keys & PCOLLECT_PER_PMU)
        scope->pmu = origin->pmu;
    if (scope->keys & PCOLLECT_PER_CGROUP)
        scope->cgroup = origin->cgroup;
    if (scope->keys & PCOLLECT_PER_THREAD)
        scope->thread = origin->thread;
    return place_scope(&table->plan->context->topology, origin->cpu, scope);
}

static int own_texts(struct pc_row *row)
{
    struct pcollect_scope *scope = &row->scope;
    const char **texts[] = {&scope->pmu, &scope->cgroup};
    scope->comm = scope->keys & PCOLLECT_PER_THREAD ? row->comm : NULL;
    for (size_t i = 0; i < PC_COUNT(texts); i++)
        if (*texts[i] && !(*texts[i] = pc_arena_strdup(&row->arena, *texts[i])))
            return -ENOMEM;
    return scope->cgroup
               ? pc_cgroup_labels(&row->arena, scope->cgroup, &scope->labels, &scope->label_count)
               : 0;
}

static struct pc_row *add_row(struct pc_series_table *table, const struct pcollect_scope *scope)
{
    struct pc_arena arena = {0};
    struct pc_row *row = pc_arena_alloc(
        &arena, 1, sizeof(*row) + table->plan->quantities.count * sizeof(struct pc_series));
    if (!row)
        return NULL;
    row->arena = arena;
    row->scope = *scope;
    row->key_length = table->key.length;
    row->key = pc_arena_copy(&row->arena, table->key.data, row->key_length);
    if (!row->key || own_texts(row) < 0 || PC_RESERVE(&table->rows, table->rows.count + 1) < 0 ||
        pc_map_put(&table->by_key, row->key, row->key_length, row) < 0) {
        pc_arena_free(&row->arena);
        return NULL;
    }
    table->rows.items[table->rows.count++] = row;
    table->layout = 0;
    return row;
}

static struct pc_row *row_for(struct pc_series_table *table, const struct pcollect_scope *scope)
{
    const int numbers[] = {(int)scope->keys, scope->cpu,  scope->core,  scope->die,
                           scope->package,   scope->node, scope->thread};
    struct pc_buffer *key = &table->key;
    key->length = 0;
    key->failed = false;
    pc_buffer_append(key, numbers, sizeof(numbers));
    pc_buffer_text(key, scope->pmu ?: "");
    pc_buffer_text(key, scope->cgroup ?: "");
    if (key->failed)
        return NULL;
    return pc_map_get(&table->by_key, key->data, key->length) ?: add_row(table, scope);
}

int pc_series_row(struct pc_series_table *table, const struct pc_origin *origin,
                  struct pc_row **row)
{
    struct pcollect_scope scope;
    int result = scope_of(table, origin, &scope);
    if (result < 0)
        return result;
    *row = row_for(table, &scope);
    return *row ? 0 : -ENOMEM;
}

struct pc_series *pc_series_hold(struct pc_series_table *table, struct pc_row *row,
                                 const struct pc_quantity *quantity)
{
    struct pc_series *series = &row->series[quantity->index];
    if (!series->present || row->dormant_since)
        table->layout = 0;
    series->present = true;
    row->dormant_since = 0;
    row->holders++;
    return series;
}

void pc_series_release(struct pc_series_table *table, struct pc_row *row)
{
    if (--row->holders == 0)
        table->has_unheld_rows = true;
}

static int continue_totals(struct pc_series_table *table, const struct pc_series_table *earlier,
                           const struct pc_quantity_findings *const *namesakes)
{
    for (size_t i = 0; i < earlier->rows.count; i++) {
        const struct pc_row *old = earlier->rows.items[i];
        struct pc_row *row = row_for(table, &old->scope);
        if (!row)
            return -ENOMEM;
        if (!row->holders)
            row->dormant_since = 1;
        for (size_t quantity = 0; quantity < table->plan->quantities.count; quantity++)
            if (namesakes[quantity])
                row->series[quantity].total =
                    old->series[namesakes[quantity] - earlier->findings->quantities].total;
    }
    return 0;
}

int pc_series_continue(struct pc_series_table *table, const struct pc_series_table *earlier)
{
    size_t count = table->plan->quantities.count;
    struct pc_map by_name = {0};
    const struct pc_quantity_findings **namesakes = calloc(count + 1, sizeof(void *));
    int result = namesakes ? 0 : -ENOMEM;
    for (size_t i = 0; result == 0 && i < earlier->plan->quantities.count; i++) {
        struct pc_quantity_findings *old = &earlier->findings->quantities[i];
        result = pc_map_put_text(&by_name, old->shown.name, old);
    }
    for (size_t i = 0; result == 0 && i < count; i++) {
        const struct pcollect_quantity *shown = &table->findings->quantities[i].shown;
        const struct pc_quantity_findings *old = pc_map_get_text(&by_name, shown->name);
        if (old && old->shown.scale == shown->scale)
            namesakes[i] = old;
    }
    if (result == 0 && table->plan->per == earlier->plan->per)
        result = continue_totals(table, earlier, namesakes);
    pc_map_free(&by_name);
    free(namesakes);
    return result;
}
