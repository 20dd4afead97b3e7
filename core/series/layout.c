/* Which series are shown as readings, and in what order. */
#include "core/series/internal.h"

#include <errno.h>

static bool is_counted(const struct pc_series_table *table, size_t quantity)
{
    return table->findings->quantities[quantity].status == PCOLLECT_STATUS_OK;
}

/* A quantity with no series still has to show that it is 0, or why it is not known. That there is
 * simply no cgroup to report needs no showing. */
static bool needs_placeholder(const struct pc_series_table *table, size_t quantity)
{
    const struct pc_quantity_account *account = &table->accounts[quantity];
    return !account->has_series && (!(table->plan->per & PCOLLECT_PER_CGROUP) ||
                                    !is_counted(table, quantity) || account->marks.reason);
}

static bool shows_quantity(const struct pc_series_table *table, const struct pc_row *row,
                           size_t quantity)
{
    const struct pc_quantity *planned = table->plan->quantities.items[quantity];
    if (row->naming != PC_ROW_NAMED)
        return false;
    if (row->series[quantity] && row->series[quantity]->fed)
        return true;
    for (size_t i = 0; i < planned->part_count; i++)
        if (shows_quantity(table, row, planned->first_part + i))
            return true;
    /* Where scopes are fixed, one that is not counted says so in each, and keeps the rows alike. */
    return !is_counted(table, quantity) && row->holders && !planned->planned.by_count;
}

static bool is_plain(const struct pc_series_table *table, const struct pc_series *series)
{
    const struct pc_quantity *quantity = table->plan->quantities.items[series->quantity];
    return is_counted(table, series->quantity) && quantity->planned.kind == PCOLLECT_KIND_COUNTER &&
           !quantity->breakdown && !quantity->part_count && !series->histograms && !series->absence;
}

static int add_reading(struct pc_series_table *table, const struct pc_row *row, size_t quantity,
                       const struct pcollect_detail *detail)
{
    struct pcollect_reading reading = {
        .quantity = table->findings->description.quantities[quantity], .scope = &row->scope};
    return PC_PUSH(&table->readings, reading) ?: PC_PUSH(&table->details, detail);
}

static int show_event(struct pc_series_table *table, struct pc_row *row, size_t quantity)
{
    struct pc_series *series = pc_row_series(table, row, quantity);
    if (!series || PC_PUSH(&table->shown, series) < 0 ||
        add_reading(table, row, quantity, &series->detail) < 0)
        return -ENOMEM;
    if (table->findings->quantities[quantity].incomplete)
        pc_series_find_absence(table, row, series);
    series->plain = is_plain(table, series);
    row->shown_events++;
    series->shown_in = table->layout;
    series->place = table->readings.count - 1;
    return 0;
}

/* Its detail may still move, so point_at_metrics fills in where that is. */
static int show_metric(struct pc_series_table *table, struct pc_row *row, size_t index)
{
    struct pc_shown_metric shown = {.metric = &table->plan->metrics.items[index]};
    row->shown_metrics++;
    return PC_PUSH(&table->shown_metrics, shown)
               ?: add_reading(table, row, table->plan->quantities.count + index, NULL);
}

static void point_at_metrics(struct pc_series_table *table)
{
    for (size_t i = 0, next = 0; next < table->shown_metrics.count; i++)
        if (!table->details.items[i])
            table->details.items[i] = &table->shown_metrics.items[next++].detail;
}

static int show_row(struct pc_series_table *table, struct pc_row *row)
{
    const struct pc_plan *plan = table->plan;
    size_t counted = plan->quantities.count;
    int result = 0;
    row->shown_events = row->shown_metrics = 0;
    if (row->naming != PC_ROW_NAMED)
        return 0;
    for (size_t i = 0; result == 0 && i < counted; i++)
        if (shows_quantity(table, row, i) ||
            (pc_row_has_no_keys(row) && table->accounts[i].has_placeholder))
            result = show_event(table, row, i);
    for (size_t i = 0; result == 0 && counted + i < table->findings->description.quantity_count;
         i++)
        if (pc_row_shows_metric(table, row, &plan->metrics.items[i], row->shown_events > 0))
            result = show_metric(table, row, i);
    return result;
}

static int add_placeholders(struct pc_series_table *table)
{
    bool any = false;
    for (size_t quantity = 0; quantity < table->plan->quantities.count; quantity++) {
        struct pc_quantity_account *account = &table->accounts[quantity];
        account->has_series = false;
        for (size_t i = 0; !account->has_series && i < table->rows.count; i++)
            account->has_series = !table->rows.items[i]->dormant_since &&
                                  shows_quantity(table, table->rows.items[i], quantity);
        any |= account->has_placeholder = needs_placeholder(table, quantity);
    }
    for (size_t i = 0; i < table->plan->metrics.count; i++)
        any |= pc_metric_needs_placeholder(&table->plan->metrics.items[i]);
    struct pc_row *row = any ? pc_row_for(table, &(struct pcollect_scope){0}) : NULL;
    if (row)
        row->dormant_since = 0;
    return any && !row ? -ENOMEM : 0;
}

static bool is_current(const struct pc_series_table *table, uint64_t revision)
{
    for (size_t i = 0; table->lacks_series && i < table->plan->quantities.count; i++)
        if (table->accounts[i].has_placeholder != needs_placeholder(table, i))
            return false;
    return table->layout && table->revision == revision;
}

int pc_series_lay_out(struct pc_series_table *table)
{
    /* Outputs keep text with names and labels in it for as long as the layout stays the same. */
    uint64_t revision = table->findings->revision + table->plan->context->configs;
    if (is_current(table, revision))
        return 0;
    int result = pc_series_add_absent_pmus(table) ?: add_placeholders(table);
    pc_rows_sort(table);
    table->layout = ++table->plan->context->layouts;
    table->readings.count = table->details.count = 0;
    table->shown.count = table->shown_metrics.count = 0;
    for (size_t i = 0; result == 0 && i < table->reported_rows; i++)
        result = show_row(table, table->rows.items[i]);
    if (result < 0) {
        table->layout = 0;
        return result;
    }
    point_at_metrics(table);
    table->lacks_series = false;
    for (size_t i = 0; i < table->plan->quantities.count; i++)
        table->lacks_series |= !table->accounts[i].has_series;
    table->revision = revision;
    return 0;
}
