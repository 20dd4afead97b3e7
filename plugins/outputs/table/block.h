/* One section of one interval, on its way to the page line by line. */
#ifndef PLUGINS_OUTPUTS_TABLE_BLOCK_H
#define PLUGINS_OUTPUTS_TABLE_BLOCK_H

#include "lib/base/format.h"
#include "plugins/outputs/table/rank.h"

enum { PC_TABLE_GAP = 2, PC_TABLE_TIME_WIDTH = 9 };

struct pc_table_lines {
    struct pc_sheet sheet;
    size_t count;     /* since the last heading */
    bool after_blank; /* the last one is empty */
};

struct pc_block {
    struct pc_table_lines *lines;
    struct pc_buffer *page;
    const struct pcollect_counts *counts;
    const char *text; /* that the spans are in */
    bool timed;
    char time[PC_NUMBER_SIZE];
    size_t time_length;
    struct pc_table_section *section;
    struct pc_table_fold fold;
};

static inline size_t pc_larger(size_t one, size_t other)
{
    return one > other ? one : other;
}

static inline void pc_block_span(const struct pc_block *block, struct pc_text_span span)
{
    pc_buffer_append(block->page, block->text + span.start, span.length);
}

static inline void pc_block_right(const struct pc_block *block, const char *text, size_t length,
                                  size_t width)
{
    pc_table_pad(block->page, length, width);
    pc_buffer_append(block->page, text, length);
}

static inline void pc_block_start_line(const struct pc_block *block, struct pc_text_span scope)
{
    if (block->timed)
        pc_block_right(block, block->time, block->time_length, PC_TABLE_TIME_WIDTH);
    pc_table_pad(block->page, 0, PC_TABLE_GAP);
    pc_block_span(block, scope);
}

static inline void pc_block_start_heading(const struct pc_block *block)
{
    if (block->timed)
        pc_block_right(block, "time", 4, PC_TABLE_TIME_WIDTH);
    pc_table_pad(block->page, 0, PC_TABLE_GAP);
    pc_block_span(block, block->section->scope_heading);
}

static inline void pc_block_end_line(const struct pc_block *block)
{
    struct pc_buffer *page = block->page;
    while (page->length && page->data[page->length - 1] == ' ')
        page->length--;
    pc_buffer_char(page, '\n');
    block->lines->after_blank = false;
    block->lines->count++;
    pc_sheet_end_row(&block->lines->sheet);
}

static inline void pc_block_blank(const struct pc_block *block)
{
    if (!block->lines->after_blank)
        pc_buffer_char(block->page, '\n');
    block->lines->after_blank = true;
}

/* ---- values.c: a grid with a column for each quantity, or a list with a line for each ---- */

/* Chooses between them. Returns true if the heading has to be put again. */
bool pc_values_arrange(const struct pc_block *block, bool first);
void pc_values_put_heading(const struct pc_block *block);
void pc_values_put(const struct pc_block *block);

/* ---- tree.c: top-down metrics ---- */

void pc_tree_put_heading(const struct pc_block *block);
void pc_tree_put(const struct pc_block *block);

/* ---- histograms.c ---- */

/* A heading, and a line of figures for each series. */
void pc_histograms_put(const struct pc_block *block);
/* The bars of the first few. */
void pc_histograms_draw(const struct pc_block *block);

#endif
