/* The series of one group, for as long as its labels and quantities stay the same. */
#ifndef PLUGINS_OUTPUTS_SERIES_READINGS_H
#define PLUGINS_OUTPUTS_SERIES_READINGS_H

#include "plugins/outputs/series/table.h"

struct pc_reading_series;

/* Gives NULL if memory ran out. Free it before the table. */
struct pc_reading_series *pc_reading_series_new(struct pc_timeseries_table *table,
                                                const struct pcollect_counts *counts);
void pc_reading_series_free(struct pc_reading_series *group);

/* False if these counts need a new table. */
bool pc_reading_series_suit(struct pc_reading_series *group, const struct pcollect_counts *counts);

/* Starts a round of the table and fills it. */
void pc_reading_series_update(struct pc_reading_series *group,
                              const struct pcollect_counts *counts);

#endif
