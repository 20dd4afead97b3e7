/* Readings that have a time or a scope make a grid, if that fits the width. Otherwise they make a
 * list. */
#include "plugins/outputs/table/block.h"
#include "plugins/outputs/table/cells.h"

enum { FILE_WIDTH = 132, LIST_VALUE_WIDTH = 13, RATE_WIDTH = PC_RATE_DIGITS + 13 };

static void put_left(struct pc_buffer *page, const char *text, size_t length, size_t width)
{
    pc_buffer_append(page, text, length);
    pc_table_pad(page, length, width);
}

static size_t format_value(char *out, const struct pc_block *block,
                           const struct pc_table_cell *cell)
{
    return (size_t)(pc_cell_value(out, cell->reading, block->counts->details[cell->index]) - out);
}

static size_t heading_width(const struct pc_table_column *column)
{
    return column->name.width + (column->unit.width ? column->unit.width + 3 : 0);
}

/* Returns true if a column of a grid, or the values of a list, need more room than they had. */
static bool measure(const struct pc_block *block)
{
    struct pc_table_section *section = block->section;
    bool grown = false;
    for (size_t i = 0; i < section->cell_count; i++) {
        const struct pc_table_cell *cell = &section->cells[i];
        struct pc_table_column *column = cell->column;
        char text[PC_CELL_SIZE];
        size_t value = format_value(text, block, cell);
        size_t caveat = (size_t)(pc_cell_caveat(text, cell->reading) - text);
        section->value_width = pc_larger(section->value_width, value);
        if (value > column->value_width || caveat > column->caveat_width)
            grown = true;
        /* Later intervals get room for two more digits. */
        if (value > column->value_width)
            column->value_width = pc_larger(heading_width(column), value + (block->timed ? 3 : 0));
        column->caveat_width = pc_larger(column->caveat_width, caveat);
    }
    return grown;
}

static size_t caveat_room(const struct pc_table_column *column)
{
    return column->caveat_width ? column->caveat_width + 1 : 0;
}

static bool grid_fits(const struct pc_block *block)
{
    size_t width = (block->timed ? PC_TABLE_TIME_WIDTH : 0) + block->section->scope_heading.width;
    if (width == 0)
        return false;
    for (struct pc_table_column *column = block->section->columns; column; column = column->next) {
        column->value_width = pc_larger(column->value_width, heading_width(column));
        width += PC_TABLE_GAP + column->value_width + caveat_room(column);
    }
    return width <= (block->lines->sheet.stream->columns ?: FILE_WIDTH);
}

/* A list of intervals is not measured again: its values have room for any likely count. */
bool pc_values_arrange(const struct pc_block *block, bool first)
{
    struct pc_table_section *section = block->section;
    if (!first && !section->grid)
        return false;
    bool grown = measure(block);
    if (first || grown)
        section->grid = grid_fits(block);
    section->value_width =
        pc_larger(section->value_width, LIST_VALUE_WIDTH + (block->timed ? 2 : 0));
    return first || grown;
}

static void put_grid_heading(const struct pc_block *block)
{
    for (struct pc_table_column *column = block->section->columns; column; column = column->next) {
        pc_table_pad(block->page, heading_width(column), column->value_width);
        pc_block_span(block, column->name);
        if (column->unit.length) {
            pc_buffer_text(block->page, " (");
            pc_block_span(block, column->unit);
            pc_buffer_char(block->page, ')');
        }
        pc_table_pad(block->page, 0, caveat_room(column) + PC_TABLE_GAP);
    }
}

static void put_grid_row(const struct pc_block *block, const struct pc_table_row *row)
{
    const struct pc_table_cell *cell = row->cells, *end = cell + row->cell_count;
    pc_block_start_line(block, row->scope);
    for (struct pc_table_column *column = block->section->columns; column; column = column->next) {
        char value[PC_CELL_SIZE], caveat[PC_CELL_SIZE + 1];
        size_t value_length = 0, caveat_length = 0;
        caveat[0] = ' ';
        if (cell < end && cell->column == column) {
            value_length = format_value(value, block, cell);
            caveat_length = (size_t)(pc_cell_caveat(caveat + 1, cell->reading) - caveat);
            cell++;
        }
        pc_block_right(block, value, value_length, column->value_width);
        put_left(block->page, caveat, caveat_length, caveat_room(column) + PC_TABLE_GAP);
    }
    pc_block_end_line(block);
}

static void put_unit(const struct pc_block *block, struct pc_text_span unit)
{
    size_t width = block->section->unit_width;
    pc_table_pad(block->page, 0, width > 0);
    pc_block_span(block, unit);
    pc_table_pad(block->page, unit.width, pc_larger(width, unit.width) + PC_TABLE_GAP);
}

static void put_list_line(const struct pc_block *block, const struct pc_table_cell *cell,
                          struct pc_text_span scope)
{
    const struct pcollect_reading *reading = cell->reading;
    const struct pc_table_column *column = cell->column;
    char text[PC_CELL_SIZE];
    pc_block_start_line(block, scope);
    pc_block_right(block, text, format_value(text, block, cell), block->section->value_width);
    put_unit(block,
             pcollect_status_has_value(reading->status) ? column->unit : (struct pc_text_span){0});
    pc_block_span(block, column->name);
    bool caveat =
        reading->status == PCOLLECT_STATUS_SCALED || reading->status == PCOLLECT_STATUS_PARTIAL;
    if (caveat || !block->timed)
        pc_table_pad(block->page, column->name.width,
                     pc_larger(block->section->name_width, column->name.width) + PC_TABLE_GAP);
    if (!block->timed) {
        char *end = pc_cell_rate(text, reading,
                                 block->counts->duration_ns -
                                     block->counts->details[cell->index]->paused_ns);
        put_left(block->page, text, (size_t)(end - text), RATE_WIDTH);
        pc_table_pad(block->page, 0, PC_TABLE_GAP);
    }
    if (caveat)
        pc_buffer_append(block->page, text, (size_t)(pc_cell_caveat(text, reading) - text));
    pc_block_end_line(block);
}

void pc_values_put_heading(const struct pc_block *block)
{
    if (!block->timed && !block->section->scope_heading.length)
        return;
    pc_block_start_heading(block);
    if (block->section->grid) {
        put_grid_heading(block);
    } else {
        pc_block_right(block, "value", 5, block->section->value_width);
        put_unit(block, (struct pc_text_span){0});
        pc_buffer_text(block->page, "event");
    }
    pc_block_end_line(block);
}

void pc_values_put(const struct pc_block *block)
{
    for (size_t i = 0; i < block->fold.shown_rows; i++) {
        const struct pc_table_row *row = &block->section->rows[i];
        if (block->section->grid) {
            put_grid_row(block, row);
            continue;
        }
        for (size_t j = 0; j < row->cell_count; j++)
            if (!block->fold.folds_matches || !pc_table_is_zero_match(row->cells[j].reading))
                put_list_line(block, &row->cells[j], row->scope);
    }
}
