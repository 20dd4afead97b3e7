/* The table. An interval is a title, the sections of its layout, and notes. */
#include "lib/base/clock.h"
#include "lib/base/dump_label.h"
#include "lib/base/escape.h"
#include "plugins/outputs/linked.h"
#include "plugins/outputs/table/block.h"
#include "plugins/outputs/table/cells.h"
#include "plugins/outputs/table/means.h"
#include "plugins/outputs/table/notes.h"

#include <errno.h>
#include <stdlib.h>

enum { NOTE_WIDTH = 100, ROWS_PER_HEADING = 24, LONGEST_COMMAND = 60 };

struct table {
    struct pc_table_lines lines;
    struct pc_table_notes notes;
    struct pc_table_means means;
    struct pc_buffer command;
    struct pc_buffer dump_line; /* for a dump, until it has been written */
    bool several_groups;
    const struct pc_table_section *headed; /* whose heading stands above, or NULL */
};

static void put_command(const struct table *table, struct pc_buffer *page)
{
    const struct pc_buffer *command = &table->command;
    size_t shown = pc_display_prefix(command->data, command->length, LONGEST_COMMAND);
    pc_buffer_append(page, command->data, shown);
    pc_buffer_text(page, shown < command->length ? "..." : "");
}

static void put_title(const struct table *table, const struct pc_block *block)
{
    const struct pcollect_group *group = block->counts->group;
    struct pc_buffer *page = block->page;
    char duration[PC_CELL_SIZE];
    pc_table_pad(page, 0, PC_TABLE_GAP);
    if (table->several_groups) {
        pc_buffer_char(page, '[');
        pc_escape_terminal(page, group->name);
        pc_buffer_text(page, "] ");
    }
    if (strcmp(group->target, "command") == 0 && table->command.length)
        put_command(table, page);
    else
        pc_escape_terminal(page, group->target);
    if (block->timed && block->counts->repetition)
        pc_buffer_printf(page, ", run %llu", (unsigned long long)block->counts->repetition->run);
    char *end = pc_cell_duration(duration, group->interval_ns ?: block->counts->duration_ns);
    pc_buffer_text(page, block->timed ? ", every " : ": ");
    pc_buffer_append(page, duration, (size_t)(end - duration));
    if (!block->timed && block->counts->paused_ns) {
        *pc_cell_duration(duration, block->counts->paused_ns) = '\0';
        pc_buffer_printf(page, " counted, %s paused", duration);
    } else if (!block->timed) {
        pc_buffer_text(page, " elapsed");
    }
    pc_block_end_line(block);
}

static void put_gathered_notes(struct table *table)
{
    size_t width = table->lines.sheet.stream->columns;
    pc_table_notes_put(&table->notes, &table->lines.sheet.page,
                       width && width < NOTE_WIDTH ? width : NOTE_WIDTH);
}

static void put_notes(struct table *table, const struct pc_block *block, bool first)
{
    if (!pc_table_notes_gather(&table->notes, block->counts, first))
        return;
    if (table->lines.count)
        pc_block_blank(block);
    put_gathered_notes(table);
    table->lines.after_blank = false;
    table->lines.count++;
    table->headed = NULL;
}

static void put_left_out(const struct pc_block *block)
{
    char count[PC_NUMBER_SIZE];
    char *end = pc_format_thousands(count, pc_format_u64(count, block->fold.left_out));
    pc_block_start_line(block, (struct pc_text_span){0});
    pc_buffer_char(block->page, '(');
    pc_buffer_append(block->page, count, (size_t)(end - count));
    pc_buffer_text(block->page, " rows of zeros are left out)");
    pc_block_end_line(block);
}

/* Rows of intervals run on under one heading, unless each interval is a ranking of its own. */
static bool needs_heading(const struct table *table, const struct pc_block *block)
{
    const struct pc_table_section *section = block->section;
    return table->headed != section || section->histogram ||
           (section->ranked && block->fold.shown_rows > 1) ||
           (table->lines.sheet.stream->terminal && table->lines.count >= ROWS_PER_HEADING);
}

static void put_section(struct table *table, struct pc_block *block, bool first, bool titled)
{
    struct pc_table_section *section = block->section;
    for (size_t i = 0; i < section->cell_count; i++)
        section->cells[i].reading = &block->counts->readings[section->cells[i].index];
    bool changed = !section->histogram && !section->tree && pc_values_arrange(block, first);
    block->fold = pc_table_rank(section, block->counts);
    if (changed || needs_heading(table, block)) {
        if (!block->timed || table->lines.count)
            pc_block_blank(block);
        if (titled)
            put_title(table, block);
        if (section->tree)
            pc_tree_put_heading(block);
        else if (!section->histogram)
            pc_values_put_heading(block);
        table->headed = section;
        table->lines.count = 0;
    }
    if (section->histogram)
        pc_histograms_put(block);
    else if (section->tree)
        pc_tree_put(block);
    else
        pc_values_put(block);
    if (block->fold.left_out)
        put_left_out(block);
    if (section->histogram)
        pc_histograms_draw(block);
}

static void put_interval(struct table *table, const struct pc_kept_text *kept,
                         const struct pcollect_counts *counts, bool first)
{
    struct pc_block block = {.lines = &table->lines,
                             .page = &table->lines.sheet.page,
                             .counts = counts,
                             .text = kept->text.data,
                             .timed = counts->group->interval_ns != 0};
    int decimals = counts->group->interval_ns < PC_MILLISECOND ? 6 : 3;
    block.time_length =
        (size_t)(pc_format_seconds(block.time, counts->elapsed_ns, decimals) - block.time);
    if (block.timed) { /* notes go above, so that the rows run on unbroken */
        put_notes(table, &block, first);
    } else {
        pc_block_blank(&block);
        put_title(table, &block);
    }
    for (block.section = kept->index; block.section; block.section = block.section->next)
        put_section(table, &block, first,
                    block.timed && (table->several_groups || counts->repetition) &&
                        block.section == kept->index);
    if (block.timed)
        return;
    if (!kept->index) {
        pc_block_blank(&block);
        pc_buffer_text(block.page, "  nothing was counted");
        pc_block_end_line(&block);
    }
    put_notes(table, &block, first);
    pc_block_blank(&block);
}

/* A first run that does not finish leaves nothing to take a mean of, and is shown by itself. */
static bool goes_into_means(const struct pcollect_repetition *repetition)
{
    return repetition && repetition->runs > 1 &&
           (repetition->run > 1 || !repetition->ended || repetition->finished);
}

static void put_means(struct table *table)
{
    struct pc_buffer *page = &table->lines.sheet.page;
    pc_buffer_text(page, "\n  ");
    put_command(table, page);
    page->failed |= pc_table_means_put(&table->means, page, table->several_groups) < 0;
    pc_buffer_char(page, '\n');
    if (table->notes.gathered.length || table->notes.gathered.failed) {
        put_gathered_notes(table);
        pc_buffer_char(page, '\n');
    }
}

static int write_counts(void *state, const struct pcollect_counts *counts)
{
    struct table *table = state;
    struct pc_sheet *sheet = &table->lines.sheet;
    if (goes_into_means(counts->repetition)) {
        if (pc_table_means_add(&table->means, counts) < 0)
            return -ENOMEM;
        if (!counts->group->interval_ns) {
            if (counts->repetition->finished)
                pc_table_notes_gather(&table->notes, counts, counts->repetition->run == 1);
            return 0;
        }
    }
    struct pc_kept_text *kept = pc_sheet_kept(sheet, counts);
    bool first = kept && !kept->layout;
    if (!kept || (first && pc_table_lay_out(kept, counts) < 0))
        return -ENOMEM;
    kept->layout = counts->layout;
    pc_buffer_append(&sheet->page, table->dump_line.data, table->dump_line.length);
    table->dump_line.length = 0;
    put_interval(table, kept, counts, first);
    if (counts->last) {
        pc_sheet_forget(sheet, kept);
        table->headed = NULL;
    }
    return pc_sheet_finish(sheet);
}

static int open_table(const struct pcollect_host *host, struct pcollect_stream *stream,
                      void **state)
{
    struct table *table = *state = calloc(1, sizeof(*table));
    (void)host;
    if (!table)
        return -ENOMEM;
    table->lines.sheet.stream = stream;
    return 0;
}

static int configure(void *state, const struct pcollect_run *run)
{
    struct table *table = state;
    table->several_groups = run->group_count > 1;
    if (run->repeats)
        table->headed = NULL;
    pc_run_times_configure(&table->means.times, run);
    table->command.length = 0;
    pc_escape_terminal(&table->command, run->command ?: "");
    const char *cause = pc_dump_cause(run->labels, run->label_count);
    if (cause) {
        pc_buffer_text(&table->dump_line, "  Dumped because of: ");
        pc_escape_terminal(&table->dump_line, cause);
        pc_buffer_text(&table->dump_line, "\n\n");
    }
    return table->command.failed || table->dump_line.failed ? -ENOMEM : 0;
}

/* Each file gets its own headings and notes. */
static int begin(void *state)
{
    struct table *table = state;
    for (size_t i = 0; i < table->lines.sheet.kept.count; i++)
        table->lines.sheet.kept.items[i]->layout = 0;
    pc_table_notes_free(&table->notes);
    table->lines.count = 0;
    return 0;
}

static int close_table(void *state)
{
    struct table *table = state;
    if (table->means.walls.count)
        put_means(table);
    int result = pc_sheet_finish(&table->lines.sheet);
    pc_table_means_free(&table->means);
    pc_sheet_free(&table->lines.sheet);
    pc_table_notes_free(&table->notes);
    pc_buffer_free(&table->command);
    pc_buffer_free(&table->dump_line);
    free(table);
    return result;
}

const struct pcollect_output pc_table_output = {.size = sizeof(pc_table_output),
                                                .format = "table",
                                                .flags = PCOLLECT_OUTPUT_STREAM |
                                                         PCOLLECT_OUTPUT_BREAKDOWNS,
                                                .open = open_table,
                                                .configure = configure,
                                                .begin = begin,
                                                .counts = write_counts,
                                                .close = close_table};
