#include "plugins/outputs/table/rank.h"

#include "lib/base/wide.h"
#include "plugins/outputs/table/cells.h"

#include <stdlib.h>

enum { FEWEST_FOLDED = 5 };

static bool is_match(const struct pc_table_column *column)
{
    return column->quantity->flags & PCOLLECT_QUANTITY_MATCHED;
}

/* Spans are ranked by the time that they took, so that a few slow ones beat many quick ones. */
static double weight_of(const struct pcollect_reading *reading,
                        const struct pcollect_detail *detail)
{
    if (!pcollect_status_has_value(reading->status))
        return 0;
    return detail->histogram && pc_cell_has_times(reading->quantity)
               ? pc_wide_to_double(detail->histogram->sum)
               : reading->value;
}

/* The first column decides, or all that its pattern matched. The others break ties. */
static void weigh(struct pc_table_row *row, const struct pc_table_column *first,
                  const struct pcollect_counts *counts)
{
    bool has_events = false;
    row->weights[0] = row->weights[1] = 0;
    row->is_zero = true;
    for (size_t i = 0; i < row->cell_count; i++) {
        const struct pc_table_cell *cell = &row->cells[i];
        const struct pcollect_reading *reading = cell->reading;
        bool decides = cell->column == first || (is_match(first) && is_match(cell->column));
        double weight = weight_of(reading, counts->details[cell->index]);
        row->weights[!decides] += weight;
        if (reading->quantity->kind == PCOLLECT_KIND_METRIC) {
            row->is_zero &= weight == 0;
        } else {
            has_events = true;
            row->is_zero &= reading->quantity->kind == PCOLLECT_KIND_COUNTER &&
                            reading->status == PCOLLECT_STATUS_OK && reading->count == 0;
        }
    }
    row->is_zero &= has_events;
}

static int larger_first(double one, double other)
{
    return (one < other) - (one > other);
}

static int compare_rows(const void *left, const void *right)
{
    const struct pc_table_row *one = left, *other = right;
    return one->is_zero - other->is_zero
               ?: one->cells->reading->scope->other - other->cells->reading->scope->other
               ?: larger_first(one->weights[0], other->weights[0])
               ?: larger_first(one->weights[1], other->weights[1])
               ?: one->cells < other->cells ? -1 : 1;
}

static int compare_cells(const void *left, const void *right)
{
    const struct pc_table_cell *one = left, *other = right;
    return larger_first(one->reading->value, other->reading->value)
               ?: one->index < other->index ? -1
                                            : 1;
}

/* Events that the user named stay where they were put. */
static void rank_matches(struct pc_table_row *row)
{
    for (size_t start = 0, end; start < row->cell_count; start = end + 1) {
        for (end = start; end < row->cell_count && is_match(row->cells[end].column);)
            end++;
        qsort(&row->cells[start], end - start, sizeof(*row->cells), compare_cells);
    }
}

static void fold_rows(struct pc_table_section *section, const struct pcollect_counts *counts,
                      struct pc_table_fold *fold)
{
    size_t zeros = 0, zero_cells = 0;
    for (size_t i = 0; i < section->row_count; i++) {
        struct pc_table_row *row = &section->rows[i];
        weigh(row, section->columns, counts);
        zeros += row->is_zero;
        zero_cells += row->is_zero ? row->cell_count : 0;
    }
    qsort(section->rows, section->row_count, sizeof(*section->rows), compare_rows);
    if (zeros < FEWEST_FOLDED)
        return;
    fold->shown_rows -= zeros;
    fold->left_out = section->grid ? zeros : zero_cells;
}

struct pc_table_fold pc_table_rank(struct pc_table_section *section,
                                   const struct pcollect_counts *counts)
{
    struct pc_table_fold fold = {.shown_rows = section->row_count};
    size_t zeros = 0;
    if (section->ranked)
        fold_rows(section, counts, &fold);
    if (section->grid || !section->has_matches)
        return fold;
    for (size_t i = 0; i < fold.shown_rows; i++) {
        struct pc_table_row *row = &section->rows[i];
        for (size_t j = 0; j < row->cell_count; j++)
            zeros += pc_table_is_zero_match(row->cells[j].reading);
        /* From one interval to the next, an event is easier to follow if it keeps its place. */
        if (!counts->group->interval_ns)
            rank_matches(row);
    }
    fold.folds_matches = zeros >= FEWEST_FOLDED;
    fold.left_out += fold.folds_matches ? zeros : 0;
    return fold;
}
