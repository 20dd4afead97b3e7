/* The table. Readings that have a time or a scope make a grid, with a column for each quantity, if
 * that fits the width. Otherwise they make a list, with a row for each reading. */
#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "plugins/outputs/linked.h"
#include "plugins/outputs/table/cells.h"
#include "plugins/outputs/table/layout.h"
#include "plugins/outputs/table/notes.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FILE_WIDTH = 132,
    NOTE_WIDTH = 100,
    TIME_WIDTH = 9,
    GAP = 2,
    LIST_VALUE_WIDTH = 13,
    RATE_WIDTH = PC_RATE_DIGITS + 13,
    ROWS_PER_HEADING = 24,
    LONGEST_COMMAND = 60
};

struct table {
    struct pc_sheet sheet;
    struct pc_table_notes notes;
    struct pc_buffer command;
    bool several_groups;
    uint64_t headed;  /* the layout whose heading stands above, or 0 */
    size_t rows;      /* since that heading */
    bool after_blank; /* the last line is empty */
};

/* One group's interval, on its way to the page. */
struct block {
    struct table *table;
    struct pc_buffer *page;
    const struct pcollect_counts *counts;
    struct pc_table_layout *layout;
    const char *text;
    bool timed;
    char time[PC_NUMBER_SIZE];
    size_t time_length;
};

static size_t larger(size_t one, size_t other)
{
    return one > other ? one : other;
}

static void put_span(const struct block *block, struct pc_span span)
{
    pc_buffer_append(block->page, block->text + span.start, span.length);
}

static void put_right(struct pc_buffer *page, const char *text, size_t length, size_t width)
{
    pc_table_pad(page, length, width);
    pc_buffer_append(page, text, length);
}

static void put_left(struct pc_buffer *page, const char *text, size_t length, size_t width)
{
    pc_buffer_append(page, text, length);
    pc_table_pad(page, length, width);
}

static void end_line(const struct block *block)
{
    struct pc_buffer *page = block->page;
    while (page->length && page->data[page->length - 1] == ' ')
        page->length--;
    pc_buffer_char(page, '\n');
    block->table->after_blank = false;
    block->table->rows++;
    pc_sheet_end_row(&block->table->sheet);
}

static void put_blank(const struct block *block)
{
    if (!block->table->after_blank)
        pc_buffer_char(block->page, '\n');
    block->table->after_blank = true;
}

static void start_line(const struct block *block, const char *time, size_t length,
                       struct pc_span scope)
{
    if (block->timed)
        put_right(block->page, time, length, TIME_WIDTH);
    pc_table_pad(block->page, 0, GAP);
    put_span(block, scope);
}

static size_t heading_width(const struct pc_table_column *column)
{
    return column->name.width + (column->unit.width ? column->unit.width + 3 : 0);
}

/* Returns true if a column of a grid, or the values of a list, need more room than they had. */
static bool measure(const struct block *block)
{
    struct pc_table_layout *layout = block->layout;
    bool grown = false;
    for (size_t i = 0; i < block->counts->reading_count; i++) {
        const struct pcollect_reading *reading = &block->counts->readings[i];
        struct pc_table_column *column = &layout->columns[layout->column_of[i]];
        if (column->hidden)
            continue;
        char cell[PC_CELL_SIZE];
        size_t value = (size_t)(pc_cell_value(cell, reading) - cell);
        size_t caveat = (size_t)(pc_cell_caveat(cell, reading) - cell);
        layout->value_width = larger(layout->value_width, value);
        if (value > column->value_width || caveat > column->caveat_width)
            grown = true;
        /* Later intervals get room for two more digits. */
        if (value > column->value_width)
            column->value_width = larger(heading_width(column), value + (block->timed ? 3 : 0));
        column->caveat_width = larger(column->caveat_width, caveat);
    }
    return grown;
}

static size_t caveat_room(const struct pc_table_column *column)
{
    return column->caveat_width ? column->caveat_width + 1 : 0;
}

static bool grid_fits(const struct block *block)
{
    const struct pc_table_layout *layout = block->layout;
    size_t width = (block->timed ? TIME_WIDTH : 0) + layout->scope_heading.width;
    if (width == 0)
        return false;
    for (size_t i = 0; i < layout->column_count; i++) {
        struct pc_table_column *column = &layout->columns[i];
        column->value_width = larger(column->value_width, heading_width(column));
        width += column->hidden ? 0 : GAP + column->value_width + caveat_room(column);
    }
    return width <= (block->table->sheet.stream->columns ?: FILE_WIDTH);
}

static void put_grid_heading(const struct block *block)
{
    const struct pc_table_layout *layout = block->layout;
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct pc_table_column *column = &layout->columns[i];
        if (column->hidden)
            continue;
        pc_table_pad(block->page, heading_width(column), column->value_width);
        put_span(block, column->name);
        if (column->unit.length) {
            pc_buffer_text(block->page, " (");
            put_span(block, column->unit);
            pc_buffer_char(block->page, ')');
        }
        pc_table_pad(block->page, 0, caveat_room(column) + GAP);
    }
}

static void put_grid(const struct block *block)
{
    const struct pc_table_layout *layout = block->layout;
    const struct pcollect_counts *counts = block->counts;
    const struct pc_span *scope = layout->scopes;
    for (size_t i = 0; i < counts->reading_count;) {
        const struct pcollect_scope *own = counts->readings[i].scope;
        start_line(block, block->time, block->time_length, *scope++);
        for (size_t j = 0; j < layout->column_count; j++) {
            const struct pc_table_column *column = &layout->columns[j];
            char value[PC_CELL_SIZE], caveat[PC_CELL_SIZE + 1] = " ";
            size_t value_length = 0, caveat_length = 0;
            if (i < counts->reading_count && counts->readings[i].scope == own &&
                layout->column_of[i] == j) {
                value_length = (size_t)(pc_cell_value(value, &counts->readings[i]) - value);
                caveat_length = (size_t)(pc_cell_caveat(caveat + 1, &counts->readings[i]) - caveat);
                i++;
            }
            if (column->hidden)
                continue;
            put_right(block->page, value, value_length, column->value_width);
            put_left(block->page, caveat, caveat_length, caveat_room(column) + GAP);
        }
        end_line(block);
    }
}

static void put_unit(const struct block *block, struct pc_span unit)
{
    size_t width = block->layout->unit_width;
    pc_table_pad(block->page, 0, width > 0);
    put_span(block, unit);
    pc_table_pad(block->page, unit.width, larger(width, unit.width) + GAP);
}

static void put_list_row(const struct block *block, size_t index, struct pc_span scope)
{
    const struct pc_table_layout *layout = block->layout;
    const struct pcollect_reading *reading = &block->counts->readings[index];
    const struct pc_table_column *column = &layout->columns[layout->column_of[index]];
    char cell[PC_CELL_SIZE];
    start_line(block, block->time, block->time_length, scope);
    put_right(block->page, cell, (size_t)(pc_cell_value(cell, reading) - cell),
              layout->value_width);
    put_unit(block,
             pcollect_status_has_value(reading->status) ? column->unit : (struct pc_span){0});
    put_span(block, column->name);
    bool caveat =
        reading->status == PCOLLECT_STATUS_SCALED || reading->status == PCOLLECT_STATUS_PARTIAL;
    if (caveat || !block->timed)
        pc_table_pad(block->page, column->name.width,
                     larger(layout->name_width, column->name.width) + GAP);
    if (!block->timed) {
        char *end = pc_cell_rate(cell, reading, block->counts->duration_ns);
        put_left(block->page, cell, (size_t)(end - cell), RATE_WIDTH);
        pc_table_pad(block->page, 0, GAP);
    }
    if (caveat)
        pc_buffer_append(block->page, cell, (size_t)(pc_cell_caveat(cell, reading) - cell));
    end_line(block);
}

static void put_list(const struct block *block)
{
    size_t scopes = 0;
    for (size_t i = 0; i < block->counts->reading_count; i++) {
        scopes += pc_starts_scope(block->counts, i);
        if (!block->layout->columns[block->layout->column_of[i]].hidden)
            put_list_row(block, i, block->layout->scopes[scopes - 1]);
    }
}

static void put_title(const struct block *block)
{
    const struct pcollect_group *group = block->counts->group;
    const struct pc_buffer *command = &block->table->command;
    struct pc_buffer *page = block->page;
    char duration[PC_CELL_SIZE];
    pc_table_pad(page, 0, GAP);
    if (block->table->several_groups) {
        pc_buffer_char(page, '[');
        pc_escape_terminal(page, group->name);
        pc_buffer_text(page, "] ");
    }
    if (strcmp(group->target, "command") == 0 && command->length) {
        size_t shown = pc_display_prefix(command->data, command->length, LONGEST_COMMAND);
        pc_buffer_append(page, command->data, shown);
        pc_buffer_text(page, shown < command->length ? "..." : "");
    } else {
        pc_escape_terminal(page, group->target);
    }
    char *end = pc_cell_duration(duration, group->interval_ns ?: block->counts->duration_ns);
    pc_buffer_text(page, block->timed ? ", every " : ": ");
    pc_buffer_append(page, duration, (size_t)(end - duration));
    pc_buffer_text(page, block->timed ? "" : " elapsed");
    end_line(block);
}

static void put_heading(const struct block *block)
{
    const struct pc_table_layout *layout = block->layout;
    if (!block->timed || block->table->rows)
        put_blank(block);
    if (!block->timed || block->table->several_groups)
        put_title(block);
    if (!block->timed)
        put_blank(block);
    if (block->timed || layout->scope_heading.length) {
        start_line(block, "time", 4, layout->scope_heading);
        if (layout->grid) {
            put_grid_heading(block);
        } else {
            put_right(block->page, "value", 5, layout->value_width);
            put_unit(block, (struct pc_span){0});
            pc_buffer_text(block->page, "event");
        }
        end_line(block);
    }
    block->table->headed = block->counts->layout;
    block->table->rows = 0;
}

/* A list of intervals is not measured again: its values have room for any likely count. */
static bool arrange(const struct block *block, bool first)
{
    struct pc_table_layout *layout = block->layout;
    if (!first && !layout->grid)
        return false;
    bool grown = measure(block);
    if (first || grown)
        layout->grid = grid_fits(block);
    layout->value_width = larger(layout->value_width, LIST_VALUE_WIDTH + (block->timed ? 2 : 0));
    return first || grown;
}

static void put_notes(const struct block *block, bool first)
{
    struct table *table = block->table;
    size_t width = table->sheet.stream->columns;
    if (!pc_table_notes_gather(&table->notes, block->counts, first))
        return;
    if (table->rows)
        put_blank(block);
    pc_table_notes_put(&table->notes, block->page,
                       width && width < NOTE_WIDTH ? width : NOTE_WIDTH);
    table->after_blank = false;
    table->headed = 0;
    table->rows++;
}

static void put_block(struct block *block, bool first)
{
    struct table *table = block->table;
    const struct pcollect_counts *counts = block->counts;
    int decimals = counts->group->interval_ns < PC_MILLISECOND ? 6 : 3;
    block->time_length =
        (size_t)(pc_format_seconds(block->time, counts->elapsed_ns, decimals) - block->time);
    if (block->timed) /* above, so that the rows run on unbroken */
        put_notes(block, first);
    if (arrange(block, first) || table->headed != counts->layout ||
        (table->sheet.stream->terminal && table->rows >= ROWS_PER_HEADING))
        put_heading(block);
    if (block->layout->grid)
        put_grid(block);
    else
        put_list(block);
    if (block->timed)
        return;
    if (counts->reading_count == 0) {
        pc_buffer_text(block->page, "  nothing was counted");
        end_line(block);
    }
    put_notes(block, first);
    put_blank(block);
}

static int write_counts(void *state, const struct pcollect_counts *counts)
{
    struct table *table = state;
    struct pc_kept_text *kept = pc_sheet_kept(&table->sheet, counts);
    if (!kept)
        return -ENOMEM;
    bool first = !kept->layout;
    int result = first ? pc_table_lay_out(kept, counts) : 0;
    if (result < 0)
        return result;
    kept->layout = counts->layout;
    struct block block = {.table = table,
                          .page = &table->sheet.page,
                          .counts = counts,
                          .layout = kept->index,
                          .text = kept->text.data,
                          .timed = counts->group->interval_ns != 0};
    if (counts->reading_count || !block.timed)
        put_block(&block, first);
    if (counts->last)
        pc_sheet_forget(&table->sheet, kept);
    return pc_sheet_finish(&table->sheet);
}

static int open_table(const struct pcollect_host *host, struct pcollect_stream *stream,
                      void **state)
{
    struct table *table = *state = calloc(1, sizeof(*table));
    (void)host;
    if (!table)
        return -ENOMEM;
    table->sheet.stream = stream;
    return 0;
}

static int configure(void *state, const struct pcollect_run *run)
{
    struct table *table = state;
    table->several_groups = run->group_count > 1;
    table->command.length = 0;
    pc_escape_terminal(&table->command, run->command ?: "");
    return table->command.failed ? -ENOMEM : 0;
}

/* Each file gets its own headings and notes. */
static int begin(void *state)
{
    struct table *table = state;
    for (size_t i = 0; i < table->sheet.kept.count; i++)
        table->sheet.kept.items[i]->layout = 0;
    pc_table_notes_free(&table->notes);
    table->rows = 0;
    return 0;
}

static int close_table(void *state)
{
    struct table *table = state;
    pc_sheet_free(&table->sheet);
    pc_table_notes_free(&table->notes);
    pc_buffer_free(&table->command);
    free(table);
    return 0;
}

const struct pcollect_output pc_table_output = {.size = sizeof(pc_table_output),
                                                .format = "table",
                                                .flags = PCOLLECT_OUTPUT_STREAM,
                                                .open = open_table,
                                                .configure = configure,
                                                .begin = begin,
                                                .counts = write_counts,
                                                .close = close_table};
