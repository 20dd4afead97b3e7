/* A group's names, escaped and measured for the table, once for each layout. */
#ifndef PLUGINS_OUTPUTS_TABLE_LAYOUT_H
#define PLUGINS_OUTPUTS_TABLE_LAYOUT_H

#include "plugins/outputs/shared/sheet.h"

/* In the kept text. */
struct pc_span {
    size_t start, length, width;
};

struct pc_table_column {
    struct pc_span name, unit;
    size_t value_width, caveat_width; /* in a grid; they only grow */
    bool hidden; /* it will never have a value, which a note says once instead of in every row */
};

struct pc_table_layout {
    struct pc_table_column *columns; /* one for each quantity */
    size_t column_count;
    uint32_t *column_of;    /* indexed by reading */
    struct pc_span *scopes; /* in the order of the readings; padded, with a gap after each field */
    size_t scope_count;
    struct pc_span scope_heading;
    size_t name_width, unit_width, value_width; /* in a list */
    bool grid;
};

/* Fills kept->index. Failures are negative errnos. */
int pc_table_lay_out(struct pc_kept_text *kept, const struct pcollect_counts *counts);

static inline bool pc_starts_scope(const struct pcollect_counts *counts, size_t index)
{
    return index == 0 || counts->readings[index].scope != counts->readings[index - 1].scope;
}

void pc_table_pad(struct pc_buffer *text, size_t used, size_t width);

#endif
