/* A group's readings in sections and rows, with their names escaped and measured, once for each
 * layout. */
#ifndef PLUGINS_OUTPUTS_TABLE_LAYOUT_H
#define PLUGINS_OUTPUTS_TABLE_LAYOUT_H

#include "plugins/outputs/shared/sheet.h"

/* In the kept text. */
struct pc_text_span {
    size_t start, length, width;
};

struct pc_table_column {
    const struct pcollect_quantity *quantity;
    const struct pcollect_scope *scope; /* of its first reading that has `by` keys, if any has */
    struct pc_text_span name, unit;
    size_t value_width, caveat_width; /* in a grid; they only grow */
    /* NULL if it will never have a value, which a note says once instead of in every row. */
    struct pc_table_section *section;
    struct pc_table_column *next;         /* in the section */
    const struct pc_table_column *parent; /* in a tree, or NULL */
    size_t indent;
};

struct pc_table_cell {
    const struct pcollect_reading *reading; /* in the interval at hand */
    struct pc_table_column *column;
    size_t index; /* among the readings */
};

struct pc_table_row {
    struct pc_text_span scope; /* padded, with a gap after each key */
    struct pc_table_cell *cells;
    size_t cell_count;
    double weights[2]; /* what it is ranked by */
    bool is_zero;
};

/* One histogram, the top-down tree, or all other quantities that are split by the same fields. */
struct pc_table_section {
    struct pc_table_column *columns, *last_column;
    struct pc_table_cell *cells;
    struct pc_table_row *rows;
    size_t cell_count, row_count;
    struct pc_text_span scope_heading;
    size_t name_width, unit_width, value_width; /* in a list */
    bool histogram, tree, ranked, has_matches, grid;
    struct pc_table_section *next;
};

/* Makes kept->index the first section, or NULL if there is nothing to show. 0 or -ENOMEM. */
int pc_table_lay_out(struct pc_kept_text *kept, const struct pcollect_counts *counts);

/* Links the columns of a tree. */
void pc_tree_lay_out(struct pc_table_section *section);

void pc_table_pad(struct pc_buffer *text, size_t used, size_t width);

#endif
