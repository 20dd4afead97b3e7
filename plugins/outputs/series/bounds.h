/* The `le` bounds of a histogram. They depend only on its unit and sign, never on its values, so
 * any two series can be added up, whichever machine and time they are from. */
#ifndef PLUGINS_OUTPUTS_SERIES_BOUNDS_H
#define PLUGINS_OUTPUTS_SERIES_BOUNDS_H

#include "plugins/outputs/series/names.h"
#include "plugins/outputs/series/table.h"

#define PC_BUCKETS_OPTION                                                                          \
    {                                                                                              \
        "buckets", PCOLLECT_OPTION_INTEGER, "4",                                                   \
            "a histogram's buckets for each doubling: 1, 2, 4, 8 or 16", NULL                      \
    }

enum { PC_MOST_BOUNDS = 17 * 37 }; /* without the last, which has no limit */

/* They live in the table's memory. Gives NULL if that ran out. */
const struct pc_bounds *pc_bounds_new(struct pc_timeseries_table *table,
                                      const struct pcollect_quantity *quantity,
                                      struct pc_base_unit unit);

/* Gives each bound the number of values at or below it. */
void pc_bounds_count(const struct pc_bounds *bounds, const struct pcollect_histogram *histogram,
                     uint64_t *counts);

#endif
