/* Which rows show a metric, and its value there. */
#include "core/series/internal.h"
#include "lib/breakdown/statistics.h"

#include <math.h>

bool pc_metric_needs_placeholder(const struct pc_metric *metric)
{
    return metric->only_beside_operands && !metric->expression.operand_count;
}

static bool is_core_among_cpus(const struct pc_series_table *table, const struct pc_row *row)
{
    return (row->scope.keys & PCOLLECT_PER_CORE) &&
           (table->plan->per & ~row->scope.keys & PCOLLECT_PER_CPU);
}

/* A metric of a quantity with `by` fields belongs in the rows that are split by those. */
bool pc_row_shows_metric(const struct pc_series_table *table, const struct pc_row *row,
                         const struct pc_metric *metric, bool has_events)
{
    bool per_core = metric->expression.operand_count > 0;
    bool split = false, any_shown = false, any_split_shown = false;
    if (pc_metric_needs_placeholder(metric))
        return pc_row_has_no_keys(row);
    for (size_t i = 0; i < metric->expression.operand_count; i++) {
        const struct pc_quantity *operand =
            pc_operand_quantity(table->plan, metric->expression.operands[i]);
        const struct pc_series *series = row->series[operand->index];
        bool shown = series && series->shown_in == table->layout;
        split |= operand->planned.by_count > 0;
        any_split_shown |= shown && operand->planned.by_count;
        any_shown |= shown;
        per_core &= operand->per_core;
    }
    /* The rows of cores, among those of CPUs, are only for what is made of percore events alone. */
    if (per_core ? row->scope.keys & PCOLLECT_PER_CPU : is_core_among_cpus(table, row))
        return false;
    if (split)
        return any_split_shown;
    return !row->scope.by_count && (metric->only_beside_operands ? any_shown : has_events);
}

static enum pcollect_status judge_absent_operand(const struct pc_series_table *table,
                                                 const struct pc_row *row, size_t operand,
                                                 const char **reason)
{
    const struct pc_quantity_findings *quantity = &table->findings->quantities[operand];
    if (table->plan->quantities.items[operand]->per_core && (row->scope.keys & PCOLLECT_PER_CPU)) {
        *reason = "only some of its operands are percore; count per core instead";
        return PCOLLECT_STATUS_NOT_COUNTED;
    }
    /* A series that was watched for and never found is 0. */
    struct pc_marks marks = table->accounts[operand].marks;
    if (quantity->incomplete)
        pc_mark(&marks, PC_SEEN_GAP, quantity->incomplete->reason_of_sums);
    if (pc_row_suits(row, &quantity->shown) || quantity->status != PCOLLECT_STATUS_OK)
        return pc_series_judge(quantity, marks, reason);
    *reason = "its operands are split by different fields";
    return PCOLLECT_STATUS_NOT_COUNTED;
}

/* Puts an operand's value in table->values. */
static inline enum pcollect_status take_operand(struct pc_series_table *table,
                                                const struct pc_row *row, size_t operand,
                                                const char **reason)
{
    const struct pc_series *series = row->series[operand];
    if (!series || series->shown_in != table->layout) {
        table->values[operand] = 0;
        return judge_absent_operand(table, row, operand, reason);
    }
    const struct pcollect_reading *reading = &table->readings.items[series->place];
    table->values[operand] = reading->value;
    *reason = series->detail.reason;
    return reading->status;
}

struct statistics {
    const struct pc_series_table *table;
    const struct pc_row *row;
    bool lacked_values;
};

static double take_statistic(void *context, size_t operand, unsigned statistic)
{
    struct statistics *statistics = context;
    const struct pc_quantity_account *account = &statistics->table->accounts[operand];
    const struct pc_series *series = statistics->row->series[operand];
    if (statistic == PC_STATISTIC_UNFINISHED || statistic == PC_STATISTIC_UNSTARTED)
        return (double)(statistic == PC_STATISTIC_UNFINISHED ? account->unfinished
                                                             : account->unstarted);
    bool shown = series && series->shown_in == statistics->table->layout;
    double value = pc_histogram_statistic(shown ? series->detail.histogram : NULL, statistic);
    statistics->lacked_values |= isnan(value);
    return value;
}

/* An expression is no better than the worst of its operands. As a call, this would cost more than
 * most expressions. */
__attribute__((always_inline)) static inline enum pcollect_status
evaluate(struct pc_series_table *table, const struct pc_row *row,
         const struct pc_expression *expression, double seconds, double *value, const char **reason)
{
    enum pcollect_status worst = PCOLLECT_STATUS_OK;
    *value = 0;
    *reason = NULL;
    for (size_t i = 0; i < expression->operand_count; i++) {
        const char *own;
        enum pcollect_status status = take_operand(table, row, expression->operands[i], &own);
        if (status > worst) {
            worst = status;
            *reason = own;
        }
    }
    if (!pcollect_status_has_value(worst))
        return worst;
    struct statistics statistics = {table, row, false};
    double result = pc_expression_evaluate_with(expression, table->values, seconds,
                                                &(struct pc_facets){take_statistic, &statistics});
    if (!isfinite(result)) {
        *reason = seconds <= 0               ? "it was paused all the time"
                  : statistics.lacked_values ? "its histogram has no values in this interval"
                                             : "it divides by zero";
        return PCOLLECT_STATUS_NOT_COUNTED;
    }
    *value = result;
    return worst;
}

/* Sets for how long its operands were paused by name. False if that is not the same for all. */
static bool were_paused_alike(const struct pc_series_table *table,
                              const struct pc_expression *expression, uint64_t *paused_ns)
{
    bool alike = true;
    for (size_t i = 0; i < expression->operand_count; i++) {
        uint64_t own_ns = table->accounts[expression->operands[i]].paused_ns;
        alike &= i == 0 || own_ns == *paused_ns;
        *paused_ns = i == 0 || own_ns < *paused_ns ? own_ns : *paused_ns;
    }
    return alike;
}

__attribute__((noinline)) static bool is_over_threshold(struct pc_series_table *table,
                                                        const struct pc_row *row,
                                                        const struct pc_metric *metric,
                                                        double seconds)
{
    const char *unused;
    double exceeds;
    evaluate(table, row, &metric->threshold, seconds, &exceeds, &unused);
    return exceeds != 0;
}

void pc_series_take_metric(struct pc_series_table *table, const struct pc_row *row,
                           struct pc_shown_metric *shown, double seconds,
                           struct pcollect_reading *reading)
{
    const struct pc_metric *metric = shown->metric;
    uint64_t paused_ns = 0;
    bool alike = were_paused_alike(table, &metric->expression, &paused_ns);
    if (paused_ns)
        seconds -= (double)paused_ns / 1e9;
    const char *reason = metric->quantity.reason;
    reading->status = metric->status;
    if (metric->status == PCOLLECT_STATUS_OK)
        reading->status =
            evaluate(table, row, &metric->expression, seconds, &reading->value, &reason);
    if (!alike && reading->status < PCOLLECT_STATUS_PARTIAL) {
        reading->status = PCOLLECT_STATUS_PARTIAL;
        reason = "its events were not enabled for the same time";
    }
    /* A store would have the detail written back to memory, and the reason seldom changes. */
    if (shown->detail.reason != reason)
        shown->detail.reason = reason;
    if (metric->threshold.step_count)
        shown->detail.over_threshold = pcollect_status_has_value(reading->status) &&
                                       is_over_threshold(table, row, metric, seconds);
}
