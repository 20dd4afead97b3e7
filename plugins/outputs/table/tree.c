/*
 * Top-down metrics, each under its parent. Those over their thresholds are marked, and so is the
 * bottleneck: where one ends up by always going to the largest of the marked.
 */
#include "plugins/outputs/table/block.h"
#include "plugins/outputs/table/cells.h"

enum { VALUE_WIDTH = 13, INDENT = 2, DEEPEST = 16 };

static const struct pc_table_column *find_parent(const struct pc_table_section *section,
                                                 const struct pc_table_column *child)
{
    const struct pc_table_column *column = section->columns;
    while (column && strcmp(column->quantity->name, child->quantity->parent) != 0)
        column = column->next;
    return column;
}

/* One whose parent was not asked for stands at the top. So does one whose ancestors never end. */
void pc_tree_lay_out(struct pc_table_section *section)
{
    for (struct pc_table_column *column = section->columns; column; column = column->next) {
        size_t depth = 0;
        for (const struct pc_table_column *above = column;
             depth < DEEPEST && (above = find_parent(section, above));)
            depth++;
        column->parent = depth < DEEPEST ? find_parent(section, column) : NULL;
        column->indent = depth < DEEPEST ? INDENT * depth : 0;
        section->name_width = pc_larger(section->name_width, column->indent + column->name.width);
    }
}

static bool is_marked(const struct pc_block *block, const struct pc_table_cell *cell)
{
    return block->counts->details[cell->index]->over_threshold;
}

/* Each kind of core has a tree of its own. */
static bool are_siblings(const struct pc_table_column *one, const struct pc_table_column *other)
{
    return one->parent == other->parent &&
           strcmp(strchrnul(one->quantity->name, '@'), strchrnul(other->quantity->name, '@')) == 0;
}

static bool is_largest_marked(const struct pc_block *block, const struct pc_table_row *row,
                              const struct pc_table_cell *cell)
{
    for (const struct pc_table_cell *other = row->cells; other < row->cells + row->cell_count;
         other++)
        if (is_marked(block, other) && are_siblings(cell->column, other->column) &&
            other->reading->value > cell->reading->value)
            return false;
    return is_marked(block, cell);
}

static bool has_marked_child(const struct pc_block *block, const struct pc_table_row *row,
                             const struct pc_table_column *parent)
{
    for (size_t i = 0; i < row->cell_count; i++)
        if (row->cells[i].column->parent == parent && is_marked(block, &row->cells[i]))
            return true;
    return false;
}

static void put_node(const struct pc_block *block, const struct pc_table_row *row,
                     const struct pc_table_cell *cell, const char *mark)
{
    const struct pc_table_column *column = cell->column;
    struct pc_text_span unit =
        pcollect_status_has_value(cell->reading->status) ? column->unit : (struct pc_text_span){0};
    char text[PC_CELL_SIZE];
    char *end = pc_cell_value(text, cell->reading, block->counts->details[cell->index]);
    pc_block_start_line(block, row->scope);
    pc_block_right(block, text, (size_t)(end - text), VALUE_WIDTH);
    pc_buffer_char(block->page, ' ');
    pc_block_span(block, unit);
    pc_table_pad(block->page, unit.width,
                 block->section->unit_width + PC_TABLE_GAP + column->indent);
    pc_block_span(block, column->name);
    pc_table_pad(block->page, column->indent + column->name.width,
                 block->section->name_width + PC_TABLE_GAP);
    pc_buffer_text(block->page, mark);
    pc_table_pad(block->page, 0, *mark ? PC_TABLE_GAP : 0);
    pc_buffer_append(block->page, text, (size_t)(pc_cell_caveat(text, cell->reading) - text));
    pc_block_end_line(block);
}

static void put_children(const struct pc_block *block, const struct pc_table_row *row,
                         const struct pc_table_column *parent, bool on_the_way)
{
    for (const struct pc_table_cell *cell = row->cells; cell < row->cells + row->cell_count;
         cell++) {
        if (cell->column->parent != parent)
            continue;
        bool leads_on = on_the_way && is_largest_marked(block, row, cell);
        put_node(block, row, cell,
                 leads_on && !has_marked_child(block, row, cell->column) ? "high: the bottleneck"
                 : is_marked(block, cell)                                ? "high"
                                                                         : "");
        put_children(block, row, cell->column, leads_on);
    }
}

void pc_tree_put_heading(const struct pc_block *block)
{
    if (!block->timed && !block->section->scope_heading.length)
        return;
    pc_block_start_heading(block);
    pc_block_right(block, "value", strlen("value"), VALUE_WIDTH);
    pc_table_pad(block->page, 0, 1 + block->section->unit_width + PC_TABLE_GAP);
    pc_buffer_text(block->page, "top-down");
    pc_block_end_line(block);
}

void pc_tree_put(const struct pc_block *block)
{
    for (size_t i = 0; i < block->fold.shown_rows; i++)
        put_children(block, &block->section->rows[i], NULL, true);
}
