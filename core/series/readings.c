/* The end of an interval: from series to readings, with their statuses and metrics. */
#include "core/series/series.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* A cgroup that returns goes on from its old total, if it is among this many that left last. */
enum { REMEMBERED_ROWS = 4096 };

static int compare_numbers(long long a, long long b)
{
    return (a > b) - (a < b);
}

/* Reported rows in the order of their scopes, then dormant ones, the longest gone last. */
static int compare_rows(const void *left, const void *right)
{
    const struct pc_row *row_a = *(struct pc_row *const *)left;
    const struct pc_row *row_b = *(struct pc_row *const *)right;
    const struct pcollect_scope *a = &row_a->scope, *b = &row_b->scope;
    if (row_a->dormant_since || row_b->dormant_since)
        return compare_numbers(!row_b->dormant_since, !row_a->dormant_since)
                   ?: compare_numbers((long long)row_b->dormant_since,
                                      (long long)row_a->dormant_since);
    const int keys[][2] = {{a->thread, b->thread}, {a->cpu, b->cpu}, {a->package, b->package},
                           {a->node, b->node},     {a->die, b->die}, {a->core, b->core}};
    int order = compare_numbers(b->keys, a->keys) ?: strverscmp(a->cgroup ?: "", b->cgroup ?: "");
    for (size_t i = 0; order == 0 && i < PC_COUNT(keys); i++)
        order = compare_numbers(keys[i][0], keys[i][1]);
    return order ?: strverscmp(a->pmu ?: "", b->pmu ?: "");
}

static void sort_rows(struct pc_series_table *table)
{
    if (table->rows.count)
        qsort(table->rows.items, table->rows.count, sizeof(struct pc_row *), compare_rows);
    table->reported_rows = 0;
    while (table->reported_rows < table->rows.count &&
           !table->rows.items[table->reported_rows]->dormant_since)
        table->reported_rows++;
    while (table->rows.count > table->reported_rows + REMEMBERED_ROWS) {
        struct pc_row *row = table->rows.items[--table->rows.count];
        pc_map_remove(&table->by_key, row->key, row->key_length);
        pc_arena_free(&row->arena);
    }
}

/* With no row, a quantity could not say why it is not counted. None is needed if there is simply
 * no cgroup to report. */
static int add_row_for_statuses(struct pc_series_table *table)
{
    const struct pc_plan *plan = table->plan;
    bool per_cgroup = plan->per & PCOLLECT_PER_CGROUP, needed = !per_cgroup;
    for (size_t i = 0; i < plan->quantities.count; i++)
        needed |= table->findings->quantities[i].status != PCOLLECT_STATUS_OK;
    struct pc_origin nowhere = {.cpu = -1, .thread = -1};
    struct pc_row *row;
    if (!needed || pc_series_row(table, &nowhere, &row) < 0)
        return needed ? -ENOMEM : 0;
    row->dormant_since = 0;
    for (size_t i = 0; i < plan->quantities.count; i++)
        row->series[i].present = !per_cgroup;
    table->has_unheld_rows = plan->per != 0;
    sort_rows(table);
    return 0;
}

static bool is_reported(const struct pc_series_table *table, const struct pc_row *row,
                        size_t quantity)
{
    return row->series[quantity].present ||
           table->findings->quantities[quantity].status != PCOLLECT_STATUS_OK || !table->plan->per;
}

static int lay_out(struct pc_series_table *table)
{
    const struct pcollect_group *group = &table->findings->description;
    sort_rows(table);
    if (table->reported_rows == 0 && add_row_for_statuses(table) < 0)
        return -ENOMEM;
    table->readings.count = 0;
    for (size_t i = 0; i < table->reported_rows; i++) {
        const struct pc_row *row = table->rows.items[i];
        for (size_t index = 0; index < group->quantity_count; index++) {
            struct pcollect_reading reading = {.quantity = group->quantities[index],
                                               .scope = &row->scope};
            if ((index >= table->plan->quantities.count || is_reported(table, row, index)) &&
                PC_PUSH(&table->readings, reading) < 0)
                return -ENOMEM;
        }
    }
    table->layout = ++table->plan->context->layouts;
    return 0;
}

static enum pcollect_status status_of(const struct pc_quantity_findings *quantity, unsigned seen)
{
    if (quantity->status != PCOLLECT_STATUS_OK)
        return quantity->status;
    if (!(seen & PC_SEEN_COUNT) && (seen & (PC_SEEN_IDLE | PC_SEEN_NOTHING)) != PC_SEEN_IDLE)
        return PCOLLECT_STATUS_NOT_COUNTED;
    if ((seen & (PC_SEEN_NOTHING | PC_SEEN_GAP)) || quantity->incomplete)
        return PCOLLECT_STATUS_PARTIAL;
    return seen & PC_SEEN_SCALING ? PCOLLECT_STATUS_SCALED : PCOLLECT_STATUS_OK;
}

static void take_series(const struct pc_quantity_findings *quantity, struct pc_series *series,
                        struct pcollect_reading *reading)
{
    if (quantity->shown.kind == PCOLLECT_KIND_COUNTER)
        series->total += series->count;
    reading->status = status_of(quantity, series->seen);
    reading->count = series->count;
    reading->total_count = series->total;
    reading->value = (double)series->count * quantity->shown.scale;
    reading->total = (double)series->total * quantity->shown.scale;
    reading->raw = series->raw;
    reading->enabled_ns = series->enabled_ns;
    reading->running_ns = series->running_ns;
    *series = (struct pc_series){.total = series->total, .present = series->present};
}

/* A metric is no better than the worst of its operands. */
static void evaluate(const struct pc_series_table *table, const struct pc_metric *metric,
                     double seconds, struct pcollect_reading *reading)
{
    const struct pc_expression *expression = &metric->expression;
    reading->status = PCOLLECT_STATUS_OK;
    for (size_t i = 0; i < expression->operand_count; i++)
        if (table->statuses[expression->operands[i]] > reading->status)
            reading->status = table->statuses[expression->operands[i]];
    reading->value = 0;
    if (!pcollect_status_has_value(reading->status))
        return;
    double value = pc_expression_evaluate(expression, table->values, seconds);
    if (isfinite(value))
        reading->value = value;
    else
        reading->status = PCOLLECT_STATUS_NOT_COUNTED;
}

static void retire_unheld_rows(struct pc_series_table *table)
{
    for (size_t i = 0; i < table->reported_rows; i++) {
        struct pc_row *row = table->rows.items[i];
        if (!row->holders && (row->scope.cgroup || row->scope.keys != table->plan->per)) {
            row->dormant_since = table->intervals + 1;
            table->layout = 0;
        }
    }
    table->has_unheld_rows = false;
}

int pc_series_readings(struct pc_series_table *table, struct pcollect_counts *counts)
{
    const struct pc_plan *plan = table->plan;
    double seconds = (double)counts->duration_ns / 1e9;
    /* Outputs keep text with names and labels in it for as long as the layout stays the same. */
    uint64_t revision = table->findings->revision + plan->context->configs;
    if ((!table->layout || table->revision != revision) && lay_out(table) < 0)
        return -ENOMEM;
    table->revision = revision;
    struct pcollect_reading *reading = table->readings.items;
    for (size_t i = 0; i < table->reported_rows; i++) {
        struct pc_row *row = table->rows.items[i];
        for (size_t quantity = 0; quantity < plan->quantities.count; quantity++) {
            table->statuses[quantity] = PCOLLECT_STATUS_NOT_COUNTED;
            if (!is_reported(table, row, quantity))
                continue;
            take_series(&table->findings->quantities[quantity], &row->series[quantity], reading);
            table->values[quantity] = reading->value;
            table->statuses[quantity] = reading++->status;
        }
        for (size_t metric = 0; metric < plan->settings->metric_count; metric++)
            evaluate(table, &plan->metrics[metric], seconds, reading++);
    }
    counts->readings = table->readings.items;
    counts->reading_count = table->readings.count;
    counts->layout = table->layout;
    table->intervals++;
    if (table->has_unheld_rows)
        retire_unheld_rows(table);
    return 0;
}
