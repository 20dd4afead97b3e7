/* A histogram's figures for each series, and its bars for the largest few. */
#include "lib/base/wide.h"
#include "plugins/outputs/table/block.h"
#include "plugins/outputs/table/cells.h"

enum { COUNT, SUM, MEAN, MIN, P50, P90, P99, MAX, FIGURES };
enum { DRAWN_OF_TOTALS = 3, DRAWN_OF_INTERVALS = 1, LONGEST_BAR = 40, MOST_EMPTY_BARS = 2 };

/* A bar stands for a doubling. Bar 0 has the value 0, and bar N those above 2^(N-2) up to 2^(N-1).
 * Negative ones mirror that. */
enum { LAST_BAR = 65 };

static const struct pcollect_histogram *histogram_of(const struct pc_block *block,
                                                     const struct pc_table_row *row)
{
    const struct pcollect_histogram *histogram =
        block->counts->details[row->cells->index]->histogram;
    bool known = pcollect_status_has_value(row->cells->reading->status);
    return known && histogram->count ? histogram : NULL;
}

static char *format_amount(char *out, const struct pc_block *block, struct pcollect_wide amount)
{
    if (pc_cell_has_times(block->section->columns->quantity))
        return pc_format_time(out, pc_wide_to_double(amount));
    return pc_format_thousands(out, pc_format_wide(out, amount));
}

static char *format_figure(char *out, const struct pc_block *block, const struct pc_table_row *row,
                           int figure)
{
    const struct pcollect_histogram *histogram = histogram_of(block, row);
    if (figure == COUNT)
        return pc_cell_value(out, row->cells->reading, block->counts->details[row->cells->index]);
    if (!histogram)
        return stpcpy(out, "-");
    if (figure == SUM)
        return format_amount(out, block, histogram->sum);
    if (figure == MEAN) {
        double mean = pc_wide_to_double(histogram->sum) / (double)histogram->count;
        return pc_cell_has_times(block->section->columns->quantity)
                   ? pc_format_time(out, mean)
                   : pc_format_thousands(out, pc_format_fixed(out, mean, 1));
    }
    const uint64_t values[] = {histogram->min, histogram->p50, histogram->p90, histogram->p99,
                               histogram->max};
    return format_amount(out, block, pc_wide(values[figure - MIN], histogram->is_signed));
}

static void put_name(const struct pc_block *block)
{
    const struct pc_table_column *column = block->section->columns;
    pc_table_pad(block->page, 0, PC_TABLE_GAP);
    pc_block_span(block, column->name);
    if (column->unit.length && !pc_cell_has_times(column->quantity)) {
        pc_buffer_text(block->page, " (");
        pc_block_span(block, column->unit);
        pc_buffer_char(block->page, ')');
    }
}

void pc_histograms_put(const struct pc_block *block)
{
    static const char headings[FIGURES][6] = {"count", "sum", "mean", "min",
                                              "p50",   "p90", "p99",  "max"};
    const struct pc_table_row *rows = block->section->rows;
    size_t widths[FIGURES];
    char text[PC_CELL_SIZE];
    put_name(block);
    pc_block_end_line(block);
    pc_block_start_heading(block);
    for (int figure = 0; figure < FIGURES; figure++) {
        size_t width = strlen(headings[figure]);
        for (size_t i = 0; i < block->fold.shown_rows; i++)
            width = pc_larger(width, (size_t)(format_figure(text, block, &rows[i], figure) - text));
        widths[figure] = width + (figure == COUNT ? 0 : PC_TABLE_GAP);
        pc_block_right(block, headings[figure], strlen(headings[figure]), widths[figure]);
    }
    pc_block_end_line(block);
    for (size_t i = 0; i < block->fold.shown_rows; i++) {
        pc_block_start_line(block, rows[i].scope);
        for (int figure = 0; figure < FIGURES; figure++) {
            char *end = format_figure(text, block, &rows[i], figure);
            pc_block_right(block, text, (size_t)(end - text), widths[figure]);
        }
        pc_table_pad(block->page, 0, PC_TABLE_GAP);
        pc_buffer_append(block->page, text,
                         (size_t)(pc_cell_caveat(text, rows[i].cells->reading) - text));
        pc_block_end_line(block);
    }
}

static int bar_of(uint64_t value, bool is_signed)
{
    bool negative = is_signed && (int64_t)value < 0;
    uint64_t size = negative ? -value : value;
    int bar = size <= 1 ? (int)size : 65 - __builtin_clzll(size - 1);
    return negative ? -bar : bar;
}

/* The smallest value of a bar. */
static struct pcollect_wide start_of(int bar)
{
    if (bar < 0)
        return pc_wide(-(UINT64_C(1) << (-bar - 1)), true);
    if (bar > LAST_BAR)
        return (struct pcollect_wide){.high = 1};
    return pc_wide(bar <= 1 ? (uint64_t)bar : (UINT64_C(1) << (bar - 2)) + 1, false);
}

static size_t format_edge(char *out, const struct pc_block *block, int bar, bool upper)
{
    struct pcollect_wide edge = start_of(bar + upper);
    pc_wide_add(&edge, pc_wide(-(uint64_t)upper, true));
    return (size_t)(format_amount(out, block, edge) - out);
}

struct bars {
    uint64_t all[2 * LAST_BAR + 1], *counts; /* `counts` is indexed by bar */
    uint64_t tallest;
    int first, last;
    size_t edge_width, count_width;
};

static size_t format_count(char *out, uint64_t count)
{
    return (size_t)(pc_format_thousands(out, pc_format_u64(out, count)) - out);
}

static void sort_into_bars(struct bars *bars, const struct pc_block *block,
                           const struct pcollect_histogram *histogram)
{
    char text[PC_CELL_SIZE];
    *bars = (struct bars){.counts = bars->all + LAST_BAR,
                          .first = bar_of(histogram->min, histogram->is_signed),
                          .last = bar_of(histogram->max, histogram->is_signed)};
    for (size_t i = 0; i < histogram->bucket_count; i++)
        bars->counts[bar_of(histogram->buckets[i].upper_bound, histogram->is_signed)] +=
            histogram->buckets[i].count;
    for (int bar = bars->first; bar <= bars->last; bar++) {
        bars->tallest = bars->counts[bar] > bars->tallest ? bars->counts[bar] : bars->tallest;
        bars->edge_width = pc_larger(bars->edge_width, format_edge(text, block, bar, false));
        bars->edge_width = pc_larger(bars->edge_width, format_edge(text, block, bar, true));
    }
    bars->count_width = format_count(text, bars->tallest);
}

/* One line, for the bars from `first` to `last`: all but the first are empty. */
static void put_bar(const struct pc_block *block, const struct bars *bars, int first, int last)
{
    uint64_t count = bars->counts[first];
    char text[PC_CELL_SIZE];
    pc_block_right(block, text, format_edge(text, block, first, false),
                   bars->edge_width + (size_t)2 * PC_TABLE_GAP);
    pc_buffer_text(block->page, " .. ");
    pc_block_right(block, text, format_edge(text, block, last, true), bars->edge_width);
    pc_block_right(block, text, format_count(text, count), bars->count_width + PC_TABLE_GAP);
    size_t length = (size_t)((double)count / (double)bars->tallest * LONGEST_BAR) ?: count > 0;
    pc_block_right(block, memset(text, '#', length), length, length + PC_TABLE_GAP);
    pc_block_end_line(block);
}

/* The keys of a row, without the spaces that line them up. */
static void put_keys(const struct pc_block *block, struct pc_text_span scope)
{
    const char *text = block->text + scope.start;
    pc_buffer_text(block->page, scope.length ? ": " : "");
    for (size_t i = 0; i < scope.length; i++)
        if (text[i] != ' ' || (i > 0 && text[i - 1] != ' '))
            pc_buffer_char(block->page, text[i]);
}

static void draw(const struct pc_block *block, const struct pc_table_row *row,
                 const struct pcollect_histogram *histogram)
{
    struct bars bars;
    sort_into_bars(&bars, block, histogram);
    pc_block_blank(block);
    if (block->fold.shown_rows > 1) {
        put_name(block);
        put_keys(block, row->scope);
        pc_block_end_line(block);
    }
    for (int bar = bars.first, empty; bar <= bars.last; bar++) {
        for (empty = 0; bar + empty < bars.last && !bars.counts[bar + empty];)
            empty++;
        int last = empty > MOST_EMPTY_BARS ? bar + empty - 1 : bar;
        put_bar(block, &bars, bar, last);
        bar = last;
    }
}

void pc_histograms_draw(const struct pc_block *block)
{
    size_t left = block->timed ? DRAWN_OF_INTERVALS : DRAWN_OF_TOTALS;
    for (size_t i = 0; left && i < block->fold.shown_rows; i++) {
        const struct pcollect_histogram *histogram = histogram_of(block, &block->section->rows[i]);
        if (histogram) {
            draw(block, &block->section->rows[i], histogram);
            left--;
        }
    }
}
