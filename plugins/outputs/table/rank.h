/* Which rows come first, and which are left out for being 0. */
#ifndef PLUGINS_OUTPUTS_TABLE_RANK_H
#define PLUGINS_OUTPUTS_TABLE_RANK_H

#include "plugins/outputs/table/layout.h"

/* What one interval shows of a section. */
struct pc_table_fold {
    size_t shown_rows; /* the first so many */
    bool folds_matches;
    size_t left_out; /* lines */
};

/* Sorts the rows of a ranked section. */
struct pc_table_fold pc_table_rank(struct pc_table_section *section,
                                   const struct pcollect_counts *counts);

static inline bool pc_table_is_zero_match(const struct pcollect_reading *reading)
{
    return (reading->quantity->flags & PCOLLECT_QUANTITY_MATCHED) &&
           reading->quantity->kind == PCOLLECT_KIND_COUNTER &&
           reading->status == PCOLLECT_STATUS_OK && reading->count == 0;
}

#endif
