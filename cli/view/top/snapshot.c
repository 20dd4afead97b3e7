#include "cli/view/top/snapshot.h"

#include "cli/view/text/columns.h"
#include "cli/view/text/table.h"

#include <time.h>

enum { WIDTH = 100 };

static void put_counters(const struct pc_live *live, size_t limit, struct pc_buffer *out)
{
    struct pc_counter_line_list list = {0};
    pc_counters_select(&live->counters, "", limit, &list);
    if (list.count) {
        pc_counters_print(list.items, list.count, WIDTH, false, out);
        if (list.left_out)
            pc_buffer_printf(out, " ... and %zu more\n", list.left_out);
        pc_buffer_char(out, '\n');
    }
    free(list.items);
}

static void put_rows(const struct pc_live *live, struct pc_rows *rows, size_t limit,
                     struct pc_buffer *out)
{
    struct pc_ranking table;
    size_t count = rows->list.count < limit ? rows->list.count : limit;
    pc_live_totals(live, rows, out);
    pc_ranking_init(&table, &live->analysis, rows, count);
    if (count)
        pc_ranking_heading(&table, out);
    pc_ranking_mark_graphs(rows, count, PC_USUAL_LEAST_PERCENT);
    for (size_t i = 0; i < count; i++)
        pc_ranking_entry(&table, rows->list.items[i], PC_USUAL_LEAST_PERCENT, out);
    pc_buffer_char(out, '\n');
    pc_ranking_free(&table);
}

void pc_put_snapshot(const struct pc_live *live, const struct pc_sort_keys *sort, size_t limit,
                     struct pc_buffer *out)
{
    char date[32];
    strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S", localtime(&(time_t){time(NULL)}));
    pc_buffer_printf(out, "pcollect top  %s\n", date);
    put_counters(live, limit, out);
    enum pc_graph graph =
        pc_analysis_has_stacks(&live->analysis) ? PC_GRAPH_CALLERS : PC_GRAPH_NONE;
    struct pc_rows rows;
    for (size_t next = 0; pc_live_rows(live, &next, sort, graph, &rows); pc_rows_free(&rows))
        put_rows(live, &rows, limit, out);
    pc_ledger_notices(&live->analysis.tally.ledger, pc_put_notice_line, out);
}
