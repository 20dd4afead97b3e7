#include "cli/view/text/table.h"

#include "cli/view/text/columns.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"

enum { GAP = 2, WIDEST_KEY = 40 };

static const char *const titles[PC_KEY_COUNT] = {"Command", "PID",    "TID",  "CPU",
                                                 "Object",  "Symbol", "Line", "Cgroup"};

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

void pc_put_line(struct pc_buffer *out, const struct pc_source_line *line)
{
    const struct pc_source_file *file = line->file;
    pc_buffer_append(out, file->distinct_name, (size_t)(file->name - file->distinct_name));
    pc_buffer_text(out, line->text);
}

void pc_put_frame(struct pc_buffer *out, const struct pc_frame *frame)
{
    pc_buffer_append(out, frame->name, frame->length);
    if (frame->inlined)
        pc_buffer_text(out, " (inlined)");
    if (frame->line) {
        pc_buffer_char(out, ' ');
        pc_put_line(out, frame->line);
    }
}

static const char *key_text(struct pc_ranking *table, const struct pc_row *row, enum pc_key key)
{
    const struct pc_origin *origin = &row->key.origin;
    table->cell.length = 0;
    if (key == PC_KEY_LINE && row->key.line) {
        pc_put_line(&table->cell, row->key.line);
        return pc_must_string(&table->cell);
    }
    if (key == PC_KEY_SYM || key == PC_KEY_LINE) {
        pc_put_frame(&table->cell, row->key.frame);
        return pc_must_string(&table->cell);
    }
    if (key == PC_KEY_DSO)
        return row->key.binary->name;
    int32_t number = pc_origin_number(origin, key);
    if (key == PC_KEY_COMM)
        pc_escape_terminal(&table->cell, origin->comm);
    else if (key == PC_KEY_CGROUP)
        pc_escape_terminal(&table->cell, origin->cgroup ?: "[unknown]");
    else if (number < 0)
        pc_buffer_char(&table->cell, '-');
    else
        pc_buffer_i64(&table->cell, number);
    return pc_must_string(&table->cell);
}

void pc_ranking_init(struct pc_ranking *table, const struct pc_analysis *analysis,
                     const struct pc_rows *rows, size_t count)
{
    *table = (struct pc_ranking){.rows = rows};
    for (size_t i = 0; i < rows->columns; i++) {
        table->events[i] = analysis->events.items[rows->events[i]].title;
        table->count_widths[i] = larger(pc_count_width(rows->sums[i].samples), strlen("Samples"));
        table->share_widths[i] =
            larger(PC_PERCENT_WIDTH, rows->columns > 1 ? pc_text_width(table->events[i]) : 0);
    }
    for (size_t k = 0; k + 1 < rows->sort.count; k++) {
        enum pc_key key = rows->sort.keys[k];
        size_t width = strlen(titles[key]);
        for (size_t i = 0; i < count && width < WIDEST_KEY; i++)
            width = larger(width, pc_text_width(key_text(table, rows->list.items[i], key)));
        table->key_widths[k] = width < WIDEST_KEY ? width : WIDEST_KEY;
    }
}

void pc_ranking_clip(struct pc_ranking *table, size_t width)
{
    table->clip = larger(width, strlen(titles[PC_KEY_COMM]));
    for (size_t k = 0; k < PC_KEY_COUNT; k++)
        table->key_widths[k] =
            table->key_widths[k] < table->clip ? table->key_widths[k] : table->clip;
}

void pc_ranking_free(struct pc_ranking *table)
{
    pc_buffer_free(&table->cell);
}

void pc_ranking_heading(const struct pc_ranking *table, struct pc_buffer *out)
{
    const struct pc_rows *rows = table->rows;
    if (rows->graph)
        pc_put_right(out, "Total", PC_PERCENT_WIDTH + 1);
    for (size_t i = 0; i < rows->columns; i++) {
        const char *title = rows->graph ? "Self" : "Share";
        pc_put_right(out, rows->columns > 1 ? table->events[i] : title,
                     table->share_widths[i] + (i ? GAP : 1));
        pc_put_right(out, "Samples", table->count_widths[i] + GAP);
    }
    for (size_t k = 0; k < rows->sort.count; k++) {
        pc_put_spaces(out, GAP);
        pc_put_left(out, titles[rows->sort.keys[k]], table->key_widths[k]);
    }
    pc_buffer_char(out, '\n');
}

void pc_ranking_row(struct pc_ranking *table, const struct pc_row *row, struct pc_buffer *out)
{
    const struct pc_rows *rows = table->rows;
    if (rows->graph)
        pc_put_percent(out, row->total, rows->sums[0].weight, PC_PERCENT_WIDTH + 1);
    for (size_t i = 0; i < rows->columns; i++) {
        pc_put_percent(out, row->self[i].weight, rows->sums[i].weight,
                       table->share_widths[i] + (i ? GAP : 1));
        pc_put_count(out, row->self[i].samples, table->count_widths[i] + GAP);
    }
    for (size_t k = 0; k < rows->sort.count; k++) {
        pc_put_spaces(out, GAP);
        const char *text = key_text(table, row, rows->sort.keys[k]);
        if (table->clip && k + 1 < rows->sort.count)
            pc_put_clipped(out, text, table->key_widths[k]);
        else
            pc_put_left(out, text, table->key_widths[k]);
    }
    pc_buffer_char(out, '\n');
}

/* Only pcollect's own recordings have specs, and with them groups that a user named. */
static bool belong_together(const struct pcollect_capture_event *a,
                            const struct pcollect_capture_event *b)
{
    if (pc_event_is_off_cpu(a) != pc_event_is_off_cpu(b)) /* they have no place in common */
        return false;
    return a->leader == b->leader || (a->spec && strcmp(a->group, b->group) == 0);
}

bool pc_ranking_next_events(const struct pc_analysis *analysis, size_t *next, size_t most,
                            struct pc_rows *rows)
{
    const struct pcollect_capture_event *const *events = analysis->capture->events;
    size_t first = *next;
    for (rows->columns = 0; *next < analysis->events.count && rows->columns < most &&
                            belong_together(events[first], events[*next]);
         ++*next) {
        if (analysis->events.items[*next].passed.samples)
            rows->events[rows->columns++] = (uint32_t)*next;
    }
    return *next > first;
}
