/* The end of an interval: from series to readings, with their statuses and totals. */
#include "core/series/internal.h"

static enum pcollect_status worse(enum pcollect_status a, enum pcollect_status b)
{
    return a > b ? a : b;
}

enum pcollect_status pc_series_judge(const struct pc_quantity_findings *quantity,
                                     struct pc_marks marks, const char **reason)
{
    unsigned seen = marks.seen;
    *reason = quantity->shown.reason;
    if (quantity->status != PCOLLECT_STATUS_OK)
        return quantity->status;
    if (!(seen & PC_SEEN_COUNT) && (seen & (PC_SEEN_IDLE | PC_SEEN_NOTHING)) != PC_SEEN_IDLE) {
        *reason = marks.reason ?: "no online CPU counts it in this scope";
        return PCOLLECT_STATUS_NOT_COUNTED;
    }
    if (seen & (PC_SEEN_NOTHING | PC_SEEN_GAP)) {
        *reason = marks.reason ?: "part of it went unobserved";
        return PCOLLECT_STATUS_PARTIAL;
    }
    return seen & PC_SEEN_SCALING ? PCOLLECT_STATUS_SCALED : PCOLLECT_STATUS_OK;
}

/* What an interval with these marks does to a total. */
static enum pcollect_status effect_on_total(unsigned seen)
{
    return seen & (PC_SEEN_NOTHING | PC_SEEN_GAP) ? PCOLLECT_STATUS_PARTIAL
           : seen & PC_SEEN_SCALING               ? PCOLLECT_STATUS_SCALED
                                                  : PCOLLECT_STATUS_OK;
}

static void take_histogram(struct pc_series *series)
{
    struct pc_series_histograms *histograms = series->histograms;
    struct pc_histogram spare = histograms->delivered;
    histograms->delivered = histograms->current;
    histograms->current = spare;
    pc_histogram_clear(&histograms->current);
    series->detail.histogram = pc_histogram_finish(&histograms->delivered);
    if (pc_histogram_merge(&histograms->total, series->detail.histogram) < 0)
        series->detail.total_status = PCOLLECT_STATUS_PARTIAL;
    series->detail.total_histogram = pc_histogram_finish(&histograms->total);
    series->raw = series->detail.histogram->count;
    series->count = pc_wide(series->raw, false);
}

/* Before the parts are taken themselves, which empties them. */
static void add_parts(const struct pc_series_table *table, const struct pc_row *row,
                      struct pc_series *series)
{
    const struct pc_quantity *whole = table->plan->quantities.items[series->quantity];
    for (size_t i = whole->first_part; i < whole->first_part + whole->part_count; i++) {
        const struct pc_series *part = row->series[i];
        const struct pc_marks *everywhere = &table->accounts[i].marks;
        const char *refusal = table->findings->quantities[i].shown.reason;
        pc_mark(&series->marks, everywhere->seen, everywhere->reason);
        if (refusal)
            pc_mark(&series->marks, PC_SEEN_NOTHING, refusal);
        if (!part)
            continue;
        pc_wide_add(&series->count, part->count);
        series->raw += part->raw;
        series->levels += part->levels;
        series->enabled_ns += part->enabled_ns;
        series->running_ns += part->running_ns;
        pc_mark(&series->marks, part->marks.seen, part->marks.reason);
    }
}

static void show_numbers(const struct pcollect_quantity *quantity,
                         const struct pcollect_detail *detail, struct pcollect_reading *reading)
{
    struct pcollect_wide count = detail->count, total = detail->total;
    /* Nearly always both fit 63 bits, and need no thought of sign or width. */
    if (!(count.high | total.high) && (count.low | total.low) <= INT64_MAX) {
        reading->count = count.low;
        reading->total_count = total.low;
        reading->value = (double)(int64_t)count.low * quantity->scale;
        reading->total = (double)(int64_t)total.low * quantity->scale;
        return;
    }
    reading->count = pc_wide_clamp(count, quantity->flags & PCOLLECT_QUANTITY_SIGNED);
    reading->total_count = pc_wide_clamp(total, quantity->flags & PCOLLECT_QUANTITY_SIGNED);
    reading->value = pc_wide_to_double(count) * quantity->scale;
    reading->total = pc_wide_to_double(total) * quantity->scale;
}

static void show_mean(struct pc_series *series, struct pcollect_reading *reading)
{
    double mean = pc_wide_to_double(series->count) / series->levels;
    series->detail.count = pc_wide((uint64_t)(int64_t)(mean + (mean < 0 ? -0.5 : 0.5)), true);
    reading->count = series->detail.count.low;
    reading->value = mean * reading->quantity->scale;
}

/* What take_series does for nearly every reading: a whole count of a plain series, whose total fits
 * 63 bits. For any other it does nothing, and gives false. */
static inline bool take_plain_series(const struct pc_series_table *table, struct pc_series *series,
                                     struct pcollect_reading *reading)
{
    const struct pc_quantity_account *account = &table->accounts[series->quantity];
    struct pcollect_detail *detail = &series->detail;
    unsigned seen = series->marks.seen | account->marks.seen;
    uint64_t count = series->count.low, total = detail->total.low + count;
    if (!seen || (seen & ~(unsigned)(PC_SEEN_COUNT | PC_SEEN_IDLE)) ||
        (series->count.high | detail->total.high) ||
        (count | detail->total.low | total) > INT64_MAX)
        return false;
    double scale = reading->quantity->scale;
    detail->reason = NULL;
    detail->count = (struct pcollect_wide){.low = count};
    detail->total.low = total;
    detail->paused_ns = account->paused_ns;
    reading->status = PCOLLECT_STATUS_OK;
    reading->value = (double)(int64_t)count * scale;
    reading->total = (double)(int64_t)total * scale;
    reading->count = count;
    reading->total_count = total;
    reading->raw = series->raw;
    reading->enabled_ns = series->enabled_ns;
    reading->running_ns = series->running_ns;
    pc_series_empty(series);
    return true;
}

static void take_series(struct pc_series_table *table, struct pc_series *series,
                        struct pcollect_reading *reading)
{
    const struct pc_quantity_findings *quantity = &table->findings->quantities[series->quantity];
    struct pc_quantity_account *account = &table->accounts[series->quantity];
    struct pcollect_detail *detail = &series->detail;
    if (series->histograms)
        take_histogram(series);
    pc_mark(&series->marks, account->marks.seen, account->marks.reason);
    if (series->absence)
        pc_mark(&series->marks, PC_SEEN_GAP, series->absence->reason_of_sums);
    reading->status = pc_series_judge(quantity, series->marks, &detail->reason);
    if (series->absence && series->is_absent) {
        reading->status = series->absence->status;
        detail->reason = series->absence->reason;
        detail->total_status = PCOLLECT_STATUS_PARTIAL;
    } else if (reading->status != PCOLLECT_STATUS_OK) {
        enum pcollect_status effect = effect_on_total(series->marks.seen);
        detail->total_status = worse(detail->total_status, effect);
        account->missed |=
            effect == PCOLLECT_STATUS_PARTIAL && quantity->status == PCOLLECT_STATUS_OK;
    }
    detail->count = series->count;
    detail->paused_ns = account->paused_ns;
    if (quantity->shown.kind == PCOLLECT_KIND_COUNTER)
        pc_wide_add(&detail->total, series->count);
    show_numbers(&quantity->shown, detail, reading);
    if (series->levels > 1 && (quantity->shown.flags & PCOLLECT_QUANTITY_AVERAGED))
        show_mean(series, reading);
    reading->raw = table->plan->quantities.items[series->quantity]->breakdown
                       ? pc_wide_clamp(detail->count, false)
                       : series->raw;
    reading->enabled_ns = series->enabled_ns;
    reading->running_ns = series->running_ns;
    pc_series_empty(series);
}

static void settle_account(struct pc_series_table *table, size_t quantity)
{
    struct pc_quantity_account *account = &table->accounts[quantity];
    if (!account->missed && !account->marks.seen && !account->marks.reason)
        return;
    table->gaps[quantity] += account->missed;
    account->total_status = worse(account->total_status, effect_on_total(account->marks.seen));
    account->marks = (struct pc_marks){0};
    account->missed = false;
}

int pc_series_readings(struct pc_series_table *table, struct pcollect_counts *counts)
{
    size_t counted = table->plan->quantities.count, next_event = 0, next_metric = 0;
    int result =
        pc_rows_name(table, counts->last || !table->plan->interval_ns) ?: pc_series_lay_out(table);
    if (result < 0)
        return result;
    struct pcollect_reading *reading = table->readings.items;
    for (size_t i = 0; i < table->reported_rows; i++) {
        struct pc_row *row = table->rows.items[i];
        uint64_t duration_ns = counts->duration_ns;
        if (row->naming != PC_ROW_NAMED)
            pc_row_withhold(table, row, duration_ns);
        else if (row->withheld_ns)
            duration_ns += pc_row_catch_up(table, row);
        for (size_t j = 0; j < row->shown_events; j++, reading++) {
            struct pc_series *series = table->shown.items[next_event++];
            if (series->plain && take_plain_series(table, series, reading))
                continue;
            if (table->plan->has_parts)
                add_parts(table, row, series);
            take_series(table, series, reading);
        }
        for (size_t j = 0; j < row->shown_metrics; j++, reading++)
            pc_series_take_metric(table, row, &table->shown_metrics.items[next_metric++],
                                  (double)duration_ns / 1e9, reading);
    }
    for (size_t i = 0; i < counted; i++)
        settle_account(table, i);
    counts->readings = table->readings.items;
    counts->details = table->details.items;
    counts->reading_count = table->readings.count;
    counts->gaps = table->gaps;
    counts->layout = table->layout;
    table->intervals++;
    pc_rows_retire(table);
    return 0;
}

void pc_series_forget_totals(struct pc_series_table *table)
{
    for (size_t i = 0; i < table->plan->quantities.count; i++)
        table->accounts[i].total_status = PCOLLECT_STATUS_OK;
    for (size_t i = 0; i < table->shown.count; i++) {
        table->shown.items[i]->detail.total = (struct pcollect_wide){0};
        table->shown.items[i]->detail.total_status = PCOLLECT_STATUS_OK;
    }
}
