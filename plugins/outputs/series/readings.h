/* The series of one group, for as long as its layout lasts. */
#ifndef PLUGINS_OUTPUTS_SERIES_READINGS_H
#define PLUGINS_OUTPUTS_SERIES_READINGS_H

#include "plugins/outputs/series/table.h"

struct pc_reading_series;

/* It lives in the table's memory. Gives NULL if that ran out. */
struct pc_reading_series *pc_reading_series_new(struct pc_timeseries_table *table,
                                                const struct pcollect_counts *counts);

/* Starts a round of the table and fills it. */
void pc_reading_series_update(struct pc_reading_series *group,
                              const struct pcollect_counts *counts);

#endif
