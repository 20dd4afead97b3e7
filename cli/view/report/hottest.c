#include "cli/view/report/hottest.h"

#include "cli/view/text/columns.h"
#include "cli/view/text/table.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"

static void put_totals(const struct pc_analysis *analysis, size_t index, struct pc_buffer *out)
{
    const struct pc_event_view *view = &analysis->events.items[index];
    const struct pcollect_capture_event *event = analysis->capture->events[index];
    struct pc_event_totals all = pc_analysis_totals(analysis, index);
    pc_buffer_printf(out, "%s: ", view->title);
    pc_put_count(out, view->passed.samples, 0);
    if (view->passed.samples != all.samples) {
        pc_buffer_text(out, " of ");
        pc_put_count(out, all.samples, 0);
    }
    pc_buffer_text(out, all.samples == 1 ? " sample" : " samples");
    if (view->passed.weight != view->passed.samples) {
        pc_buffer_text(out, " for ");
        pc_put_count(out, view->passed.weight, 0);
        pc_buffer_text(out, strcmp(pc_event_unit(event), "count") == 0 ? " events" : " ns");
    }
    pc_buffer_text(out, ", ");
    pc_put_losses(out, all.lost, pc_analysis_misses_samples(analysis));
    if (all.throttles) {
        pc_buffer_text(out, ", throttled ");
        pc_put_count(out, all.throttles, 0);
        pc_buffer_text(out, " times");
    }
    pc_buffer_char(out, '\n');
}

static void print_table(const struct pc_analysis *analysis, struct pc_rows *rows, size_t count,
                        double least_percent, struct pc_sink *sink)
{
    struct pc_buffer *out = &sink->text;
    struct pc_ranking table;
    pc_ranking_init(&table, analysis, rows, count);
    pc_ranking_mark_graphs(rows, count, least_percent);
    if (rows->graph && rows->columns > 1)
        pc_buffer_printf(out, "Totals and graphs are of %s.\n", table.events[0]);
    pc_buffer_char(out, '\n');
    pc_ranking_heading(&table, out);
    for (size_t i = 0; i < count && !sink->error; i++) {
        pc_ranking_entry(&table, rows->list.items[i], least_percent, out);
        pc_sink_spill(sink);
    }
    if (count < rows->list.count)
        pc_buffer_printf(out, "... and %zu more; --limit 0 shows all\n", rows->list.count - count);
    pc_ranking_free(&table);
}

static void put_json_keys(const struct pc_rows *rows, const struct pc_row_key *row,
                          struct pc_buffer *out)
{
    for (size_t k = 0; k < rows->sort.count; k++) {
        enum pc_key key = rows->sort.keys[k];
        pc_buffer_printf(out, ",\"%s\":", key == PC_KEY_SYM ? "symbol" : pc_key_name(key));
        if (key == PC_KEY_COMM)
            pc_escape_json(out, row->origin.comm);
        else if (key == PC_KEY_CGROUP)
            pc_escape_json(out, row->origin.cgroup ?: "[unknown]");
        else if (key == PC_KEY_LINE)
            pc_escape_json(out, row->line ? row->line->text : row->frame->name);
        else if (key == PC_KEY_DSO || key == PC_KEY_SYM)
            pc_escape_json(out, key == PC_KEY_DSO ? row->binary->name : row->frame->name);
        else
            pc_buffer_i64(out, pc_origin_number(&row->origin, key));
    }
    if (row->line) {
        pc_buffer_text(out, ",\"file\":");
        pc_escape_json(out, row->line->file->path);
    }
    if (row->frame && row->frame->inlined)
        pc_buffer_text(out, ",\"inlined\":true");
}

static void print_json(const struct pc_analysis *analysis, const struct pc_rows *rows, size_t count,
                       struct pc_sink *sink)
{
    struct pc_buffer *out = &sink->text;
    for (size_t i = 0; i < count; i++) {
        const struct pc_row *row = rows->list.items[i];
        pc_buffer_text(out, "{\"event\":");
        pc_escape_json(out, analysis->events.items[rows->events[0]].title);
        put_json_keys(rows, &row->key, out);
        pc_buffer_text(out, ",\"samples\":");
        pc_buffer_u64(out, row->self[0].samples);
        pc_buffer_text(out, ",\"weight\":");
        pc_buffer_u64(out, row->self[0].weight);
        pc_buffer_text(out, ",\"share\":");
        pc_buffer_double(out, (double)row->self[0].weight / (double)rows->sums[0].weight);
        if (rows->graph) {
            pc_buffer_text(out, ",\"total_share\":");
            pc_buffer_double(out, (double)row->total / (double)rows->sums[0].weight);
        }
        pc_buffer_text(out, "}\n");
        pc_sink_spill(sink);
    }
}

static void print_rows(const struct pc_analysis *analysis, const struct pc_request *request,
                       struct pc_rows *rows, struct pc_sink *sink)
{
    pc_rows_build(rows);
    size_t count = rows->list.count < request->limit ? rows->list.count : request->limit;
    if (request->json)
        print_json(analysis, rows, count, sink);
    else
        print_table(analysis, rows, count, request->least_percent, sink);
    pc_rows_free(rows);
}

/* Moves the part on to the stacks of the events before `end`. */
static void take_next_part(const struct pc_profile *whole, size_t end, struct pc_profile *part)
{
    struct pc_stack **last = whole->stacks.items + whole->stacks.count;
    part->stacks.items += part->stacks.count;
    part->stacks.count = 0;
    for (struct pc_stack **at = part->stacks.items; at < last && (*at)->origin.event < end; at++)
        part->stacks.count++;
}

void pc_print_hottest(const struct pc_analysis *analysis, const struct pc_request *request,
                      struct pc_sink *sink)
{
    struct pc_profile part = {.stacks.items = analysis->profile.stacks.items};
    const struct pc_rows blank = {.binaries = &analysis->resolver.binaries,
                                  .profiles = &part,
                                  .profile_count = 1,
                                  .sort = request->sort,
                                  .graph = request->graph};
    struct pc_rows rows = blank;
    bool after_table = false;
    if (!request->json)
        pc_put_dump_line(&sink->text, analysis->capture);
    for (size_t first = 0, next = 0;
         pc_ranking_next_events(analysis, &next, request->json ? 1 : PC_MOST_COLUMNS, &rows);
         first = next, rows = blank) {
        for (size_t i = first; i < next && !request->json; i++) {
            if (analysis->events.items[i].shown && analysis->events.items[i].passed.samples) {
                pc_buffer_text(&sink->text, after_table ? "\n" : "");
                put_totals(analysis, i, &sink->text);
                after_table = false;
            }
        }
        if (rows.columns) {
            take_next_part(&analysis->profile, next, &part);
            print_rows(analysis, request, &rows, sink);
            after_table = true;
        }
    }
    for (size_t i = 0; i < analysis->events.count && !request->json; i++) {
        if (analysis->events.items[i].shown && !analysis->events.items[i].passed.samples) {
            pc_buffer_text(&sink->text, after_table ? "\n" : "");
            put_totals(analysis, i, &sink->text);
            after_table = false;
        }
    }
    if (!request->json && pc_analysis_misses_samples(analysis)) {
        pc_buffer_text(&sink->text, after_table ? "\n" : "");
        pc_ledger_notices(&analysis->tally.ledger, pc_put_notice_line, &sink->text);
    }
}
